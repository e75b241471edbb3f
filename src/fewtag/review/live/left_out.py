"""The files and regions that have no place on the page, and why."""

from dataclasses import dataclass

from fewtag.core.records import Problem
from fewtag.review.live.index.paths import PathSearch
from fewtag.review.live.session import Session

_LISTED_AT_ONCE = 200


@dataclass(frozen=True)
class LeftOut:
    problems: list[Problem]
    total: int


def left_out(session: Session, query: str, start: int) -> LeftOut:
    """A part of those whose path fits the query, or of all."""
    problems = session.skipped
    if query:
        places = PathSearch([problem.path for problem in problems]).matching(query)
        problems = [problems[place] for place in dict.fromkeys(places)]
    return LeftOut(problems[start : start + _LISTED_AT_ONCE], len(problems))
