"""convert(), which runs the program rt-convert."""

import json
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _programs
from ._calibration import write_samples
from ._errors import ConversionError, ConversionWarning
from ._export import model_file
from ._model import Model, Port
from ._values import AnyPath, to_array

_MESSAGE_START = re.compile(r"^(?:rt-)?convert: ", re.MULTILINE)
_WARNING = "warning: "


def _text(value: object, separator: str = ",") -> str:
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    return separator.join(map(str, to_array(value).ravel().tolist()))


def _flag(name: str, value: object) -> list[str]:
    if value is None or value is False:
        return []
    if value is True:
        return [name]
    # Joined, a value may start with a dash. An empty one would take the next argument instead.
    return [f"{name}={text}"] if (text := _text(value)) else [name, ""]


def _pair_flags(name: str, pairs: Mapping[str, object] | None, separator: str = ",") -> list[str]:
    return [f"{name}={key}={_text(value, separator)}" for key, value in (pairs or {}).items()]


def _fixed_value(value: object, file: Path) -> object:
    """One number fills the whole input. An array has a shape, which only a file can carry."""
    if isinstance(value, str | os.PathLike):
        return value
    array = to_array(value)
    if array.ndim == 0:
        return int(array) if array.dtype == bool else array
    np.save(file, array)
    return file


def _labels_file(labels: AnyPath | Iterable[str] | None, file: Path) -> AnyPath | None:
    if labels is None or isinstance(labels, str | os.PathLike):
        return labels
    file.write_text(json.dumps([str(label) for label in labels]), encoding="utf-8")
    return file


def _run(source: Path, output: AnyPath, flags: Sequence[str], *, verbose: bool) -> list[str]:
    """Gives the converter's warnings, or raises its error."""
    program = str(_programs.path_of("rt-convert"))
    command = [program, *flags, *_flag("--output", output), "--", str(source)]
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_programs.environment(),
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            # Through print(), so that a notebook shows it too.
            for line in process.stdout or ():
                if verbose:
                    print(line, end="", flush=True)
            code = process.wait()
        except BaseException:
            process.terminate()
            raise
        log.seek(0)
        messages = [text.strip() for text in _MESSAGE_START.split(log.read()) if text.strip()]
    if code == 0:
        return [message.removeprefix(_WARNING) for message in messages]
    if code < 0:
        messages.append(f"the converter was stopped by signal {-code}; it may have lacked memory")
    # The warnings may explain the error, which came last.
    raise ConversionError("\n".join(messages[-1:] + messages[:-1]))


def _read_inputs(source: Path, flags: Sequence[str], file: Path) -> Sequence[Port]:
    _run(source, file, [*flags, "--quantize=none"], verbose=False)
    inputs = Model(file).inputs
    file.unlink()
    return inputs


def convert(
    model: Any,
    output: AnyPath | None = None,
    *,
    example_inputs: Any = None,
    dynamic_shapes: Any = None,
    quantize: Literal["auto", "none", "dynamic", "static"] = "auto",
    calibration: AnyPath | Iterable[Any] | None = None,
    max_error: float | None = None,
    output_kind: Mapping[str, Literal["scores", "features", "values"]] | None = None,
    keep_float: str | Iterable[str] = (),
    weight_bits: Literal[4, 8] | None = None,
    target: str | None = None,
    mask_value: float | None = None,
    signature: str | None = None,
    max_trips: int | None = None,
    dim: Mapping[str, int | tuple[int, int]] | None = None,
    shape: Mapping[str, Sequence[int]] | None = None,
    fix: Mapping[str, ArrayLike | AnyPath] | None = None,
    state: Mapping[str, str] | None = None,
    context: int | None = None,
    resize: str | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    bgr: bool = False,
    camera_input: bool = False,
    sampling_rate: int | None = None,
    normalize_sound: bool = False,
    labels: AnyPath | Iterable[str] | None = None,
    task: str | None = None,
    ignore_metadata: bool = False,
    tokenizer: AnyPath | None = None,
    no_tokenizer: bool = False,
    no_chat_template: bool = False,
    report: AnyPath | None = None,
    verbose: bool = False,
) -> Model:
    """Converts a model, writes it to `output` if that is given, and returns it loaded.

    `model` is the path of anything that rt-convert reads, a torch.export.ExportedProgram, or a
    torch.nn.Module. A module is traced in evaluation mode on `example_inputs` (a tensor, a tuple
    or a dict of keyword arguments), with `dynamic_shapes` as torch.export takes them.

    `calibration` is a path, or any iterable of samples, batches or paths of images. It is read
    once. A sample or batch is an array, a tuple in the order of the inputs, or a dict by their
    names, and may carry labels.

    `verbose` prints the progress, and the summary of what quantization cost. The other options
    are the flags that `rt-convert --help` lists. A refusal raises ConversionError and leaves any
    old `output` whole; the converter's warnings come as ConversionWarning.
    """
    _programs.require_converter()
    with tempfile.TemporaryDirectory(prefix="rt_infer-") as name:
        scratch = Path(name)
        source = model_file(model, example_inputs, dynamic_shapes, scratch)
        fixed = {
            key: _fixed_value(value, scratch / f"fixed_{index}.npy")
            for index, (key, value) in enumerate((fix or {}).items())
        }
        # These decide what inputs the model has.
        input_flags = [
            *_pair_flags("--dim", dim, ":"),
            *_pair_flags("--shape", shape, "x"),
            *_pair_flags("--fix", fixed),
            *_pair_flags("--state", state),
            *_flag("--context", context),
            *_flag("--signature", signature),
            *_flag("--max-trips", max_trips),
        ]

        def read_layouts() -> list[Sequence[Port]]:
            # A camera input takes pixels, or the floats that the source model took.
            variants = [input_flags, [*input_flags, "--camera-input"]][: 2 if camera_input else 1]
            return [_read_inputs(source, flags, scratch / "float.rtm") for flags in variants]

        if calibration is not None and not isinstance(calibration, str | os.PathLike):
            write_samples(calibration, read_layouts, scratch / "calibration")
            calibration = scratch / "calibration"

        globs = [keep_float] if isinstance(keep_float, str) else keep_float
        flags = [
            *input_flags,
            *_flag("--quantize", quantize),
            *_flag("--calibration", calibration),
            *_flag("--max-error", max_error),
            *_pair_flags("--output-kind", output_kind),
            *(word for glob in globs for word in _flag("--keep-float", glob)),
            *_flag("--weight-bits", weight_bits),
            *_flag("--target", target),
            *_flag("--mask-value", mask_value),
            *_flag("--resize", resize),
            *_flag("--mean", mean),
            *_flag("--std", std),
            *_flag("--bgr", bool(bgr)),
            *_flag("--camera-input", bool(camera_input)),
            *_flag("--sampling-rate", sampling_rate),
            *_flag("--normalize-sound", bool(normalize_sound)),
            *_flag("--labels", _labels_file(labels, scratch / "labels.json")),
            *_flag("--task", task),
            *_flag("--ignore-metadata", bool(ignore_metadata)),
            *_flag("--tokenizer", tokenizer),
            *_flag("--no-tokenizer", bool(no_tokenizer)),
            *_flag("--no-chat-template", bool(no_chat_template)),
            *_flag("--report", report),
        ]
        # A file stays mapped after its name is gone.
        written = scratch / "model.rtm" if output is None else output
        for message in _run(source, written, flags, verbose=verbose):
            warnings.warn(message, ConversionWarning, stacklevel=2)
        return Model(written)
