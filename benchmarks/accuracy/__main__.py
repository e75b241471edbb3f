"""The default model's accuracy beside three baselines.

With no argument: the table, and a plot of mAP against labels in benchmarks/results.
"""

import argparse
import json

from benchmarks.accuracy import checks
from benchmarks.accuracy.cases import Size, case_of, print_header, print_row, probe_figures
from benchmarks.accuracy.runs import run_figures
from benchmarks.accuracy.tip_adapter import tip_adapter
from benchmarks.common import RESULTS

SIZES: dict[str, tuple[Size, ...]] = {
    "coco256": (0, 45),
    "corel5k": (0, 45, 450, "all"),
    "scenes": (0, 20, 200),
    "posters": (0, 45, 450),
}
_PLOTTED = {"patches": "fewtag", "whole": "fewtag, whole", "tip": "Tip-Adapter", "probe": "probe"}
_KEPT = RESULTS / "accuracy"


def figures(method: str, name: str, size: Size) -> list[float]:
    """Kept in benchmarks/results/accuracy: delete that folder to measure again."""
    file = _KEPT / f"{method}-{name}-{size}.json"
    if not file.exists():
        case = case_of(name)
        if method == "names":
            found = [case.cosine()]
        elif method == "probe":
            found = list(probe_figures(name, size))
        elif method == "tip":
            found = [tip_adapter(case, case.labels(size))]
        else:
            found = list(run_figures(name, size, detail=method))
        _KEPT.mkdir(exist_ok=True)
        file.write_text(json.dumps(found))
    return json.loads(file.read_text())


def table() -> None:
    def cell(method: str, name: str, size: Size) -> str:
        return " / ".join(f"{figure:.1f}" for figure in figures(method, name, size)[:2])

    titles = "Names", "Probe", "Tip-Adapter", "fewtag, whole", "fewtag"
    print_header("Collection", "Labels", *titles, "Calibration error")
    for name, sizes in SIZES.items():
        for size in sizes:
            peers = (cell(method, name, size) if size else "–" for method in ("probe", "tip"))
            ours = cell("whole", name, size), f"**{cell('patches', name, size)}**"
            error = figures("patches", name, size)[2]
            print_row(name, size, cell("names", name, 0), *peers, *ours, error)
    plot()


def plot() -> None:
    from matplotlib.figure import Figure

    figure = Figure((12, 3.5), dpi=100, layout="constrained")
    for axes, (name, sizes) in zip(figure.subplots(1, len(SIZES)), SIZES.items(), strict=True):
        counts = [len(case_of(name).labels(size)[0].answers) for size in sizes]
        for method, label in _PLOTTED.items():
            first = 0 if method in ("patches", "whole") else 1
            maps = [figures(method, name, size)[0] for size in list(sizes)[first:]]
            axes.plot(counts[first:], maps, "-o", label=label)
        cosine = figures("names", name, 0)[0]
        axes.axhline(cosine, color="grey", linestyle="--", label="cosine to the name")
        axes.set_xscale("symlog", linthresh=counts[1], linscale=0.7)
        axes.set_xlim(-0.15 * counts[1], 1.4 * counts[-1])
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
        axes.set(title=name, xlabel="labelled images")
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="mAP")
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(RESULTS / "accuracy.png")
    print(f"\nThe plot is {RESULTS / 'accuracy.png'}")


PARTS = {
    "table": table,
    "names": checks.useless_names,
    "vocabularies": checks.vocabularies,
    "partial": checks.yeses_alone,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or ["table"]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main()
