"""What `evaluate` found, for a person and for a program."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from typer import echo

from fewtag.cli.terminal import first_few, list_problems, printable, say
from fewtag.core.wording import counted

if TYPE_CHECKING:
    from fewtag.learn.evaluation.confusion import Confusion
    from fewtag.learn.evaluation.tallies import Tally
    from fewtag.learn.records import Interval
    from fewtag.pipeline.evaluating import Evaluation

_RATES = ["precision", "recall", "F1"]


def show_remarks(result: "Evaluation") -> None:
    list_problems("Rows not used", result.unmatched, "; --json lists them all")
    for names, remark in (
        (result.unknown_tags, "Not in the vocabulary, so not scored"),
        (result.unanswered, "Without an answer in the truth, so not scored"),
        (result.unmentioned, "Never named in the truth, so wrong wherever given (see --tag)"),
    ):
        if names:
            say(f"{remark}: {first_few(names)}", "yellow")


def show_evaluation(result: "Evaluation") -> None:
    tags = zip(result.tags, result.measures.tags, result.tag_rates, strict=True)
    _show_table(
        ["tag", "true", "given", *_RATES, "AP"],
        [
            [
                *(name, f"{tag.true:,}", f"{tag.given:,}", *map(_rate, rates)),
                "-" if tag.average_precision is None else f"{tag.average_precision:.0%}",
            ]
            for name, tag, rates in sorted(tags, key=lambda entry: -entry[1].true)
            if tag.true or tag.given
        ],
    )
    for matrix in result.confusions:
        _show_confusion(matrix)
    if result.folders:
        _show_table(
            ["folder", "images", *_RATES, "no tag", "had one"],
            [
                [
                    *(name, f"{tally.items:,}", *map(_rate, tally.rates)),
                    *(f"{tally.untagged:,}", f"{tally.untagged_with_something:,}"),
                ]
                for name, tally in result.folders.items()
            ],
        )
    echo(headline(result))
    if share := (overall := result.overall).untagged_share:
        echo(
            f"Of {counted(overall.untagged, 'image')} given no tag, "
            f"{overall.untagged_with_something:,} had one: {_rate(share)}."
        )
    if (sure := result.not_unsure) and sure.untagged_share and sure.untagged < overall.untagged:
        echo(
            f"Of the {sure.untagged:,} of them that are not unsure, "
            f"{sure.untagged_with_something:,} had one: {_rate(sure.untagged_share)}."
        )
    say("In brackets: 95% intervals.")
    if result.labelled:
        say(f"Left out: {counted(result.labelled, 'other image')} that it learned from.")
    if result.partly_labelled:
        say(f"On {result.partly_labelled:,} of those scored, only the unanswered tags count.")


def headline(result: "Evaluation") -> str:
    titles = {"map": "mAP", "macro_f1": "macro F1", "micro_f1": "micro F1"}
    figures = (f"{title} {_rate(result.intervals[key], 1)}" for key, title in titles.items())
    return f"On {counted(result.items, 'image')}: {', '.join(figures)}."


def evaluation_json(result: "Evaluation") -> dict[str, Any]:
    overall = asdict(result.measures)
    tags = zip(result.tags, overall.pop("tags"), result.tag_rates, strict=True)
    return {
        "images": result.items,
        "labelled": result.labelled,
        "partly_labelled": result.partly_labelled,
        **overall,
        "intervals": _bounds(result.intervals),
        "untagged": _untagged_json(result.overall),
        "passed": result.not_unsure and _untagged_json(result.not_unsure),
        "tags": {name: {**tag, "intervals": _bounds(x._asdict())} for name, tag, x in tags},
        "folders": {name: _tally_json(tally) for name, tally in result.folders.items()},
        "confusion": [{**asdict(x), "accuracy": x.accuracy} for x in result.confusions],
        "unknown_tags": result.unknown_tags,
        "unmentioned_tags": result.unmentioned,
        "unanswered_tags": result.unanswered,
        "unmatched": [problem._asdict() for problem in result.unmatched],
    }


def _tally_json(tally: "Tally") -> dict[str, Any]:
    rates = dict(zip(("precision", "recall", "micro_f1"), tally.rates, strict=True))
    return {
        "images": tally.items,
        **{name: rate and rate.value for name, rate in rates.items()},
        "intervals": _bounds(rates),
        "untagged": _untagged_json(tally),
    }


def _untagged_json(tally: "Tally") -> dict[str, Any]:
    share = tally.untagged_share
    return {
        "images": tally.untagged,
        "had_something": tally.untagged_with_something,
        "share": share and share.value,
        "interval": share and [share.low, share.high],
    }


def _bounds(intervals: "Mapping[str, Interval | None]") -> dict[str, Any]:
    return {name: x and [x.low, x.high] for name, x in intervals.items()}


def _rate(rate: "Interval | None", digits: int = 0) -> str:
    if rate is None:
        return "-"
    return f"{rate.value:.{digits}%} ({100 * rate.low:.0f}-{100 * rate.high:.0f})"


def _show_confusion(matrix: "Confusion") -> None:
    """Columns go by number, so that long names do not widen them."""
    title = printable(matrix.group) or "All tags"
    echo(f"{title}: {matrix.accuracy:.1%} right. Rows are true classes, and columns given ones.")
    numbers = [str(number) for number in range(1, len(matrix.classes) + 1)]
    rows = zip(numbers, matrix.classes, matrix.counts, strict=True)
    _show_table(
        ["", *numbers],
        [
            [f"{number} {name}", *(f"{n:,}" if n else "." for n in row)]
            for number, name, row in rows
        ],
    )


def _show_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [list(map(printable, row)) for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    for name, *cells in lines:
        echo("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]))
    echo()
