"""What a collection is asked: which images to label, which fit a search, and how good it is."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewtag.core.errors import InputError
from fewtag.core.records import Tag
from fewtag.formats.read.sources.tag_lists import read_tags
from fewtag.formats.write.outputs import set_byte_order_mark, write_suggestions
from fewtag.labels.current import current_labels
from fewtag.labels.imports import reading
from fewtag.pipeline import evaluating, searching, suggesting
from fewtag.pipeline.evaluating import Evaluation
from fewtag.pipeline.run.stages import Pipeline
from fewtag.pipeline.searching import Match
from fewtag.pipeline.suggesting import Suggestion
from fewtag.pipeline.summary import load_summary


def suggest(pipeline: Pipeline, n: int, *, random: bool) -> list[Suggestion]:
    table, workspace = pipeline.table, pipeline.workspace
    answered = len(current_labels(workspace, table).rows) > 0
    has_model = workspace.options.fixed_model or workspace.options.earlier_model
    can_fit = has_model or answered or (pipeline.tags and workspace.uses_names)
    model = pipeline.model() if can_fit and not random else None
    return suggesting.suggest(workspace, table, model, n, all_random=random)


def write_suggested(
    pipeline: Pipeline, output: Path, n: int, tags: Path | None, encoding: str | None, random: bool
) -> list[Suggestion]:
    workspace = pipeline.workspace
    vocabulary = read_tags(tags, encoding=encoding) if tags else []
    pipeline.ensure_scanned()
    suggesting.check_suggestion_file(workspace, output, [tags] if tags else [])
    workspace.vocabulary.add(vocabulary, declared=True)
    picks = suggest(pipeline, n, random=random)
    write_suggestions(output, [pick[:2] for pick in picks], regions=workspace.options.regions)
    set_byte_order_mark(output, workspace.options.bom)
    return picks


def search(pipeline: Pipeline, text: str | None, like: Path | None, n: int) -> list[Match]:
    workspace = pipeline.workspace
    if like is not None and text is None:
        table = pipeline.table
        example, row = searching.find_example(workspace, table, like)
        query = searching.example_query(table, load_summary(workspace, table), example)
        return searching.best_matches(table, query, n, row)
    if text is None or like is not None:
        raise InputError("search takes either a text or an example")
    workspace.require_text_encoder()
    query = searching.text_query(workspace, pipeline.table, text)
    return searching.best_matches(pipeline.table, query, n)


def evaluate(
    pipeline: Pipeline, truth: Any, tags: Sequence[str], by_folder: bool, **how_to_read: Any
) -> Evaluation:
    workspace = pipeline.workspace
    pipeline.ensure_scanned()
    known, regions = list(map(Tag, pipeline.tags)), workspace.options.regions
    read = reading.read_source(
        workspace, truth, tags=known, regions=regions, truth=True, **how_to_read
    )
    predictions = pipeline.predictions()
    return evaluating.evaluate(workspace, predictions, read, tags=tags, by_folder=by_folder)
