"""Slow, pure functions that hundreds of tests call on the same few inputs.

The real function still runs on each new input, and an input is told by all its bytes. Child
processes, and the tests of these functions themselves, remember nothing.
"""

import hashlib
from functools import cache, lru_cache

import numpy as np
from PIL import Image

from fewtag.encode.classical.picsom import DIMENSIONS, PicsomEncoder
from fewtag.encode.neural.runtime import samples
from fewtag.learn.model.linear import summary

_real_encode, _dead_leaves = PicsomEncoder.encode, cache(samples._dead_leaves)
_real_axes, _smooth_root = summary.kernel_axes, summary.VectorSummary.smooth_root
_real_root = _smooth_root.func
_matrices = {}


def _encode(_encoder, images):
    vectors = [_vector_of(image.mode, image.size, image.tobytes()) for image in images]
    return np.array(vectors, np.float32).reshape(-1, DIMENSIONS)


@lru_cache(2000)
def _vector_of(mode, size, pixels):
    return _real_encode(PicsomEncoder(), [Image.frombytes(mode, size, pixels)])[0]


def _axes(covariance):
    return _remembered(_real_axes, covariance, [covariance])


def _root(of):
    if of.derived:
        return _real_root(of)
    return _remembered(_real_root, of, [np.array(of.count), of.covariance, of.smoothness])


def _remembered(function, argument, arrays):
    key = function, *((x.dtype, x.shape, hashlib.sha1(x.tobytes()).digest()) for x in arrays)
    if key not in _matrices:
        _matrices[key] = function(argument)
    return _matrices[key].copy(order="K")


def use(monkeypatch):
    monkeypatch.setattr(PicsomEncoder, "encode", _encode)
    monkeypatch.setattr(summary, "kernel_axes", _axes)
    monkeypatch.setattr(_smooth_root, "func", _root)
    monkeypatch.setattr(samples, "_dead_leaves", lambda *key: _dead_leaves(*key).copy())
