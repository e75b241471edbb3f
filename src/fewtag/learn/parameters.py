"""Checks of an estimator's arguments, beside scikit-learn's `check_scalar`."""

from collections.abc import Collection
from numbers import Real

import numpy as np
from sklearn.utils import check_scalar


def check_weight(value: float, name: str, *, zero: bool = True) -> None:
    """Refuse anything but a finite number above zero, or at zero where that is allowed."""
    check_scalar(value, name, Real, min_val=0, include_boundaries="left" if zero else "neither")
    if not np.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")


def check_choice(value: object, name: str, choices: Collection[str | None]) -> None:
    """Refuse anything but one of the `choices`."""
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}: choose from {', '.join(map(str, choices))}")
