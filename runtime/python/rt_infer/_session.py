"""Runs a model on NumPy arrays."""

import operator
import threading
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._answers import Detection, Mask, Prediction, read_mask
from ._errors import ArgumentError
from ._frame import Frame, Placement, set_frame
from ._model import Model, ModelSource, Operator, Port, list_ports, to_model
from ._values import Array, is_tensor, to_array, to_count

Input: TypeAlias = ArrayLike | Frame


class Outputs(tuple[Array, ...]):
    """The arrays of a run, in the model's order. A name serves as an index too."""

    names: tuple[str, ...]
    # Where the Frame went, if an input was one.
    placement: Placement | None

    @overload
    def __getitem__(self, key: SupportsIndex | str, /) -> Array: ...
    @overload
    def __getitem__(self, key: slice, /) -> tuple[Array, ...]: ...
    def __getitem__(self, key: SupportsIndex | str | slice, /) -> Array | tuple[Array, ...]:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self.names:
            raise KeyError(f"there is no output '{key}'; the model has: {', '.join(self.names)}")
        return super().__getitem__(self.names.index(key))


def _assign(ports: Sequence[Port], ordered: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
    """A value for each port, as Python would match the arguments of a call."""
    pairs = list(named.items())
    if len(ordered) == 1 and isinstance(ordered[0], Mapping):
        pairs += ordered[0].items()
    elif len(ordered) > len(ports):
        raise ArgumentError(f"{len(ordered)} inputs are too many")
    else:
        pairs += zip((port.name for port in ports), ordered, strict=False)
    names = [port.name for port in ports]
    values = {}
    for name, value in pairs:
        if name not in names:
            raise ArgumentError(f"there is no input named '{name}'")
        if name in values:
            raise ArgumentError(f"input '{name}' is given twice")
        values[name] = value
    for name in names:
        if name not in values:
            raise ArgumentError(f"input '{name}' is missing")
    return [values[name] for name in names]


def _typed(value: Any, port: Port) -> Array:
    """An array must have the port's type. Python's own numbers take it, if they can."""
    try:
        array = to_array(value)
    except ValueError as error:
        raise ArgumentError(f"input '{port.name}' is no array: {error}") from None
    if array.dtype == port.dtype:
        return array
    if array.dtype.newbyteorder() == port.dtype:
        return array.astype(port.dtype)
    if array.dtype.kind in "biuf" and not is_tensor(value):
        with np.errstate(invalid="ignore"):
            cast = array.astype(port.dtype)
        if port.dtype.kind not in "biu" or np.array_equal(cast, array):
            return cast
        raise ArgumentError(f"input '{port.name}' has numbers that {port.dtype} cannot hold")
    given = array.dtype if is_tensor(value) else f"a {type(value).__name__}"
    raise ArgumentError(f"input '{port.name}' is {given}, but the model takes {port.dtype}")


class Session:
    """The memory and threads for running one model.

    Calls from several Python threads take turns. To run in parallel, give each its own session.
    """

    def __init__(
        self,
        model: Model | ModelSource,
        *,
        threads: int = 1,
        isa: str | None = None,
        check_ranges: bool = True,
        check_finite: bool = True,
        seed: int = 0,
    ) -> None:
        """`isa` names a kernel set, such as "scalar". Neither it nor `threads` changes any result.

        With `check_ranges`, a run fails for an input far outside the range that calibration saw.
        With `check_finite`, it fails when a NaN or an infinity is quantized with a fixed scale.
        `seed` is for a model that draws random numbers, as in set_seed().
        """
        self._model = to_model(model)
        self._native = _native.create_session(
            self._model._native,
            to_count("threads", threads),
            isa or "",
            bool(check_ranges),
            bool(check_finite),
        )
        self._lock = threading.Lock()
        self.set_seed(seed)

    @property
    def model(self) -> Model:
        return self._model

    @property
    def threads(self) -> int:
        return self._native.threads()

    @property
    def isa(self) -> str:
        return self._native.isa()

    def select(self, graph: str) -> None:
        """Goes on with another graph of the file, which `model` then describes. The state stays."""
        with self._lock:
            model = Model.__new__(Model)
            model._native = self._native.select(graph)
            self._model = model

    def run(self, /, *inputs: Input | Mapping[str, Input], **named: Input) -> Outputs:
        """Takes every input, by position, by keyword or in one mapping, and gives new arrays.

        Other Python threads run in the meantime. A run that fails leaves the state as it was.
        """
        with self._lock:
            placement = self._set_inputs(inputs, named)
            self._native.run()
            ports, arrays = self._model.outputs, []
            for index, port in enumerate(ports):
                shape, data = self._native.copy_output(index)
                arrays.append(np.ndarray(shape, port.dtype, data))
        outputs = Outputs(arrays)
        outputs.names, outputs.placement = tuple(port.name for port in ports), placement
        return outputs

    def classify(self, /, *inputs: Input | Mapping[str, Input], top: int = 5) -> list[Prediction]:
        """Runs a classifier, and gives its likeliest classes in descending order."""
        with self._lock:
            self._set_inputs(inputs, {})
            self._native.run()
            rows = _native.top_classes(self._native, to_count("top", top))
        return [Prediction(*row) for row in rows]

    def detect(
        self,
        /,
        *inputs: Input | Mapping[str, Input],
        threshold: float | None = None,
        iou: float = 0.45,
        top: int = 300,
    ) -> list[Detection]:
        """Runs a detector on a Frame, and gives the likeliest objects in descending order.

        A box needs a probability above `threshold`: by default 0.25 for YOLO, and else 0.5. Where
        the model needs non-maximum suppression, a box is dropped if its intersection over union
        with a better one of its class is above `iou`.
        """
        least = None if threshold is None else float(threshold)
        with self._lock:
            placement = astuple(self._run_on_frame(inputs))
            rows = _native.detect(self._native, placement, to_count("top", top), least, float(iou))
        return [Detection(*row) for row in rows]

    def segment(self, /, *inputs: Input | Mapping[str, Input]) -> Mask:
        """Runs a segmentation model on a Frame, and gives the class of each of its pixels."""
        with self._lock:
            return read_mask(self._native, self._model, self._run_on_frame(inputs))

    def profile(
        self, /, *inputs: Input | Mapping[str, Input], **named: Input
    ) -> list[tuple[Operator, float]]:
        """Runs once, as run() does, and gives each operator with its time in seconds."""
        with self._lock:
            operators = self._model.operators
            self._set_inputs(inputs, named)
            return list(zip(operators, self._native.run_timed(len(operators)), strict=True))

    def cancel(self) -> None:
        """Makes the run in progress on another thread, or else the next, raise CancelledError."""
        self._native.cancel()

    def clear_cancel(self) -> None:
        """Withdraws a cancel() that has stopped no run yet."""
        self._native.clear_cancel()

    def reset_state(self) -> None:
        """Returns the state that the model carries between runs to zeros, and empties its cache."""
        with self._lock:
            self._native.reset_state()

    def set_seed(self, seed: int) -> None:
        """Starts the model's random numbers afresh. Otherwise each run draws new ones."""
        if not 0 <= (number := operator.index(seed)) < 2**64:
            raise ArgumentError(f"seed cannot be {seed}; it must be from 0 to {2**64 - 1}")
        with self._lock:
            self._native.set_seed(number)

    @property
    def position(self) -> int:
        """How many tokens the cache of a decoder holds."""
        with self._lock:
            return self._native.position()

    def rewind(self, position: int) -> None:
        """Forgets the tokens from `position` on."""
        with self._lock:
            self._native.rewind(to_count("position", position))

    def set_dimension(self, name: str, value: int) -> None:
        """Sets a dimension that is no axis of an input, such as a decoder's "logit_rows"."""
        with self._lock:
            self._native.set_dimension(name, to_count(name, value))

    def _run_on_frame(self, inputs: Sequence[Any]) -> Placement:
        placement = self._set_inputs(inputs, {})
        if placement is None:
            raise ArgumentError("the answer is in a frame's pixels; pass Frame(pixels, 'rgb')")
        self._native.run()
        return placement

    def _set_inputs(self, ordered: Sequence[Any], named: Mapping[str, Any]) -> Placement | None:
        ports = self._model.inputs
        placement = None
        try:
            for index, value in enumerate(_assign(ports, ordered, named)):
                if isinstance(value, Frame):
                    placement = set_frame(self._native, self._model, ports[index], value)
                else:
                    array = _typed(value, ports[index])
                    self._native.set_input(index, array.shape, array.ravel().view(np.uint8))
        except ArgumentError as error:
            raise ArgumentError(f"{error}\nThe model's inputs are:{list_ports(ports)}") from None
        return placement
