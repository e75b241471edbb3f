"""Accuracy on pictures that no name describes, beside a logistic probe on DINOv2.

python -m benchmarks.accuracy.specialist [COLLECTION...]
"""

import sys

from benchmarks.accuracy.cases import case_of, print_header, print_row
from benchmarks.accuracy.runs import run_figures
from benchmarks.common import SPECIALIST

VARIANTS = {
    "`--no-layers`": {"layers": False},
    "fewtag": {},
    "`siglip2+dinov2`": {"encoder": "siglip2+dinov2"},
}
SMALL_CROPS = {"plankton"}


def main() -> None:
    print_header("Collection", "Labels", "DINOv2 probe", *VARIANTS, "`quick`", "Calibration error")
    for name in sys.argv[1:] or SPECIALIST:
        for size in SPECIALIST[name]:
            peer = case_of(name, "dinov2")
            ours = {title: run_figures(name, size, **how) for title, how in VARIANTS.items()}
            quick = run_figures(name, size, detail="quick").map if name in SMALL_CROPS else "–"
            maps = peer.probe(peer.labels(size)).map, *(each.map for each in ours.values()), quick
            print_row(name, size, *maps, ours["fewtag"].calibration_error)


if __name__ == "__main__":
    main()
