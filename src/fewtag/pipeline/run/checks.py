"""Refusing or remarking on a request, before any slow work."""

from fewtag.core.errors import InputError
from fewtag.core.features import LAYERS, PATCHES
from fewtag.core.records import Tag
from fewtag.formats.read.sources.tag_lists import read_tags
from fewtag.pipeline import earlier_model
from fewtag.pipeline.fitting import check_can_fit
from fewtag.pipeline.model import Model, read_model
from fewtag.project.options import Request
from fewtag.project.workspace import Workspace


def read_vocabulary(workspace: Workspace, request: Request) -> list[Tag]:
    if request.only_tags and not request.tags:
        raise InputError("--only-tags needs --tags")
    if request.on_purpose is not None and "keywords" not in request.labels:
        raise InputError("--on-purpose and --by-accident need --labels keywords")
    if request.partial is not None and not request.labels:
        workspace.progress.note("--partial changes nothing without --labels.")
    if request.columns and not (request.labels or request.regions):
        workspace.progress.note("--columns changes nothing without --labels.")
    if not (request.labels or request.tags or request.model or workspace.exists):
        check_can_fit(workspace, has_tags=False, has_labels=False)
    return read_tags(request.tags, encoding=request.encoding) if request.tags else []


def read_asked_model(workspace: Workspace, request: Request) -> Model | None:
    if request.model is None:
        return None
    named = workspace.settings.given
    if request.save_model and not request.keep_learning:
        raise InputError("give either --model or --save-model, or add --keep-learning")
    if (request.tags and not request.keep_learning) or named.get("names") is False:
        raise InputError("a saved model has its own tags: leave out --tags and --no-names")
    if request.changes_groups:
        raise InputError(
            "a saved model has its own groups: leave out --single-label, --one-of and --any-of"
        )
    model = read_model(request.model)
    if request.keep_learning:
        earlier_model.check_can_learn_on(model)
    for option in ("encoder", "method", "detail"):
        if named.get(option, made := getattr(model, option)) != made:
            raise InputError(
                f"{request.model} was made with --{option} {made}, not {named[option]}"
            )
    return model


def explain_detail(workspace: Workspace) -> None:
    """Say if the encoder lacks the detail asked for, or has more than this collection has kept."""
    options, kinds = workspace.options, workspace.encoder.kinds
    if workspace.settings.given.get("detail", workspace.detail) != workspace.detail:
        workspace.progress.note(f"The {options.encoder} encoder sees whole images only.")
        return
    offers = []
    if options.layers is None and LAYERS in kinds:
        offers.append(("learn textures and shapes", "--layers", "--no-layers"))
    if options.detail is None and PATCHES in kinds:
        offers.append(("find small things", "--detail patches", "--detail whole"))
    if offers and not options.earlier_model:
        gains, flags, refusals = zip(*offers, strict=True)
        workspace.progress.note(
            f"To {' and '.join(gains)} too, add {' '.join(flags)}, which encodes the images once "
            f"more; {' '.join(refusals)} ends this note."
        )
