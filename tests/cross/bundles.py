"""Packs models and their inputs for programs/replay_bundle.cpp, which reads no files."""

import struct
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import programs

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).parent / "programs"
MODEL, MEASURE, INPUT, RUN = range(4)


def call(*command: str | Path, folder: Path = ROOT) -> str:
    """What the command prints. It must succeed."""
    words = [str(word) for word in command]
    result = programs.capture(words, cwd=folder, stdin=subprocess.DEVNULL, timeout=1800)
    assert result.returncode == 0, (result.stdout + result.stderr)[-4000:]
    return result.stdout


def record(kind: int, data: bytes = b"", number: int = 0, shape: tuple[int, ...] = ()) -> bytes:
    head = struct.pack(f"<{4 + len(shape)}I", kind, len(data), number, len(shape), *shape)
    return head.ljust(64, b"\0") + data + bytes(-len(data) % 64)


def to_measure(model: Path, sessions: Iterable[tuple[str, int]]) -> bytes:
    """For each kernel set and count of threads, a line gives the usual and the tight memory."""
    measures = (record(MEASURE, isa.encode(), threads) for isa, threads in sessions)
    return record(MODEL, model.read_bytes()) + b"".join(measures)


def to_run(inputs: Iterable[NDArray[Any]]) -> bytes:
    """For the last model. A line gives each output in hexadecimal."""
    records = (record(INPUT, x.tobytes(), i, x.shape) for i, x in enumerate(inputs))
    return b"".join(records) + record(RUN)


def arrays_in(file: Path) -> list[NDArray[Any]]:
    arrays = []
    with file.open("rb") as stream:
        while stream.peek(1):
            arrays.append(np.load(stream))
    return arrays


@dataclass(frozen=True)
class Core:
    """What a Cortex-M's toolchain file says."""

    flags: list[str]
    addresses: list[str]
    emulator: list[str]

    @staticmethod
    def of(preset: str) -> "Core":
        toolchain = f"-Dtoolchain={ROOT}/toolchains/{preset}.cmake"
        lines = call("cmake", toolchain, "-P", PROGRAMS / "print_toolchain.cmake").splitlines()
        return Core(*(line.split()[1:] for line in lines))
