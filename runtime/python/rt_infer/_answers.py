"""What a model with a task says about a frame."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._frame import Placement
from ._model import Model


@dataclass(frozen=True)
class Prediction:
    """A class of a classifier. The label is empty if the model has none for it."""

    class_index: int
    label: str
    probability: float


@dataclass(frozen=True)
class Detection:
    """An object that a detector found."""

    class_index: int
    label: str
    probability: float
    # Left, top, right and bottom, in pixels of the frame and clipped to it.
    box: tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class Mask:
    """The class of each pixel of a frame."""

    # Of a pixel that a crop cut off, or to which the model gave a negative class.
    NO_CLASS: ClassVar[int] = 65535

    # [H, W]
    classes: NDArray[np.uint16]
    # For each class that occurs.
    labels: Mapping[int, str]


def read_mask(session: _native.Session, model: Model, placement: Placement) -> Mask:
    classes = np.empty((placement.frame_height, placement.frame_width), np.uint16)
    _native.segment(session, astuple(placement), classes)
    occurs = np.zeros(Mask.NO_CLASS + 1, bool)
    occurs[classes] = True
    indices = np.flatnonzero(occurs[: Mask.NO_CLASS]).tolist()
    return Mask(classes, {index: _native.class_label(model._native, index) for index in indices})
