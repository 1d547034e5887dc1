"""Public models, exported to .pt2 at PyTorch's defaults, against PyTorch."""

import numpy as np
import pytest

from benchmarks import models, programs


@pytest.mark.parametrize("name", models.PYTORCH_MODELS)
def test_matches_pytorch(name, tmp_path):
    source = models.pt2(name)
    tensors = dict(np.load(source.with_suffix(".npz")))
    expected = [tensors.pop(key) for key in sorted(tensors) if key.startswith("output_")]
    model = programs.convert(source, tmp_path / "model.rtm", "--quantize", "none")
    outputs = programs.run(model, tensors)
    model.unlink()
    for actual, wanted in zip(outputs, expected, strict=True):
        assert (actual.dtype, actual.shape) == (wanted.dtype, wanted.shape)
        assert np.abs(actual - wanted).max() <= 1e-4 * np.ptp(wanted)
