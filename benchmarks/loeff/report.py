"""The figures that Loeff et al. 2009 print, and ours as tables and a plot beside them."""

from pathlib import Path

import numpy as np

from benchmarks.loeff.protocol import DRAWS, PRODUCT, Result
from benchmarks.loeff.tuning import FULL_MODEL, MODELS, TUNED, ZERO

Printed = dict[str, tuple[float, ...]]

SHARES = tuple(DRAWS)
TABLE_1 = {
    "Independent SVMs": (0.22, 0.25, 0.23),
    "MBRM": (0.24, 0.25, 0.25),
    "MixHier": (0.23, 0.29, 0.26),
    "MatFact (linear)": (0.27, 0.27, 0.27),
    "Loeff et al.": (0.21, 0.40, 0.28),
    "MatFact (kernel)": (0.29, 0.29, 0.29),
    "Label transfer": (0.27, 0.32, 0.29),
    "PicSOM": (0.35, 0.35, 0.35),
}
TABLE_2 = {
    "Frobenius": (0.233, 0.183, 0.126, 0.028),
    "trace norm": (0.278, 0.228, 0.138, 0.028),
    FULL_MODEL: (0.278, 0.227, 0.171, 0.051),
}
TABLE_3 = {
    "Frobenius": (0.317, 0.286, 0.239, 0.178),
    "trace norm": (0.337, 0.322, 0.265, 0.174),
    FULL_MODEL: (0.337, 0.329, 0.294, 0.229),
}
_THRESHOLDS = {ZERO: "threshold zero", TUNED: "thresholds from training rows"}


def table_1(results: dict[str, list[Result]]) -> str:
    """Precision, recall and F1 with every training image labelled."""
    rows = [[f"{name}, printed", *(f"{x:.2f}" for x in xs)] for name, xs in TABLE_1.items()]
    rows += [
        [f"fewtag, {encoder}, {_THRESHOLDS[r.threshold]}"]
        + [f"{x:.3f}" for x in (r.figures.precision, r.figures.recall, r.figures.f1)]
        for encoder, its_results in results.items()
        for r in its_results
        if r.share == 1 and r.model == FULL_MODEL
    ]
    return _markdown(["Method", "P", "R", "F1"], rows)


def table_by_share(results: list[Result], printed: Printed) -> str:
    """Table 2 or 3: mean ± standard deviation over the draws."""
    rows = [["F1, printed", model, *(f"{x:.3f}" for x in xs)] for model, xs in printed.items()]
    for title, figure, threshold, models in (
        (f"F1, {_THRESHOLDS[ZERO]}", "f1", ZERO, [*MODELS]),
        (f"F1, {_THRESHOLDS[TUNED]}", "f1", TUNED, [*MODELS, PRODUCT]),
        ("macro F1, the same thresholds", "macro_f1", TUNED, [*MODELS, PRODUCT]),
        ("mAP", "map", TUNED, [*MODELS, PRODUCT]),
    ):
        for model in models:
            texts = map(_cell, _by_share(results, model, threshold, figure))
            rows.append([title, f"`{model}`" if model == PRODUCT else model, *texts])
    return _markdown(["Figure", "Model", *(f"{share:.0%}" for share in SHARES)], rows)


def plot(results: dict[str, list[Result]], printed: Printed, path: Path) -> None:
    """F1 against the labelled share: a row for each encoder, a column for each threshold."""
    from matplotlib.figure import Figure

    figure = Figure((10, 3.6 * len(results)), dpi=100, layout="constrained")
    grid = figure.subplots(len(results), len(_THRESHOLDS), sharey="row", squeeze=False)
    for row, (encoder, its_results) in zip(grid, results.items(), strict=True):
        for axes, (threshold, title) in zip(row, _THRESHOLDS.items(), strict=True):
            for number, model in enumerate(MODELS):
                draws = _by_share(its_results, model, threshold, "f1")
                means, deviations = list(map(np.mean, draws)), list(map(_deviation, draws))
                colour = f"C{number}"
                axes.errorbar(SHARES, means, deviations, color=colour, capsize=3, label=model)
                axes.plot(SHARES, printed[model], ":o", color=colour, ms=4, mfc="white")
            axes.set(title=f"{encoder}, {title}", xscale="log", xlabel="training images labelled")
            axes.set_xticks(SHARES, [f"{share:.0%}" for share in SHARES])
            axes.minorticks_off()
            axes.grid(alpha=0.3)
        row[0].set(ylabel="F1", ylim=(0, None))
    grid[0, 0].plot([], ":o", color="grey", ms=4, mfc="white", label="as printed in the paper")
    grid[0, 0].legend()
    figure.savefig(path)


def _by_share(results: list[Result], model: str, threshold: str, figure: str) -> list[list[float]]:
    own = [r for r in results if (r.model, r.threshold) == (model, threshold)]
    return [[getattr(r.figures, figure) for r in own if r.share == share] for share in SHARES]


def _deviation(draws: list[float]) -> float:
    return np.std(draws, ddof=1) if len(draws) > 1 else 0.0


def _cell(draws: list[float]) -> str:
    spread = f" ± {_deviation(draws):.3f}" if len(draws) > 1 else ""
    return f"{np.mean(draws):.3f}{spread}" if draws else ""


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
