"""Finds the peers that are installed, and tells whether their outputs agree with librt's."""

import importlib.metadata
import multiprocessing
from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.programs import Tensors
from benchmarks.runtimes import LiteRt, OnnxRuntime, OpenVino, Runtime, TfLite

# Each under all its names, the newest first.
PEERS: list[list[type[Runtime]]] = [[LiteRt, TfLite], [OnnxRuntime], [OpenVino]]
# Runtimes round and quantize in their own ways, so their outputs are alike but not equal.
LEAST_COSINE = 0.95


def is_installed(kind: type[Runtime]) -> bool:
    return any(importlib.metadata.distributions(name=kind.package))


def installed() -> list[type[Runtime]]:
    return [kind for names in PEERS for kind in names if is_installed(kind)]


def hints() -> list[str]:
    """How to get each of the others."""
    return [
        f"{names[0].name} is not installed: "
        + " or ".join(f"`pip install {kind.package}`" for kind in names)
        for names in PEERS
        if not any(map(is_installed, names))
    ]


def run_once(kind: type[Runtime], file: Path, inputs: Tensors) -> list[NDArray[Any]]:
    try:
        return list(kind.runner(file)(inputs).values())
    except Exception as error:
        # Each peer has its own exceptions, and not all of them can pass between processes.
        raise RuntimeError(" ".join([f"{type(error).__name__}:", *str(error).split()])) from None


def outputs(kind: type[Runtime], file: Path, inputs: Tensors) -> list[NDArray[Any]]:
    """In a process of its own, since a wheel that was built for a newer CPU crashes."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        try:
            return process.submit(run_once, kind, file, inputs).result()
        except BrokenExecutor:
            raise RuntimeError("it crashed or ran out of memory; try another release") from None


def cosine(ours: NDArray[Any], theirs: NDArray[Any], zero_point: int) -> float:
    if ours.size != theirs.size:
        return 0
    a, b = (output.astype(np.float64).ravel() - zero_point for output in (ours, theirs))
    if np.array_equal(a, b, equal_nan=True):
        return 1
    lengths = np.linalg.norm(a) * np.linalg.norm(b)
    return float(a @ b / lengths) if 0 < lengths < np.inf else 0


def agreement(
    ours: Sequence[NDArray[Any]], theirs: Sequence[NDArray[Any]], ports: Sequence[Mapping[str, Any]]
) -> float:
    """The cosine of the output that agrees least. The ports are those of `rt inspect`."""
    if len(ours) != len(theirs):
        return 0
    return min(map(cosine, ours, theirs, (port.get("zero_point", 0) for port in ports)))
