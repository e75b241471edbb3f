"""Counts and lists, as messages put them."""

from collections.abc import Iterable, Sequence

_NAMED = 8


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], separator: str = ", ") -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return separator.join(names[:_NAMED]) + more


def by_reason(problems: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """The paths that each reason applies to."""
    paths: dict[str, list[str]] = {}
    for path, reason in problems:
        paths.setdefault(reason, []).append(path)
    return paths


def unfit_names_advice(unfit: Sequence[str], tags: int) -> str:
    which = "these guesses" if len(unfit) == tags else f"the guesses at {listed(unfit)}"
    return (
        f"The tags' names say little about these pictures, so do not rely on {which}. A few labels "
        "for each tag are needed: fewtag suggest or fewtag review will choose the pictures."
    )
