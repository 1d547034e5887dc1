"""Runs the very lines of docs/exporting.md, and holds the converted model against the framework."""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

import checks
import numpy as np
import pytest
import torch

from benchmarks import models, programs

HERE = Path(__file__).parent
PAGE = (HERE.parents[1] / "docs/exporting.md").read_text()
BLOCKS = dict(re.findall(r"^#+ ([^\n]+)\n(?:(?!^#).)*?^```python\n(.*?)^```", PAGE, re.S | re.M))
FLOAT = ("--quantize", "none")

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


def network():
    nn = torch.nn
    return nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(128, 16)).eval()


def images(count=2):
    return torch.randn(count, 3, 6, 6)


def export(heading, **names):
    exec(BLOCKS[heading], names)
    return names


def assert_converts(file, x, expected, *flags, tolerance=1e-4):
    model = programs.convert(Path(file), Path("model.rtm"), *flags)
    [port] = programs.inspect(model)["inputs"]
    [actual] = programs.run(model, {port["name"]: np.asarray(x)})
    expected = np.asarray(expected.detach() if isinstance(expected, torch.Tensor) else expected)
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= tolerance * np.ptp(expected)
    return model


def test_every_block_is_run():
    assert len(BLOCKS) == PAGE.count("```python")
    assert all(f'"{heading}"' in Path(__file__).read_text() for heading in BLOCKS)


@pytest.mark.parametrize(
    ("heading", "file", "batch", "flags"),
    [
        ("PyTorch to .pt2", "model.pt2", 2, []),
        ("Sizes that vary", "model.pt2", 5, []),
        ("PyTorch to ONNX", "model.onnx", 5, ["--dim", "batch=1:8"]),
    ],
)
def test_float_pytorch(heading, file, batch, flags):
    model, x = network(), images(batch)
    export(heading, model=model, x=images())
    assert_converts(file, x, model(x), *FLOAT, *flags)


def test_pt2e():
    x = images()
    model = export("Quantized with PT2E", model=network(), x=x, samples=[x, images()])["model"]
    assert checks.int8_share(assert_converts("model.pt2", x, model(x), tolerance=0.01)) == 1


def test_eager_static():
    quantization, x = torch.ao.quantization, images()
    model = quantization.QuantWrapper(network()).eval()
    model.qconfig = quantization.get_default_qconfig(torch.backends.quantized.engine)
    observed = quantization.prepare(model)
    observed(x)
    model = quantization.convert(observed)
    export("Static", model=model, x=x)
    assert checks.int8_share(assert_converts("model.onnx", x, model(x), tolerance=0.02)) == 1


def test_eager_dynamic():
    model, x = torch.ao.quantization.quantize_dynamic(network()), images()
    expected = model(x)
    export("Dynamic", model=model, x=x)
    converted = assert_converts("model.pt2", x, expected, "--quantize", "dynamic", tolerance=0.03)
    assert checks.int8_share(converted) == 1


def test_jax():
    import jax

    def apply(params, x):
        return jax.nn.softmax(jax.nn.gelu(x @ params[0]) @ params[1])

    x, *params = (torch.randn(shape).numpy() for shape in [(2, 12), (12, 16), (16, 4)])
    export("JAX to StableHLO", apply=apply, params=params, x=x)
    assert_converts("model.mlir", x, apply(params, x), *FLOAT)


def litert_torch_packages():
    requirements = HERE / "litert_torch_requirements.txt"

    def install(folder):
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
        subprocess.run([*pip, "--target", folder, "-r", requirements], check=True)

    digest = hashlib.sha256(requirements.read_bytes()).hexdigest()[:12]
    return models.cached(f"litert_torch_{digest}", install)


def test_litert_torch():
    model, x = network(), images()
    torch.save((model, x), "given.pt")
    lines = [
        "import torch; model, x = torch.load('given.pt', weights_only=False)",
        BLOCKS["litert-torch to StableHLO"],
        BLOCKS["litert-torch to .tflite"],
    ]
    environment = os.environ | {"PYTHONPATH": str(litert_torch_packages())}
    subprocess.run([sys.executable, "-c", "\n".join(lines)], env=environment, check=True)
    for file in ("model.tflite", "model.mlir"):
        assert_converts(file, x, model(x), *FLOAT)
