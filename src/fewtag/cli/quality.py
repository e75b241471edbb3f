"""How good the tags are, and what the last round changed, for a person and for a program."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fewtag.cli.terminal import first_few

if TYPE_CHECKING:
    from fewtag.learn.records import Quality
    from fewtag.pipeline.rounds import Round


def quality_lines(quality: "Quality", rounds: list["Round"]) -> Iterator[tuple[str, str]]:
    """Each line's heading and text."""
    from fewtag.pipeline.rounds import in_words

    if by_hand := [f"{name} {value:g}" for name, value in quality.own_thresholds.items()]:
        yield "Threshold", f"set by hand: {first_few(by_hand)}"
    if quality.agreement is not None:
        yield "Agreement", f"micro F1 {quality.agreement:.0%} with your labels, cross-validated"
    if found := quality.micro_f1:
        yield "Quality", f"micro F1 about {found.value:.0%} ({found.low:.0%} to {found.high:.0%})"
    yield "" if found else "Quality", quality.basis
    for number, sentence in enumerate(in_words(rounds)):
        yield "" if number else "Round", sentence
    if len(figures := [f"{x.agreement:.0%}" for x in rounds if x.agreement is not None]) > 1:
        # A promise, or a threshold set by hand, moves the agreement above but not these.
        how = "" if rounds[-1].agreement == quality.agreement else ", at the usual thresholds"
        series = ", ".join(figures[-6:])
        yield "", f"Agreement by round{how}: {series}. Labelling hard images lowers it."


def quality_json(quality: "Quality | None", rounds: list["Round"]) -> dict[str, Any]:
    estimate = None
    if quality and (found := quality.micro_f1):
        estimate = {"micro_f1": found.value, "low": found.low, "high": found.high}
    return {
        "estimate": quality and estimate and {**estimate, "basis": quality.basis},
        "agreement": quality and quality.agreement,
        "random_needed": quality and quality.random_needed,
        "own_thresholds": quality.own_thresholds if quality else {},
        "rounds": [each._asdict() for each in rounds],
    }
