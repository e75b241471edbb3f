"""What `export --format folders` has sorted, so that copies of its folders give no labels."""

from collections.abc import Iterable, Mapping

from fewtag.project.workspace import Workspace

_SORTED = "sorted_files"


def remember_sorted(workspace: Workspace, originals: Mapping[str, str]) -> None:
    """`originals` are by their paths in the output. One that a person sorted so is left out."""
    made = {path for path, original in originals.items() if path not in _endings(original)}
    workspace.database.remember(
        _SORTED, sorted(made.union(workspace.database.setting(_SORTED, [])))
    )


def sorted_by_export(workspace: Workspace, paths: Iterable[str], *, checked: bool) -> set[str]:
    """The paths that end as one in any export did. Once `checked`, they are a person's for good."""
    made = set(workspace.database.setting(_SORTED, []))
    found = {path: x for path in paths if made and (x := made.intersection(_endings(path)))}
    if checked and found:
        workspace.database.remember(_SORTED, sorted(made.difference(*found.values())))
    return set() if checked else set(found)


def _endings(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts) - 1)]
