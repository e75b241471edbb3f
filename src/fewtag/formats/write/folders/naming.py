"""Names for tags' folders and their files, which are valid on every system and never collide."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from fewtag.core.records import UNSURE
from fewtag.core.tags import LEVEL_SEPARATOR

_FORBIDDEN = re.compile(r'[\0-\x1f<>:"/\\|?*]|^[. ]|[. ]\Z')
_DEVICE = re.compile(r"^(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|\Z))", re.IGNORECASE)
_MOST_BYTES = 120


def tag_folders(tags: Iterable[str]) -> dict[str, str]:
    """`animal|bird` gives `animal/bird`. A tag keeps its folder whatever other tags there are."""
    return {tag: "/".join(map(_folder_name, tag.split(LEVEL_SEPARATOR))) for tag in tags}


def file_names(paths: Iterable[str]) -> dict[str, str]:
    """A file keeps its name. Where several have it, their folders are put before it."""
    names = {path: _valid(path.rpartition("/")[2]) for path in paths}
    names |= {path: _valid(path.replace("/", "_")) for path in _sharing(names)}
    return names | {path: _marked(names[path], path) for path in _sharing(names)}


def folded(name: str) -> str:
    """Equal for names that macOS or Windows take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _sharing(names: dict[str, str]) -> list[str]:
    uses = Counter(map(folded, names.values()))
    return [path for path, name in names.items() if uses[folded(name)] > 1]


def _folder_name(level: str) -> str:
    """One that had to be changed is marked, so that `a/b` and `a:b` stay two tags."""
    name = _valid(level)
    return name if name == level and folded(name) != UNSURE else f"{name}-{_checksum(level)}"


def _valid(name: str) -> str:
    valid = _DEVICE.sub("_", _FORBIDDEN.sub("_", name))
    return valid if len(valid.encode()) <= _MOST_BYTES else _marked(valid, name)


def _marked(name: str, unique: str) -> str:
    stem, dot, ending = name.rpartition(".") if "." in name[-10:] else (name, "", "")
    short = stem.encode()[: _MOST_BYTES - 30].decode(errors="ignore")
    return f"{short}-{_checksum(unique)}{dot}{ending}"


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]
