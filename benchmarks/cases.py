"""The models that the ARM estimates and the board's table share, and those that a user gives.

Nothing here needs a package but numpy.
"""

import argparse
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import models, programs
from benchmarks.programs import Argument, Tensors

SUFFIXES = (".tflite", ".onnx")
# Keeps the source's precision, so that librt and the peers do the same work.
AS_GIVEN = ("--quantize", "none")


@dataclass(frozen=True)
class Case:
    title: str
    # What `convert` reads, or an .rtm file that needs no conversion.
    source: Path
    peer_file: Path
    flags: Sequence[Argument] = ()
    # Any others are made up.
    inputs: Tensors = field(default_factory=dict)
    setting: str = "as given"
    peer_setting: str = "as given"

    @property
    def is_converted(self) -> bool:
        return self.source.suffix == ".rtm"

    def inputs_for(self, model: Path) -> Tensors:
        ports = programs.inspect(model)["inputs"]
        return {port["name"]: made_up(port) for port in ports} | dict(self.inputs)


def made_up(port: Mapping[str, Any]) -> NDArray[Any]:
    """Seeded noise at the port's largest shape. Wide integers are indices or masks, and get 1."""
    dtype, shape = np.dtype(port["dtype"]), port["shape"]
    random = np.random.default_rng(0)
    if dtype.kind == "f":
        return np.asarray(random.random(shape), dtype)
    if dtype in (np.int8, np.uint8):
        limits = np.iinfo(dtype)
        return np.asarray(random.integers(limits.min, limits.max + 1, shape), dtype)
    return np.ones(shape, dtype)


def in_test_data(title: str, file: str) -> Case | None:
    data = models.data_folder()
    return Case(title, data / file, data / file) if data else None


def minilm() -> Case:
    """Each runtime starts from the float model, and quantizes it in its own way."""
    return Case(
        "MiniLM at 16 tokens",
        models.minilm(),
        models.minilm("onnx/model_quantized.onnx"),
        models.MINILM_FLAGS,
        models.minilm_inputs([101, *range(2000, 2014), 102]),
        setting="dynamic",
        peer_setting="dynamic, from the hub",
    )


# Each gives None if it needs RT_TEST_DATA, and that is not set.
STANDARD: dict[str, Callable[[], Case | None]] = {
    "mobilenet": partial(
        in_test_data, "MobileNet v2", "models/tf2_mobilenet_v2_1.0_224_ptq.tflite"
    ),
    "wake-words": partial(in_test_data, "Wake words", "tiny/vww_96_int8.tflite"),
    "keywords": partial(in_test_data, "Keywords", "tiny/kws_ref_model.tflite"),
    "minilm-16": minilm,
}


def existing(suffixes: Sequence[str], argument: str) -> Path:
    path = Path(argument)
    if not path.is_file():
        raise argparse.ArgumentTypeError(f"there is no file {path}")
    if path.suffix not in suffixes:
        raise argparse.ArgumentTypeError(f"{path} must be a {' or '.join(suffixes)} file")
    return path


def named_array(argument: str) -> tuple[str, NDArray[Any]]:
    name, _, file = argument.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"name the input, as in NAME={file}")
    try:
        return name, np.load(existing([".npy"], file))
    except (ValueError, EOFError):
        raise argparse.ArgumentTypeError(f"cannot read {file}; write it with numpy.save") from None


def add_options(parser: argparse.ArgumentParser) -> None:
    # After an option that takes a list, a file would be read as part of that list.
    parser.usage = "%(prog)s [FILE ...] [options]"
    add = parser.add_argument_group("your own models").add_argument
    model, converted = partial(existing, SUFFIXES), partial(existing, [".rtm"])
    add("files", nargs="*", type=model, metavar="FILE", help="a .tflite or .onnx model")
    how = "for convert, as --flags='--dim length=16'; without --quantize, the precision stays"
    add("--flags", type=shlex.split, default=[], help=how)
    add("--rtm", type=converted, metavar="FILE", help="the model, if you have converted it")
    add(
        "--input",
        type=named_array,
        action="append",
        default=[],
        metavar="NAME=FILE",
        help="an .npy file; by default, noise of the largest shape",
    )


def given(parser: argparse.ArgumentParser, options: argparse.Namespace) -> list[Case]:
    """The cases that the options of `add_options` describe."""
    if (options.flags or options.input) and not options.files:
        parser.error("--flags and --input need a .tflite or .onnx file")
    if options.rtm and (len(options.files) != 1 or options.flags):
        parser.error("--rtm needs the one .tflite or .onnx file for the peers, and no --flags")
    quantizes = any(flag.startswith("--quantize") for flag in options.flags)
    flags = [*(() if quantizes else AS_GIVEN), *options.flags]
    setting = options.rtm.name if options.rtm else "quantized" if quantizes else "as given"
    return [
        Case(file.name, options.rtm or file, file, flags, dict(options.input), setting)
        for file in options.files
    ]
