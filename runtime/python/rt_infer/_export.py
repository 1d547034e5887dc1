"""Gives the converter a file for any model. No other module ever imports torch."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._errors import ArgumentError, ConversionError


def _trace(module: Any, example_inputs: Any, dynamic_shapes: Any) -> Any:
    import torch

    def tensor(value: Any) -> Any:
        return torch.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value

    ordered, named = [example_inputs], {}
    if isinstance(example_inputs, Mapping):
        ordered, named = [], {name: tensor(value) for name, value in example_inputs.items()}
    elif isinstance(example_inputs, tuple | list):
        ordered = list(example_inputs)

    # Not eval(), which a module that has been exported before refuses.
    modes = {part: part.training for part in module.modules()}
    try:
        for part in modes:
            part.training = False
        return torch.export.export(
            module, tuple(map(tensor, ordered)), named, dynamic_shapes=dynamic_shapes
        )
    except Exception as error:
        raise ConversionError(f"torch.export cannot trace the module: {error}") from error
    finally:
        for part, training in modes.items():
            part.training = training


def model_file(model: Any, example_inputs: Any, dynamic_shapes: Any, scratch: Path) -> Path:
    """A path stays as it is, and a PyTorch model is saved in `scratch`."""
    # Whoever holds a PyTorch model has imported torch.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(model, torch.nn.Module):
        if example_inputs is None:
            raise ArgumentError("a module is traced on an example; add example_inputs=(x,)")
        program = _trace(model, example_inputs, dynamic_shapes)
    elif example_inputs is not None or dynamic_shapes is not None:
        raise ArgumentError(
            "example_inputs and dynamic_shapes are for a torch.nn.Module; use dim or shape"
        )
    elif isinstance(model, str | os.PathLike):
        return Path(model)
    elif torch is not None and isinstance(model, torch.export.ExportedProgram):
        program = model
    else:
        raise TypeError(
            "the model must be a path, a torch.nn.Module or a torch.export.ExportedProgram, "
            f"not {type(model).__name__}"
        )
    # The report takes its title from the file's name.
    file = scratch / f"{type(model).__name__}.pt2"
    sys.modules["torch"].export.save(program, file)
    return file
