"""Exporting with the options that the collection remembers, and remembering new ones."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from fewtag.core.errors import InputError
from fewtag.core.tags import tag_key
from fewtag.export.registry import XMP, find_format
from fewtag.export.results import Exported
from fewtag.export.runner import check_export, run_export
from fewtag.index.times.resolving import check_clocks
from fewtag.pipeline.predicting import Predictions
from fewtag.project.config import CONFIG_NAME
from fewtag.project.options import KEYWORDS, REMEMBERED, parsed
from fewtag.project.workspace import Workspace

_LISTS_OF_TAGS = ("include", "exclude_tags")
_LISTED_IDS = "listed_tag_ids"
"""The tag that each name in those lists stood for at the last export."""


class StandingExport(NamedTuple):
    """The export that fewtag.toml asks for, which `--watch` keeps up to date."""

    format: str
    output: Path | None
    dry_run: bool


def standing_export(workspace: Workspace) -> StandingExport | None:
    """Raises if the export could not be written."""
    request, table = workspace.settings.request("export"), workspace.settings.table("export")
    has_keywords = any(REMEMBERED[name].group == KEYWORDS for name in table)
    if (format := request.format or (XMP if has_keywords else None)) is None:
        if request.output:
            raise InputError(f'{CONFIG_NAME}: [export] needs a format, as in format = "csv"')
        return None
    default = find_format(format).default_output
    output = (request.output or Path(default)) if default else None
    check_export(workspace, format, output, export_options(workspace))
    return StandingExport(format, output, request.dry_run)


def export_options(workspace: Workspace, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The remembered options, with the table of fewtag.toml and then `given` on top."""
    _follow_renames(workspace)
    return vars(workspace.options) | workspace.settings.preview(given or {}, "export")


def export(
    workspace: Workspace,
    predict: Callable[[], Predictions],
    format: str,
    output: Path | None,
    given: Mapping[str, Any] | None = None,
    *,
    dry_run: bool = False,
    replace: bool = False,
    **arrivals: Any,
) -> Exported:
    """`given` adds to the remembered options or, with `replace`, stands as it is, even at None.

    `arrivals` are the `files` and `may_embed` of `run_export`.
    """
    settings, given = workspace.settings, given or {}
    settings.reload()
    _follow_renames(workspace)
    changes = settings.preview(given, "export")
    if replace:
        changes |= {name: REMEMBERED[name].parse(value) for name, value in given.items()}

    def predict_and_remember() -> Predictions:
        predictions = predict()
        _check_tags(workspace, predictions, parsed(given) if not replace else {})
        table = {x: y for x, y in settings.table("export").items() if not (replace and x in given)}
        _check_tags(workspace, predictions, table, f", which {CONFIG_NAME} names")
        check_clocks(workspace, parsed(given).get("clock", ()))
        # Before the writing, so that a run that is cut short leaves its choices to the next.
        if not dry_run:
            settings.choose(**changes)
            _remember(workspace)
        return predictions

    options = vars(workspace.options) | changes
    return run_export(
        workspace, predict_and_remember, format, output, options, dry_run=dry_run, **arrivals
    )


def _remember(workspace: Workspace) -> None:
    names = [name for option in _LISTS_OF_TAGS for name in getattr(workspace.options, option)]
    with workspace.database.transaction():
        workspace.settings.remember()
        if workspace.settings.remembers:
            ids = {name: workspace.vocabulary.find(name) for name in names}
            workspace.database.remember(_LISTED_IDS, ids)


def _follow_renames(workspace: Workspace) -> None:
    """A tag stays left out under its new name, even when another tag takes its old one."""
    ids = workspace.exists and workspace.database.setting(_LISTED_IDS)
    if now := ids and workspace.vocabulary.present_names(ids):
        table = workspace.settings.table("export")
        for option in _LISTS_OF_TAGS:
            names = [now.get(name, name) for name in getattr(workspace.options, option)]
            names += table.get(option, ())
            workspace.choose(**{option: tuple(dict.fromkeys(names))})
        _remember(workspace)


def _check_tags(
    workspace: Workspace, predictions: Predictions, options: Mapping[str, Any], source: str = ""
) -> None:
    """A misspelt tag would leave out nothing."""
    known = set(map(tag_key, predictions.model.names))
    for name in (name for option in _LISTS_OF_TAGS for name in options.get(option, ())):
        if tag_key(name) not in known and workspace.vocabulary.find(name) is None:
            raise InputError(f"there is no tag '{name}'{source}")
