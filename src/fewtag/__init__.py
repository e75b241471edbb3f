"""Tag a whole image collection, in your own vocabulary, from a few labelled images."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that `fewtag --help` loads no numerical library.
_HOMES = {
    "Box": "fewtag.core.records",
    "Collection": "fewtag.collection",
    "FewShotTagger": "fewtag.learn.model.tagger",
    "FewtagError": "fewtag.core.errors",
    "GraphPropagation": "fewtag.learn.papers.zhuang.propagation",
    "ImageEncoder": "fewtag.standalone.transformer",
    "InputError": "fewtag.core.errors",
    "LabelledKFold": "fewtag.learn.sklearn_api.validation",
    "MultiTaskTagger": "fewtag.learn.papers.loeff.multitask",
    "MultiTaskTaggerCV": "fewtag.learn.papers.loeff.multitask_cv",
    "Progress": "fewtag.core.progress",
    "SemiSupervisedLDA": "fewtag.learn.papers.zhuang.semi_supervised_lda",
    "SupervisedLDA": "fewtag.learn.papers.zhuang.supervised_lda",
    "Tag": "fewtag.core.records",
    "load_model": "fewtag.standalone.tagger",
    "masked_scorer": "fewtag.learn.sklearn_api.validation",
}

__all__ = [*_HOMES, "graphs"]


def __getattr__(name: str) -> Any:
    if name == "graphs":
        return import_module("fewtag.graphs")
    if name not in _HOMES:
        raise AttributeError(f"module 'fewtag' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
