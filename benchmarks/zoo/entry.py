"""What the zoo knows of a model, and how it judges the outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.no_data import errors
from benchmarks.runtimes import LiteRt, OnnxRuntime, Runtime

# For each sample, the inputs in the order of the source model's.
Samples = Sequence[Sequence[NDArray[Any]]]


@dataclass(frozen=True)
class Measure:
    name: str
    # Of the converted model's outputs, given the source model's.
    error: Callable[[errors.Results, errors.Results], float]
    bound: float


def cosine_distance(actual: errors.Results, expected: errors.Results) -> float:
    """On average over the rows of the first output."""
    ours, theirs = errors.joined(actual, 0), errors.joined(expected, 0)
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return float(1 - ((ours * theirs).sum(1) / lengths).mean())


# With the default bounds of `convert`.
VALUES = Measure("RMS", errors.relative_rms, 0.04)
SCORES = Measure("KL", errors.divergence, 0.015)
FEATURES = Measure("1 - cosine", cosine_distance, 0.005)
# For --quantize none.
ROUNDING = Measure("RMS", errors.relative_rms, 1e-3)


@dataclass(frozen=True)
class Entry:
    # The package on PyPI, or the repository on the hub.
    origin: str
    source: Callable[[], Path]
    # It takes the folder of test data.
    samples: Callable[[Path], Samples]
    # Only those that bound the shapes.
    flags: str = ""
    measure: Measure = VALUES
    float_measure: Measure = ROUNDING


def runtime_of(source: Path) -> type[Runtime]:
    return LiteRt if source.suffix == ".tflite" else OnnxRuntime
