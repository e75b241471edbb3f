"""The closing summary of a run, for a person and for a program."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewtag.cli.quality import quality_json, quality_lines
from fewtag.cli.terminal import first_few, list_problems, say, shell_text
from fewtag.cli.unusual import show_drift
from fewtag.core.records import Problem
from fewtag.core.wording import by_reason, counted, unfit_names_advice
from fewtag.images.kinds import CLIPS_NEED_EXTRA
from fewtag.project.options import REMEMBERED, as_flags

if TYPE_CHECKING:
    from fewtag.learn.evaluation.promise import Promise
    from fewtag.learn.records import Quality
    from fewtag.pipeline.rounds import Round
    from fewtag.pipeline.run.outcome import Outcome
    from fewtag.store.log import Source

_ALL_IN_JSON = "; --json lists them all"
_OF_A_FORMAT = ("Reading ", "fewtag does not read")


def show_outcome(outcome: "Outcome", written: Sequence[Path]) -> None:
    _show_skipped(outcome.skipped)
    list_problems("Label rows not used", outcome.unmatched, _ALL_IN_JSON)
    list_problems("To check", outcome.warnings, _ALL_IN_JSON)
    disputes = [conflict.problem for conflict in outcome.conflicts]
    list_problems("Conflicts between sources", disputes, _ALL_IN_JSON)

    what = counted(outcome.images, "image")
    if outcome.regions is not None:
        what = f"{counted(outcome.regions, 'region')} of {what}"
    if not outcome.given:
        say(f"Read {what}. Every label is (none), so there is no tag to give or write.", "bold")
        show_labelled(outcome.labelled, outcome.sources)
        return
    say(
        f"Tagged {what} with {counted(len(outcome.given), 'tag')} in {_time(outcome.seconds)}.",
        "bold",
    )
    show_line("Encoded", f"{outcome.encoded:,} new, {outcome.cached:,} from the cache")
    for number, kind in enumerate(outcome.kinds):
        show_line("" if number else "Shown", str(kind))
    if outcome.pages:
        show_line("Pages", outcome.pages)
    show_labelled(outcome.labelled, outcome.sources)
    commonest = sorted(outcome.given.items(), key=lambda pair: -pair[1])
    show_line("Given", first_few([f"{name} {number:,}" for name, number in commonest]))
    if outcome.groups:
        show_line("One of", "all tags" if "" in outcome.groups else first_few(list(outcome.groups)))
    if outcome.no_skill:
        show_line("No skill", f"{first_few(outcome.no_skill)}: no better than chance in validation")
    if unproven := outcome.not_yet_shown:
        show_line("Skill", f"not yet shown for {first_few(unproven)}: more labels will tell")
    if outcome.no_evidence:
        why = "given to nothing, with no yes and no name that is read"
        show_line("Unknown", f"{first_few(outcome.no_evidence)}: {why}")
    if outcome.untagged:
        show_line("No tag", f"{outcome.untagged:,}")
    if outcome.unsure:
        show_line("Unsure", f"{outcome.unsure:,}, for a person to look at; --unsure lists them")
    show_promise(outcome.promise)
    show_quality(outcome.quality, outcome.rounds)
    show_line("Wrote", ", ".join(map(str, written)))
    if outcome.unfit_names:
        say(unfit_names_advice(outcome.unfit_names, len(outcome.given)), "yellow")
    show_drift(outcome.drift)
    if outcome.new_kind:
        say(f"A kind of image seems to have no label yet: see {', '.join(outcome.new_kind)}.")
        say("fewtag suggest will ask about it, and fewtag unusual lists more.")
    if outcome.looks_single_label:
        say("Every labelled image has exactly one tag. If all images do, add --single-label.")


def _show_skipped(skipped: Sequence[Problem]) -> None:
    """Each format that is not read, or needs an extra, gets a line of its own with a count."""
    formats = by_reason(x for x in skipped if x.reason.startswith(_OF_A_FORMAT))
    list_problems("Skipped", [x for x in skipped if x.reason not in formats], _ALL_IN_JSON)
    for reason, paths in formats.items():
        files = counted(len(paths), "clip" if reason == CLIPS_NEED_EXTRA else "file")
        say(f"{files} {'was' if len(paths) == 1 else 'were'} left out. {reason}", "yellow")
        say(f"  {first_few(paths)}")


def show_holding(options: Mapping[str, Any], names: Iterable[str]) -> None:
    """Those of these remembered options that are not at their default."""
    held = {name: options[name] for name in names if options[name] != REMEMBERED[name].default}
    if words := as_flags(held):
        show_line("Options", f"{shell_text(words)} (each holds until --clear OPTION)")


def show_line(label: str, text: str) -> None:
    say(f"  {label:<9} {text}")


def show_labelled(labelled: int, sources: Sequence["Source"]) -> None:
    show_line("Labelled", f"{labelled:,}" if labelled else "none")
    for source in sources:
        kind = " (a tag left out is unknown)" if source.partial else ""
        show_line("", f"{source.items:,} in {source.name}{kind}")


def show_quality(quality: "Quality", rounds: list["Round"]) -> None:
    for label, text in quality_lines(quality, rounds):
        show_line(label, text)


def show_promise(promise: "Promise | None") -> None:
    for number, statement in enumerate(promise.statements if promise else ()):
        show_line("" if number else "Promise", statement)


def outcome_json(outcome: "Outcome") -> dict[str, Any]:
    lists = ("sources", "skipped", "unmatched", "warnings", "conflicts", "kinds")
    plain = ("images", "regions", "encoded", "cached", "labelled", "given", "no_skill", "unsure")
    return {
        **{name: getattr(outcome, name) for name in plain},
        "tags": len(outcome.given),
        "imports": [
            {name: value for name, value in vars(report).items() if name != "expected"}
            | {"unlisted": len(report.unlisted)}
            for report in outcome.imports
        ],
        "drift": outcome.drift and vars(outcome.drift),
        "new_kind": outcome.new_kind,
        "groups": outcome.groups,
        "no_evidence": outcome.no_evidence,
        "unfit_names": outcome.unfit_names,
        "looks_single_label": outcome.looks_single_label,
        "promise": outcome.promise and vars(outcome.promise),
        "seconds": round(outcome.seconds, 2),
        **quality_json(outcome.quality, outcome.rounds),
        "not_yet_shown": outcome.not_yet_shown,
        **{name: [entry._asdict() for entry in getattr(outcome, name)] for name in lists},
    }


def _time(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
