"""The number types that a graph can run in, and the statistics that quantising it needs."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

# int7 is int8 with weights of half the range, for a CPU on which int8 overflows.
NumberType = Literal["int8", "int7", "float32"]

# For each watched value of a graph: per channel, its mean and its greatest distance from that.
Ranges = Mapping[str, np.ndarray]
