"""What a user can say about how a label file is to be read."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from fewtag.core.errors import InputError
from fewtag.core.records import Box
from fewtag.formats.read.refusals import quoted

ROLES = ("path", "folder", "tags", "grades", "answer", *Box._fields)

ColumnRoles: TypeAlias = str | Mapping[str, str | Sequence[str]]
"""`"path=File,tags=Species"`, or `{"path": "File", "tags": ["Species"]}`."""

_NEXT_ROLE = re.compile(r",\s*(?=\w+\s*=)")


@dataclass(frozen=True)
class ReadOptions:
    regions: bool = False
    """Annotated objects label their boxes, not whole images."""
    encoding: str | None = None
    separator: str | None = None
    roles: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The headings that `--columns` names, by role. An empty heading says that there is none."""
    min_confidence: float | None = None
    """A detector's boxes below this are no regions."""


def parse_roles(columns: ColumnRoles | None) -> dict[str, list[str]]:
    if not columns:
        return {}
    pairs = []
    if isinstance(columns, str):
        for part in _NEXT_ROLE.split(columns.strip(" ,")):
            role, equals, title = part.partition("=")
            if not equals:
                raise InputError(f"--columns takes ROLE=HEADING,... and not {quoted(part)}")
            pairs.append((role, title))
    else:
        for role, titles in columns.items():
            pairs += [(role, t) for t in ([titles] if isinstance(titles, str | int) else titles)]
    roles: dict[str, list[str]] = {}
    for role, title in pairs:
        role = role.strip().casefold()
        if role not in ROLES:
            raise InputError(f"--columns has no role {quoted(role)}: use {', '.join(ROLES)}")
        if role in roles and role not in ("tags", "grades"):
            raise InputError(
                f"--columns names two columns as {role}; only tags and grades may repeat"
            )
        roles.setdefault(role, []).append(str(title).strip())
    if 0 < len(roles.keys() & Box._fields) < 4:
        raise InputError("--columns needs all four of xmin, ymin, xmax and ymax, or none")
    return roles


def columns_flag(*pairs: tuple[str, str]) -> str:
    """The flag for these roles and headings, fit to paste into any shell."""
    value = ",".join(f"{role}={title}" for role, title in pairs)
    if re.search(r'["$`!\\]', value):
        return "--columns '{}'".format(value.replace("'", "'\\''"))
    return f"--columns {value}" if re.fullmatch(r"[\w=,./-]*", value) else f'--columns "{value}"'
