"""The tables and plots of `benchmarks.zhuang.experiment`.

Results are by features and class: a list with each repeat's accuracy by method.
"""

import numpy as np

GRAPH_NAMES = ("kNN", "ℓ1", "LLE", "LR")
PRINTED = {
    "face": (89.0, 86.6, 84.0, 91.1),
    "leopard": (87.5, 84.1, 88.8, 91.7),
    "airplane": (95.3, 94.8, 95.5, 96.3),
    "watch": (91.2, 88.8, 92.0, 93.0),
    "motorbike": (96.0, 96.2, 95.5, 97.0),
    "bathtub": (81.2, 80.8, 81.7, 83.4),
    "billiard": (80.5, 75.7, 82.5, 85.1),
    "binocular": (90.7, 89.2, 91.5, 93.0),
    "gorilla": (84.4, 85.3, 83.3, 87.0),
    "grape": (91.3, 91.4, 90.0, 92.1),
}
"""Table 1. Its last column is the r-SSLDA of Figures 3 and 4, which print no numbers."""

R_SSLDA = {"r-SSLDA, literal": "literal LR-40", "r-SSLDA, default": "default LR-40"}
FIGURES = {
    3: {
        "LDA, one topic": "LDA, one topic-40",
        "LDA + softmax": "LDA + softmax-40",
        "sLDA-40": "sLDA-40",
        **R_SSLDA,
        "sLDA-200": "sLDA-200",
    },
    4: {"s-SSLDA": "s-SSLDA-40", "s-SSLDA + mass": "s-SSLDA + mass-40", **R_SSLDA},
}
COLOURS = {
    3: ("#d0d0d0", "#8f8f8f", "#56b4e9", "#f0b95a", "#d55e00", "#0072b2"),
    4: ("#9ad9c4", "#009e73", "#f0b95a", "#d55e00"),
}


def mean_and_error(values):
    return f"{np.mean(values):.1f} ± {_error(values):.1f}"


def report(results, folder):
    """Print Markdown tables, and save the plots in `folder`."""
    for features, by_class in results.items():
        for number, methods in FIGURES.items():
            _by_class(f"Figure {number}, {features}", by_class, methods, {"printed": 3})
        for rule in "literal", "default":
            methods = {name: f"{rule} {name}-40" for name in GRAPH_NAMES}
            printed = {f"printed {name}": column for column, name in enumerate(GRAPH_NAMES)}
            _by_class(f"Table 1, {features}, {rule} rule", by_class, methods, printed)
    for n_labels in 40, 6:
        _against_default(results, n_labels)
    for number in FIGURES:
        _plot(results, number).savefig(folder / f"zhuang-figure-{number}.png", dpi=110)


def _scores(by_class, method):
    """(classes, repeats)."""
    return np.array([[repeat[method] for repeat in repeats] for repeats in by_class.values()])


def _error(values):
    return np.std(values, axis=-1, ddof=1) / np.sqrt(np.shape(values)[-1])


def _by_class(title, by_class, methods, printed):
    columns = {"Class": [*by_class, "mean"]}
    for label, method in methods.items():
        scores = _scores(by_class, method)
        columns[label] = [mean_and_error(row) for row in (*scores, scores.mean(axis=0))]
    for label, column in printed.items():
        values = [PRINTED[name][column] for name in by_class]
        columns[label] = [f"{value:.1f}" for value in (*values, np.mean(values))]
    _print_table(title, columns)


def _against_default(results, n_labels):
    """Every method's mean, and the default's lead over it in paired runs."""
    first_run = next(iter(results["dense"].values()))[0]
    methods = [method for method in first_run if method.endswith((f"-{n_labels}", "-200"))]
    columns = {"Method": methods}
    for features, by_class in results.items():
        default = _scores(by_class, f"default LR-{n_labels}").mean(axis=0)
        means = [_scores(by_class, method).mean(axis=0) for method in methods]
        columns[features] = [mean_and_error(mean) for mean in means]
        columns[f"lead, {features}"] = [mean_and_error(default - mean) for mean in means]
    _print_table(f"{n_labels} labels", columns)


def _print_table(title, columns):
    print(f"\n{title}\n")
    for row in list(columns), ["---"] * len(columns), *zip(*columns.values(), strict=True):
        print("|", " | ".join(row), "|")


def _plot(results, number):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 6.5), layout="constrained")
    methods = FIGURES[number]
    width = 0.84 / len(methods)
    for axes, (features, by_class) in zip(figure.subplots(2), results.items(), strict=True):
        places = np.arange(len(by_class))
        for bar, (label, method) in enumerate(methods.items()):
            scores = _scores(by_class, method)
            axes.bar(
                places - 0.42 + (bar + 0.5) * width,
                scores.mean(axis=1),
                width,
                yerr=_error(scores),
                label=label,
                color=COLOURS[number][bar],
                error_kw={"lw": 0.8},
            )
        printed = [PRINTED[name][-1] for name in by_class]
        axes.hlines(
            printed, places - 0.42, places + 0.42, "black", "dashed", label="r-SSLDA, printed"
        )
        axes.set_xticks(places, list(by_class))
        axes.set(
            ylim=(50, 101), ylabel="test accuracy, % (chance is 50)", title=f"SIFT, {features}"
        )
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
