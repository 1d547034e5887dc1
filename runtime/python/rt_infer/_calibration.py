"""Writes calibration data from any iterable into a folder, as one file for each sample."""

import os
import zipfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import ArgumentError
from ._model import Port, list_ports
from ._values import Array, is_tensor, to_array


def _fits(shape: Sequence[int], port: Port, first_axis: int = 0) -> bool:
    """Whether the shape is that of the port's axes from `first_axis` on."""
    bounds = list(zip(port.min_shape, port.max_shape, strict=True))[first_axis:]
    return len(shape) == len(bounds) and all(
        least <= size <= most for size, (least, most) in zip(shape, bounds, strict=True)
    )


def _is_group(item: object) -> bool:
    """Whether it holds several values, unlike a tensor or nested lists of numbers."""
    if isinstance(item, list):
        return any(_is_group(part) or (is_tensor(part) and not np.isscalar(part)) for part in item)
    return isinstance(item, tuple | Mapping)


def _numbers(value: object) -> Array:
    try:
        array = to_array(value)
    except ValueError as error:
        raise ArgumentError(f"it is no array: {error}") from None
    if array.dtype.name == "bfloat16":
        return array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise ArgumentError(f"a {type(value).__name__} stands where numbers should")
    return array


def _from_mapping(item: Mapping[Any, Any], ports: Sequence[Port]) -> list[Array]:
    """Keys that name no input, such as "label", are left out."""
    missing = [port.name for port in ports if port.name not in item]
    if not missing:
        return [_numbers(item[port.name]) for port in ports]
    if len(ports) == 1:
        arrays = [_numbers(value) for value in item.values() if is_tensor(value)]
        fitting = [array for array in arrays if _Cutter(ports[0]).can_cut(array)]
        if len(fitting) == 1:
            return fitting
    raise ArgumentError(f"it has no key '{missing[0]}', only {list(item)}")


def _input_arrays(item: Any, ports: Sequence[Port]) -> list[Array]:
    """An array for each input. What follows the inputs in a tuple is taken for labels."""
    if isinstance(item, Mapping):
        return _from_mapping(item, ports)
    values = item if _is_group(item) else [item]
    if values and _is_group(values[0]):
        arrays, rest = _input_arrays(values[0], ports), values[1:]
    elif len(values) < len(ports):
        raise ArgumentError(f"it has {len(values)} of {len(ports)} inputs; give a tuple or a dict")
    else:
        arrays, rest = [_numbers(value) for value in values[: len(ports)]], values[len(ports) :]
    kinds = {(array.shape, array.dtype) for array in arrays}
    for label in map(_numbers, filter(is_tensor, rest)):
        if (label.shape, label.dtype) in kinds:
            raise ArgumentError(
                f"more of its {len(values)} values look like inputs than the model has; "
                "leave the labels out, or give a dict"
            )
    return arrays


class _Cutter:
    """Cuts the batches of one input into samples, and keeps spare rows for the next batch."""

    def __init__(self, port: Port) -> None:
        self.port = port
        self.spare: Array | None = None

    def can_cut(self, array: Array) -> bool:
        return any(
            _fits(shape, self.port, first_axis)
            for shape in (array.shape, array.shape[1:])
            for first_axis in (0, 1)
        )

    def cut(self, array: Array) -> list[Array]:
        port = self.port
        if not self.can_cut(array):
            raise ArgumentError(f"the shape {list(array.shape)} does not fit input '{port.name}'")
        if array.ndim > len(port.max_shape):
            return list(array)
        if not port.max_shape:
            return [array]
        rows = array if array.ndim == len(port.max_shape) else array[np.newaxis]
        if self.spare is not None and self.spare.shape[1:] == rows.shape[1:]:
            rows = np.concatenate([self.spare, rows])
        step = max(port.min_shape[0], 1)
        end = len(rows) - len(rows) % step
        # A copy, since a loader may fill the same buffer again.
        self.spare = rows[end:].copy() if end < len(rows) else None
        return [rows[start : start + step] for start in range(0, end, step)]


def _samples(arrays: list[Array], cutters: list[_Cutter], *, joined: bool) -> list[list[Array]]:
    """An array that fits its input is one sample, unless `joined` says to cut all that can be.

    As in an .npz, an input with one sample serves every sample of the others.
    """
    columns: list[list[Array]] = []
    counts = set()
    for array, cutter in zip(arrays, cutters, strict=True):
        whole = _fits(array.shape, cutter.port)
        columns.append([array] if whole and not joined else cutter.cut(array))
        if not whole or len(columns[-1]) > 1:
            counts.add(len(columns[-1]))
    if len(counts - {1}) > 1:
        raise ArgumentError(f"its inputs differ in their numbers of samples: {sorted(counts)}")
    count = max(counts - {1}, default=1)
    return [[column[index % len(column)] for column in columns] for index in range(count)]


def _save(file: Path, ports: Sequence[Port], sample: Sequence[Array]) -> None:
    # np.savez() would take an input called "file" for its own parameter.
    with zipfile.ZipFile(file, "w") as archive:
        for port, array in zip(ports, sample, strict=True):
            with archive.open(f"{port.name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array)


def _choose(layouts: Sequence[Sequence[Port]], item: Any) -> Sequence[Port]:
    """The first layout that the item fits, or else the first of all."""
    for ports in layouts:
        with suppress(ArgumentError):
            _samples(_input_arrays(item, ports), [_Cutter(port) for port in ports], joined=False)
            return ports
    return layouts[0]


def write_samples(
    data: Iterable[Any], read_layouts: Callable[[], Sequence[Sequence[Port]]], folder: Path
) -> None:
    """Reads the data once, and holds one item at a time.

    A layout is a form in which the converter takes the model's inputs; the first item chooses one.
    They are read only if needed, which for paths they are not.
    """
    layouts = cache(read_layouts)
    # One tensor for each input holds all samples. A lone tensor is no sample of several inputs.
    joined = is_tensor(data) or isinstance(data, Mapping)
    if isinstance(data, tuple) and len(data) > 1 and all(map(is_tensor, data)):
        joined = len(layouts()[0]) > 1

    folder.mkdir()
    count = 0
    ports: Sequence[Port] = ()
    cutters: list[_Cutter] = []
    for index, item in enumerate([data] if joined else data):
        if isinstance(item, str | os.PathLike):
            file = Path(item).absolute()
            file.stat()
            (folder / f"{count:09}-{file.name[-50:]}").symlink_to(file)
            count += 1
            continue
        if not ports:
            ports = _choose(layouts(), item)
            cutters = [_Cutter(port) for port in ports]
        try:
            samples = _samples(_input_arrays(item, ports), cutters, joined=joined)
        except ArgumentError as error:
            raise ArgumentError(
                f"calibration item {index}: {error}\nThe model's inputs are:{list_ports(ports)}"
            ) from None
        for sample in samples:
            _save(folder / f"{count:09}.npz", ports, sample)
            count += 1
    if count == 0:
        raise ArgumentError("the calibration data has no whole sample; was it read before?")
