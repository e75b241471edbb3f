"""The vectors of texts, such as tags' names: each is computed once, and then cached."""

import hashlib
from collections.abc import Sequence

import numpy as np

from fewtag.core.files import cache_folder
from fewtag.core.progress import Progress
from fewtag.encode.base.encoder import Encoder
from fewtag.store.vectors import VectorCache

_TEXTS_PER_STEP = 32


def embed_texts(encoder: Encoder, texts: Sequence[str], progress: Progress) -> np.ndarray:
    """(texts, dimensions) float32, from an encoder that reads text."""
    cache = VectorCache(cache_folder(), f"{encoder.key} texts")
    keys = {text: hashlib.sha256(text.encode(errors="replace")).digest() for text in texts}
    found, cached = cache.get(list(keys.values()))
    new = [text for text, here in zip(keys, found, strict=True) if not here]
    vectors = dict(zip((t for t, h in zip(keys, found, strict=True) if h), cached, strict=True))
    progress = progress if len(new) > _TEXTS_PER_STEP else Progress()
    progress.start("Reading tag names", len(new))
    for start in range(0, len(new), _TEXTS_PER_STEP):
        step = new[start : start + _TEXTS_PER_STEP]
        encoded = encoder.encode_texts(step).astype(np.float16)
        vectors.update(zip(step, encoded, strict=True))
        cache.put({keys[text]: vectors[text] for text in step})
        progress.advance(len(step))
    return np.array([vectors[text] for text in texts], np.float32)
