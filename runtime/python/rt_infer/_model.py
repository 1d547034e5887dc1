"""A loaded model, and the descriptions of its parts."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._values import AnyPath, dtype_named, to_count

ModelSource: TypeAlias = AnyPath | bytes | bytearray | memoryview


@dataclass(frozen=True)
class Port:
    """An input or output. Its str() reads like "ids: int64 [1, length=1:256]"."""

    name: str
    dtype: np.dtype[Any]
    min_shape: tuple[int, ...]
    max_shape: tuple[int, ...]
    # For each axis, the name of the dimension that it is, if it is one.
    dimensions: tuple[str | None, ...]
    # A stored q stands for (q - zero_point) * scale. The scale is 0 if the port is not quantized.
    scale: float
    zero_point: int
    # Of a float input, the least and greatest value that calibration saw.
    calibrated_range: tuple[float, float] | None = None

    def __str__(self) -> str:
        axes = (
            str(most) if least == most else f"{name}={least}:{most}" if name else f"{least}:{most}"
            for least, most, name in zip(
                self.min_shape, self.max_shape, self.dimensions, strict=True
            )
        )
        return f"{self.name}: {self.dtype} [{', '.join(axes)}]"


@dataclass(frozen=True)
class Operator:
    """A step of the graph, when every dimension is at its maximum."""

    type: str
    # Of the node in the source model.
    name: str
    # "int8" wherever the arithmetic or the data is 8-bit, otherwise a name such as "float32".
    precision: str
    output_shape: tuple[int, ...]
    multiply_adds: int
    # Such as "winograd": what this CPU runs at those shapes. Empty where there is no choice.
    kernel: str = ""


def list_ports(ports: Iterable[Port]) -> str:
    """For the end of a message."""
    return "".join(f"\n  {port}" for port in ports) or " none"


def _ports(rows: "list[_native._PortRow]") -> tuple[Port, ...]:
    return tuple(
        Port(
            name,
            dtype_named(dtype),
            least,
            most,
            tuple(n or None for n in names),
            scale,
            zero,
            (low, high) if low or high else None,
        )
        for name, dtype, least, most, names, scale, zero, low, high in rows
    )


class Model:
    """A verified, immutable .rtm file. Any number of threads and sessions may share one."""

    def __init__(
        self,
        source: ModelSource,
        *,
        graph: str = "",
        check_hash: bool = True,
        max_memory_bytes: int = 0,
        max_work: int = 0,
    ) -> None:
        """Maps the file at a path, or copies the bytes of one.

        `graph` names the one to describe and to run, if the file has several.
        Without `check_hash` no weight is read, and a damaged one gives wrong results in silence.
        The limits hold for each session and each run, and 0 is none. Passing one raises LimitError.
        """
        options = _native.ModelOptions(
            bool(check_hash),
            to_count("max_memory_bytes", max_memory_bytes),
            to_count("max_work", max_work),
        )
        if isinstance(source, bytes | bytearray | memoryview):
            self._native = _native.copy_bytes(np.frombuffer(source, np.uint8), options, graph)
        else:
            Path(source).stat()  # Raises the OSError that callers expect of a wrong path.
            self._native = _native.map_file(os.fsencode(source), options, graph)

    @cached_property
    def graphs(self) -> tuple[str, ...]:
        """The names of the file's graphs, such as the signatures of a TFLite model."""
        return tuple(self._native.graphs())

    @property
    def graph(self) -> str:
        """The one that this describes."""
        return self.graphs[self._native.graph_index()]

    @cached_property
    def inputs(self) -> tuple[Port, ...]:
        return _ports(self._native.inputs())

    @cached_property
    def outputs(self) -> tuple[Port, ...]:
        return _ports(self._native.outputs())

    @cached_property
    def operators(self) -> tuple[Operator, ...]:
        return tuple(Operator(*row) for row in self._native.operators())

    @cached_property
    def metadata(self) -> Mapping[str, str]:
        """Text that travels with the model, such as "tokenizer.json"."""
        return MappingProxyType(dict(self._native.metadata()))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The names of a classifier's classes, if it was converted with them."""
        return tuple(self._native.labels())

    @property
    def task(self) -> str | None:
        """Which of a session's classify(), detect() and segment() reads the outputs, if any."""
        return (None, "classify", "detect", "segment")[_native.task_of(self._native)]

    @property
    def context(self) -> int:
        """How many tokens the cache of a decoder holds at most; 0 for a model without a cache."""
        return self._native.context()

    @property
    def arena_bytes(self) -> int:
        """What the tensors of one session take."""
        return self._native.arena_bytes()

    @property
    def work(self) -> int:
        """The multiply-adds of the largest run, plus the elements that it reads and writes."""
        return self._native.work()

    def check_hash(self) -> None:
        """Reads the whole file, and raises Error if any byte has changed."""
        self._native.check_hash()

    def __repr__(self) -> str:
        inputs, outputs = ("; ".join(map(str, ports)) for ports in (self.inputs, self.outputs))
        return f"<rt_infer.Model ({inputs}) -> ({outputs})>"


def to_model(model: Model | ModelSource) -> Model:
    return model if isinstance(model, Model) else Model(model)
