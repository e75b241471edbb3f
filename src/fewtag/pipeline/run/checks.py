"""Refusing or remarking on a request, before any slow work."""

from fewtag.collection import Collection
from fewtag.core.errors import InputError
from fewtag.core.records import Tag
from fewtag.formats.read.vocabulary import read_tags
from fewtag.pipeline import earlier_model
from fewtag.pipeline.fitting import check_can_fit
from fewtag.pipeline.model import Model, read_model
from fewtag.pipeline.run.request import Request
from fewtag.project.workspace import Workspace


def note_dropped_options(workspace: Workspace, request: Request) -> None:
    last = workspace.options
    dropped = [f"--exclude {glob}" for glob in last.exclude if glob not in request.exclude]
    if last.min_precision and not request.min_precision:
        dropped.append(f"--min-precision {last.min_precision:g}")
    if request.names and not (last.names or request.model):
        dropped.append("--no-names")
    if dropped:
        workspace.progress.note(
            f"The last run had {', '.join(dropped)}, and this one has not. "
            "Options in fewtag.toml hold for every run."
        )


def read_vocabulary(collection: Collection, request: Request) -> list[Tag]:
    if request.only_tags and not request.tags:
        raise InputError("--only-tags needs --tags")
    if request.partial is not None and not request.labels:
        collection.workspace.progress.note("--partial changes nothing without --labels.")
    if request.columns and not (request.labels or request.regions):
        collection.workspace.progress.note("--columns changes nothing without --labels.")
    if not (request.labels or request.tags or request.model or collection.workspace.exists):
        check_can_fit(collection.workspace, has_tags=False, has_labels=False)
    return read_tags(request.tags, encoding=request.encoding) if request.tags else []


def read_asked_model(workspace: Workspace, request: Request) -> Model | None:
    if request.keep_learning is False:
        workspace.choose(earlier_model=None)
    if request.model is None:
        if request.keep_learning and not workspace.options.earlier_model:
            raise InputError("--keep-learning needs --model")
        return None
    if request.save_model and not request.keep_learning:
        raise InputError("give either --model or --save-model, or add --keep-learning")
    if (request.tags and not request.keep_learning) or not request.names:
        raise InputError("a saved model has its own tags: leave out --tags and --no-names")
    if request.single_label is not None or request.one_of or request.any_of:
        raise InputError(
            "a saved model has its own groups: leave out --single-label, --one-of and --any-of"
        )
    model = read_model(request.model)
    if request.keep_learning:
        earlier_model.check_can_learn_on(model)
    for option, asked in request.asked.items():
        if asked not in (None, getattr(model, option)):
            raise InputError(
                f"{request.model} was made with --{option} {getattr(model, option)}, not {asked}"
            )
    return model


def explain_detail(workspace: Workspace, asked: str | None) -> None:
    if asked not in (None, workspace.detail):
        workspace.progress.note(f"The {workspace.options.encoder} encoder sees whole images only.")
    elif workspace.options.detail is None and workspace.gives_patches:
        workspace.progress.note(
            "To find small things too, add --detail patches, which encodes the images once more; "
            "--detail whole ends this note."
        )
