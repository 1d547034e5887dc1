"""Calls `convert` and `rt` as a user would, from RT_BIN or else from the release build."""

import json
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

BIN = Path(os.environ.get("RT_BIN") or Path(__file__).parent.parent / "build/release/bin")

Argument = str | int | Path
Tensors = Mapping[str, NDArray[Any]]


def attempt(program: str, *arguments: Argument) -> subprocess.CompletedProcess[str]:
    command = [str(BIN / program), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def call(program: str, *arguments: Argument) -> str:
    """What the program prints. It must succeed."""
    result = attempt(program, *arguments)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(result.args)} gave {result.returncode}:\n{result.stderr}")
    return result.stdout


def convert(source: Path, target: Path, *flags: Argument) -> Path:
    call("convert", source, "-o", target, *flags)
    return target


def input_flags(inputs: Tensors, folder: Path) -> list[str]:
    """Saves the inputs in the folder, and gives the flags that name them."""
    flags = []
    for index, (name, tensor) in enumerate(inputs.items()):
        file = folder / f"input_{index}.npy"
        np.save(file, tensor)
        flags += ["--input", f"{name}={file}"]
    return flags


def run(model: Path, inputs: Tensors, *flags: Argument) -> list[NDArray[Any]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call("rt", "run", model, *input_flags(inputs, folder), "--output-dir", folder, *flags)
        count = len(list(folder.glob("output_*.npy")))
        return [np.load(folder / f"output_{index}.npy") for index in range(count)]


def bench(model: Path, inputs: Tensors, *flags: Argument) -> Any:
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
