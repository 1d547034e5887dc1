"""Public float models, as their authors exported them, beside ONNX Runtime."""

import numpy as np
import pytest
from onnx_graphs import normal, run_onnxruntime

from benchmarks import programs

FREE_IMAGE = ("--dim", "x:0=1:3", "--dim", "x:2=32:64", "--dim", "x:3=32:256")
MODELS = {
    "mnist": ("Input3", (), [(1, 1, 28, 28)]),
    "ultraface_version-RFB-320": ("input", (), [(1, 3, 240, 320)]),
    "ch_ppocr_mobile_v2.0_cls_infer": (
        "x",
        FREE_IMAGE,
        [(1, 3, 48, 192), (3, 3, 64, 256), (2, 3, 33, 101), (1, 3, 32, 32)],
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_float_matches_onnxruntime(name, data, converted):
    port, flags, shapes = MODELS[name]
    source = data / "models" / f"{name}.onnx"
    model = converted(source, "--quantize", "none", *flags)
    for shape in shapes:
        inputs = {port: normal(*shape)}
        pairs = zip(programs.run(model, inputs), run_onnxruntime(source, inputs), strict=True)
        for actual, expected in pairs:
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            assert np.abs(actual - expected).max() <= 1e-4 * np.ptp(expected)
