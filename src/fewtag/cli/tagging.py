"""`tag` and `demo`."""

import functools
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from fewtag.cli import flags
from fewtag.cli.config import given_by
from fewtag.cli.flags import opened
from fewtag.cli.summary import outcome_json, show_outcome
from fewtag.cli.terminal import command_line, print_json, say
from fewtag.cli.watching import watch_folder


def _file(help: str, *names: str) -> object:
    return Option(*names, metavar="FILE", help=help)


def tag(
    context: Context,
    folder: flags.Folder,
    labels: Annotated[
        list[str] | None,
        Option(metavar="SOURCE", help="A file of labels, 'keywords' or 'folders'. Repeatable."),
    ] = None,
    tags: flags.Tags = None,
    only_tags: Annotated[
        bool | None,
        Option(
            "--only-tags/--all-tags",
            help="Learn only the tags in --tags. Remembered.",
            show_default=False,
        ),
    ] = None,
    partial: Annotated[
        bool | None,
        Option(
            "--partial/--no-partial",
            help="A tag that these labels leave out is unknown, not a no. Kept for each source.",
            show_default=False,
        ),
    ] = None,
    single_label: Annotated[
        bool | None,
        Option(
            "--single-label/--no-single-label",
            help="An image has one class: all tags exclude each other. Remembered.",
            show_default=False,
        ),
    ] = None,
    one_of: Annotated[
        list[str] | None,
        Option(metavar="PARENT", help="Its children exclude each other. Remembered. Repeatable."),
    ] = None,
    any_of: Annotated[
        list[str] | None, Option(metavar="PARENT", help="Undo --one-of. Repeatable.")
    ] = None,
    regions: Annotated[Path | None, _file("Describe these boxes, not whole images.")] = None,
    encoding: flags.Encoding = None,
    separator: flags.Separator = None,
    columns: flags.Columns = None,
    region_confidence: flags.RegionConfidence = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Leave out matching paths. Repeatable.")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", min=1, help="A trial: the labelled, then random, images.")
    ] = None,
    state: flags.State = None,
    encoder: flags.Encoder = None,
    detail: flags.Detail = None,
    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="auto, multitask (Loeff et al.) or rsslda (Zhuang et al.).",
            show_default="the last one used, or auto",
        ),
    ] = None,
    no_names: Annotated[bool, Option("--no-names", help="Ignore what tag names mean.")] = False,
    min_precision: Annotated[
        float | None,
        Option(metavar="P", help="Set thresholds for this precision, not F1."),
    ] = None,
    model: Annotated[Path | None, _file("Tag with a saved model.")] = None,
    keep_learning: Annotated[
        bool | None,
        Option(
            "--keep-learning/--no-keep-learning",
            help="Correct --model with this folder's labels. Remembered.",
            show_default=False,
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="For every random choice.")] = 0,
    output: Annotated[Path, _file("Each image's tags.", "-o", "--output")] = Path("tags.csv"),
    scores: Annotated[Path | None, _file("Every probability.")] = None,
    report: Annotated[Path | None, _file("An HTML page on each tag's quality.")] = None,
    save_model: Annotated[Path | None, _file("The model, for --model.")] = None,
    bom: flags.Bom = False,
    as_json: flags.Json = False,
    dtype: Annotated[
        Literal["auto", "float32"],
        Option(
            help="float32 forces the plain, slower encoder.",
            show_default="the last one used, or auto",
        ),
    ] = "auto",
    watch: Annotated[
        bool,
        Option(
            "--watch/--no-watch",
            help="Go on tagging files as they arrive, and export as fewtag.toml says.",
        ),
    ] = False,
    device: flags.Device = "auto",
    jobs: flags.Jobs = None,
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="Encode on this Dask cluster."),
    ] = None,
    model_folder: Annotated[
        Path | None,
        Option(metavar="DIR", help="The encoder's files, not the hub's."),
    ] = None,
) -> None:
    """Tag every image in a folder, from labels, tag names or both."""
    with opened(
        folder,
        state,
        encoder=encoder,
        detail=detail,
        method=method,
        dtype=dtype if given_by(context, "dtype") else None,
        model_folder=model_folder,
        seed=seed,
        device=device,
        jobs=jobs,
    ) as collection:
        from fewtag.pipeline.run.request import Request
        from fewtag.pipeline.run.tag_folder import tag_folder

        request = Request(
            output=output,
            scores=scores,
            report=report,
            save_model=save_model,
            model=model,
            keep_learning=keep_learning,
            asked={"encoder": encoder, "method": method, "detail": detail},
            labels=labels or (),
            tags=tags,
            only_tags=only_tags,
            partial=partial,
            single_label=single_label,
            one_of=one_of or (),
            any_of=any_of or (),
            regions=regions,
            encoding=encoding,
            separator=separator,
            columns=columns,
            region_confidence=region_confidence,
            bom=bom,
            names=not no_names,
            min_precision=min_precision,
            exclude=exclude or (),
            limit=limit,
            scheduler=scheduler,
        )
        if watch:
            watch_folder(context, collection, request, as_json=as_json)
            return
        write = None
        if report:
            from fewtag.report.page import write_report

            write = functools.partial(write_report, path=report)
        outcome = tag_folder(collection, request, write)
    show_outcome(outcome, request.outputs)
    if as_json:
        print_json(outcome_json(outcome))


def demo(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to put it.")] = Path("fewtag-demo"),
    state: flags.State = None,
    as_json: flags.Json = False,
) -> None:
    """Make a small collection of real photographs, tag it from a few labels, and score that."""
    from fewtag.cli.demo_photos import make_demo, with_measured_quality
    from fewtag.pipeline.run.request import Request
    from fewtag.pipeline.run.tag_folder import tag_folder
    from fewtag.report.page import write_report

    make_demo(folder)
    photos, labels, truth = folder / "photos", folder / "labels.csv", folder / "truth.csv"
    output, report = folder / "tags.csv", folder / "report.html"
    say(f"Made {photos}, and labelled a quarter of it in {labels}. Now running:")
    used = {"labels": labels, "encoder": "dinov2", "output": output, "report": report}
    say(f"  {command_line('tag', photos, **used, state=state)}", "bold")
    say(f"  {command_line('evaluate', photos, truth=truth, state=state)}", "bold")
    request = Request(output=output, report=report, labels=[str(labels)])
    with opened(photos, state, encoder="dinov2") as collection:
        outcome = tag_folder(collection, request)
        outcome = with_measured_quality(outcome, collection.evaluate(truth))
        write_report(collection, outcome, report)
    show_outcome(outcome, request.outputs)
    if as_json:
        print_json(outcome_json(outcome))
    say(f"To look at the tags and correct them: {command_line('review', photos, state=state)}")
    say(f"To see the report, open {report.resolve().as_uri()}")
