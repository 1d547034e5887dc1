"""Calls `convert` and `rt` as a user would, from RT_BIN or else from the release build."""

import json
import os
import resource
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

RELEASE = Path(__file__).parent.parent / "build/release/bin"
BIN = Path(os.environ.get("RT_BIN") or RELEASE).absolute()
# The programs that `use_installed` has found outside BIN.
INSTALLED: dict[str, Path] = {}

Argument = str | int | Path
Tensors = Mapping[str, NDArray[Any]]


def path(program: str) -> Path:
    return INSTALLED.get(program, BIN / program)


def use_installed() -> None:
    """What BIN lacks then comes from this Python's rt_infer, or else from the PATH."""
    folders = os.pathsep.join([str(BIN), sysconfig.get_path("scripts"), *os.get_exec_path()])
    for program, name in (("rt", "rt"), ("convert", "rt-convert")):
        if not (BIN / program).exists() and (found := shutil.which(name, path=folders)):
            INSTALLED[program] = Path(found)


def capture(command: list[str], **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", check=False, **options
    )


def succeeded(result: subprocess.CompletedProcess[str]) -> subprocess.CompletedProcess[str]:
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(result.args)} gave {result.returncode}:\n{result.stderr}")
    return result


def attempt(program: str, *arguments: Argument) -> subprocess.CompletedProcess[str]:
    return capture([str(path(program)), *map(str, arguments)])


def call(program: str, *arguments: Argument) -> str:
    """What the program prints. It must succeed."""
    return succeeded(attempt(program, *arguments)).stdout


def convert(source: Path, target: Path, *flags: Argument) -> Path:
    call("convert", source, "-o", target, *flags)
    return target


@dataclass(frozen=True)
class Conversion:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    # What it printed.
    summary: str


def measured_convert(source: Path, target: Path, *flags: Argument) -> Conversion:
    """GNU time finds the peak of memory, because a direct child's starts from its parent's."""

    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.NamedTemporaryFile("r") as figures:
        timer = ["time", "--format", "%e %M", "--output", figures.name]
        command = list(map(str, [*timer, path("convert"), source, "-o", target, *flags]))
        start = cpu_seconds()
        result = succeeded(capture(command))
        seconds, kibibytes = figures.read().split()
    printed = result.stdout + result.stderr
    return Conversion(float(seconds), cpu_seconds() - start, 1024 * int(kibibytes), printed)


def input_flags(inputs: Tensors, folder: Path) -> list[str]:
    """Saves the inputs in the folder, and gives the flags that name them."""
    flags = []
    for index, (name, tensor) in enumerate(inputs.items()):
        file = folder / f"input_{index}.npy"
        np.save(file, tensor)
        flags += ["--input", f"{name}={file}"]
    return flags


def run(
    model: Path, inputs: Tensors, *flags: Argument, call: Callable[..., str] = call
) -> list[NDArray[Any]]:
    """Another `call` may start another build of rt, or an emulator."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call("rt", "run", model, *input_flags(inputs, folder), "--output-dir", folder, *flags)
        count = len(list(folder.glob("output_*.npy")))
        return [np.load(folder / f"output_{index}.npy") for index in range(count)]


def bench(model: Path, inputs: Tensors, *flags: Argument, call: Callable[..., str] = call) -> Any:
    with tempfile.TemporaryDirectory() as name:
        files = input_flags(inputs, Path(name))
        return json.loads(call("rt", "bench", model, *files, "--json", *flags))


def inspect(model: Path) -> Any:
    return json.loads(call("rt", "inspect", model, "--json"))


def int8_share(model: Path) -> float:
    """Of the multiply-adds."""
    operators = inspect(model)["operators"]
    int8 = sum(op["multiply_adds"] for op in operators if op["precision"] == "int8")
    return float(int8 / sum(op["multiply_adds"] for op in operators))
