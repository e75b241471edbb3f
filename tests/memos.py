"""Slow, pure functions that hundreds of tests call on the same few inputs.

The real function still runs on each new input, and an input is told by all its bytes. Child
processes, and the tests of these functions themselves, remember nothing.
"""

from functools import cache, lru_cache

import numpy as np
from PIL import Image

from fewtag.encode.classical.picsom import DIMENSIONS, PicsomEncoder
from fewtag.encode.neural.runtime import samples
from fewtag.learn import space

_real_encode, _dead_leaves = PicsomEncoder.encode, cache(samples._dead_leaves)
_real_eigen = space.eigen


def _encode(_encoder, images):
    vectors = [_vector_of(image.mode, image.size, image.tobytes()) for image in images]
    return np.array(vectors, np.float32).reshape(-1, DIMENSIONS)


@lru_cache(2000)
def _vector_of(mode, size, pixels):
    return _real_encode(PicsomEncoder(), [Image.frombytes(mode, size, pixels)])[0]


def _eigen(matrix):
    return tuple(x.copy(order="K") for x in _eigen_of(matrix.dtype, matrix.shape, matrix.tobytes()))


@lru_cache(32)
def _eigen_of(dtype, shape, data):
    return _real_eigen(np.frombuffer(data, dtype).reshape(shape))


def use(monkeypatch):
    monkeypatch.setattr(PicsomEncoder, "encode", _encode)
    monkeypatch.setattr(space, "eigen", _eigen)
    monkeypatch.setattr(samples, "_dead_leaves", lambda *key: _dead_leaves(*key).copy())
