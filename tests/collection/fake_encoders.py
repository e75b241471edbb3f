"""Encoders that load at once and misbehave on demand. Workers import them from here."""

import os
import time

import numpy as np

from fewtag.core.errors import FewtagError
from fewtag.core.features import VECTOR, Features
from fewtag.encode.base.encoder import Encoder
from fewtag.encode.extractor import Extractor
from fewtag.images import decode as decoding
from fewtag.index import reading
from fewtag.index.reading import FileTask, Job


def job_for(folder, encoder):
    return Job(folder, Extractor.of(encoder))


def vectors_of(results):
    encoded = [packed for result in results for packed in result.encoded.values()]
    return Encoder.kinds[VECTOR].unpack([packed[VECTOR] for packed in encoded])


def tasks_in(folder):
    return [FileTask(path.name, (None,)) for path in sorted(folder.iterdir())]


def process_mark():
    """This process's id, in two numbers that float16 holds exactly."""
    return divmod(os.getpid(), 2048)


class MeanColour(Encoder):
    """A vector is the mean colour, and then which process worked it out."""

    key, side = "mean-colour", 32

    def __init__(self, seconds=0.0):
        self.seconds = seconds

    def encode(self, images):
        print("a library that prints")
        time.sleep(self.seconds)
        return np.array([[*np.mean(image, axis=(0, 1)), *process_mark()] for image in images])


class CrashingDecoder(MeanColour):
    """In a worker, decoding one of `names` ends the process; with `marker`, only the first time."""

    def __init__(self, *names, marker=None):
        super().__init__()
        self.names, self.marker = names, marker

    def __setstate__(self, state):
        vars(self).update(state)
        decode = reading.read_ordinary

        def crash(data, name, *more):
            if name in self.names and not (self.marker and self.marker.exists()):
                if self.marker:
                    self.marker.touch()
                os._exit(139)
            return decode(data, name, *more)

        reading.read_ordinary = crash


class StallingDecoder(MeanColour):
    """In a worker, decoding `name` never ends."""

    def __init__(self, name, seconds):
        super().__init__(seconds)
        self.name = name

    def __setstate__(self, state):
        vars(self).update(state)
        load = decoding.load

        def stall(data, name, side):
            time.sleep(1000 * (name == self.name))
            return load(data, name, side)

        decoding.load = stall


class CrashingModel(MeanColour):
    def encode(self, images):
        os._exit(132)


class Refusing(MeanColour):
    def encode(self, images):
        raise FewtagError("no weights here")


class OnGpu(MeanColour):
    """A vector says which process prepared the image, and which one finished it."""

    device = "cuda"

    def prepare(self, image):
        return self.encode([image])[0]

    def features(self, prepared, blocks):
        return Features.of_vectors(np.array([[*row, *process_mark()] for row in prepared]))
