"""Camera frames and photos as inputs."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import ArgumentError
from ._model import Model, Port
from ._values import Array, to_array

# Both in the order of the C++ enums.
PixelFormat: TypeAlias = Literal["rgb", "bgr", "rgba", "bgra", "grey", "nv12", "nv12_full_range"]
Fit: TypeAlias = Literal["default", "crop", "stretch", "letterbox"]
_CHANNELS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}

_Coordinate = TypeVar("_Coordinate", float, Array)


@dataclass(frozen=True, eq=False)
class Frame:
    """An image of any size, which Session.run() resizes as calibration did.

    `pixels` is uint8: [H, W, C] for colours, [H, W] for grey, and [H * 3 / 2, W] for NV12. The
    default fit is the `resize` that the model was converted with.
    """

    pixels: ArrayLike
    format: PixelFormat
    fit: Fit = "default"


@dataclass(frozen=True)
class Placement:
    """Where a frame went. Multiply coordinates from 0 to 1 by `width` and `height` first."""

    # Of the model's input.
    width: int
    height: int
    scale_x: float
    scale_y: float
    offset_x: float
    offset_y: float
    frame_width: int = 0
    frame_height: int = 0

    def frame_x(self, input_x: _Coordinate) -> _Coordinate:
        return input_x * self.scale_x + self.offset_x

    def frame_y(self, input_y: _Coordinate) -> _Coordinate:
        return input_y * self.scale_y + self.offset_y


def _index(kind: str, name: str, names: tuple[str, ...]) -> int:
    if name not in names:
        raise ArgumentError(f"there is no {kind} {name!r}; choose from {', '.join(names)}")
    return names.index(name)


def set_frame(session: _native.Session, model: Model, port: Port, frame: Frame) -> Placement:
    if (name := model.metadata.get("image.input", port.name)) != port.name:
        raise ArgumentError(f"input '{port.name}' cannot take a frame; the image is '{name}'")
    layout = _index("pixel format", frame.format, get_args(PixelFormat))
    fit = _index("fit", frame.fit, get_args(Fit))
    given = to_array(frame.pixels)
    pixels = given[..., np.newaxis] if given.ndim == 2 else given
    channels, nv12 = _CHANNELS.get(frame.format, 1), frame.format.startswith("nv12")
    fits = pixels.dtype == np.uint8 and pixels.shape[2:] == (channels,)
    if not fits or (nv12 and (pixels.shape[0] % 3 or pixels.shape[1] % 2)):
        wanted = "[H * 3 / 2, W] with even sides" if nv12 else f"[H, W, {channels}]"
        raise ArgumentError(
            f"the frame is {given.dtype} {list(given.shape)}, but {frame.format} is uint8 {wanted}"
        )
    # Padding between rows needs no copy.
    count, width = pixels.shape[:2]
    rows = pixels.reshape(count, width * channels)
    if rows.strides[1] != 1 or rows.strides[0] < rows.shape[1]:
        rows = rows.copy()
    height = count // 3 * 2 if nv12 else count
    return Placement(*session.set_image(rows, width, height, layout, fit))
