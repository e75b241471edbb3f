"""What speed costs: vectors and tagging with patches, against the same model in float32.

    python -m benchmarks.speed.encoding_accuracy

Float32 is slow, so only the test images and the three draws of 45 labels are encoded.
"""

from benchmarks.accuracy.cases import case_from, print_header, print_row
from benchmarks.common import load
from fewtag.learn.space import unit_rows

LABELS = 45
CONTENDERS = ("siglip2", "float32"), ("siglip2", "auto"), ("siglip2-fast", "auto")


def main() -> None:
    print_header("Collection", "Encoder", "Mean cosine", "Lowest", "mAP", "mAP, no labels")
    for name in "coco256", "corel5k":
        exact = None
        for encoder, dtype in CONTENDERS:
            data = load(name, encoder, detail="patches", dtype=dtype, only_draws_of=LABELS)
            case, vectors = case_from(data), unit_rows(data.vectors)
            exact = vectors if exact is None else exact
            cosines = (vectors * exact).sum(1)
            maps = (case.run(case.labels(size), case.names).map for size in (LABELS, 0))
            agreement = f"{cosines.mean():.3f}", f"{cosines.min():.3f}"
            print_row(name, f"{encoder}, {dtype}", *agreement, *maps)


if __name__ == "__main__":
    main()
