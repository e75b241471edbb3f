"""The default model's accuracy beside both baselines, and what it owes to each part.

With no argument: the table, and a plot of mAP against labels in benchmarks/results.
"""

import argparse

from benchmarks.accuracy import checks
from benchmarks.accuracy.cases import (
    Size,
    case_of,
    default_figures,
    print_header,
    print_row,
    probe_figures,
)
from benchmarks.common import RESULTS

TARGETS: dict[str, dict[Size, str]] = {
    "corel5k": {0: "– / 35", 45: "54.5 / 42", 450: "61 / 49", "all": "70.5 / 58"},
    "scenes": {0: "– / 80", 20: "96 / 89", 200: "97 / 91"},
    "posters": {0: "–", 45: "39 / 36", 450: "45.5 / 45"},
}
"""mAP / macro F1."""


def table() -> None:
    print_header("Collection", "Labels", "Names", "Probe", "fewtag", "Target", "Calibration error")
    cosines = {name: case_of(name).cosine() for name in TARGETS}
    for name, targets in TARGETS.items():
        for size, target in targets.items():
            own = default_figures(name, size)
            probe = "{:.1f} / {:.1f}".format(*probe_figures(name, size)) if size else "–"
            ours = f"**{own.map:.1f} / {own.macro_f1:.1f}**"
            print_row(name, size, cosines[name], probe, ours, target, own.calibration_error)
    plot(cosines)


def plot(cosines: dict[str, float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 3.5), dpi=100, layout="constrained")
    for axes, (name, sizes) in zip(figure.subplots(1, len(TARGETS)), TARGETS.items(), strict=True):
        counts = [len(case_of(name).labels(size)[0].answers) for size in sizes]
        axes.plot(counts, [default_figures(name, size).map for size in sizes], "-o", label="fewtag")
        probes = [probe_figures(name, size).map for size in sizes if size]
        axes.plot(counts[1:], probes, "-s", label="logistic probe")
        axes.axhline(cosines[name], color="grey", linestyle="--", label="cosine to the name")
        axes.set_xscale("symlog", linthresh=counts[1], linscale=0.7)
        axes.set_xlim(-0.15 * counts[1], 1.4 * counts[-1])
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
        axes.set(title=name, xlabel="labelled images")
        axes.grid(alpha=0.3)
    figure.axes[0].set(ylabel="mAP")
    figure.legend(handles=figure.axes[0].lines, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(RESULTS / "accuracy.png")
    print(f"\nThe plot is {RESULTS / 'accuracy.png'}")


PARTS = {
    "table": table,
    "names": checks.useless_names,
    "vocabularies": checks.vocabularies,
    "partial": checks.yeses_alone,
    "precision": checks.precision,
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
