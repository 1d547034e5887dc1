"""A board's rt decodes photos as this machine's does."""

import json

import numpy as np
import pytest
from PIL import Image

from benchmarks import programs
from tests.cross.machines import on_machines_with
from tests.python.onnx_graphs import Graph, node, normal


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    graph = Graph([node("Neg", ["x"], ["y"])], {"x": normal(1, 3, 24, 32)})
    return graph.convert(tmp_path_factory.mktemp("camera"), "--camera-input")


@on_machines_with("photos")
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.webp"])
def test_photo(machine, model, name, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    pixels = np.random.default_rng(0).integers(0, 256, (32, 24, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / name, exif=exif)
    for runner, folder in ((programs, "here"), (machine, "there")):
        runner.call("rt", "run", model, "-i", tmp_path / name, "-o", tmp_path / folder)
    here, there = (np.load(tmp_path / folder / "output_0.npy") for folder in ("here", "there"))
    np.testing.assert_array_equal(there, here)


@on_machines_with("photos")
def test_probabilities(machine, tmp_path):
    nodes = [node("Flatten", ["x"], ["row"]), node("MatMul", ["row", "classes"], ["y"])]
    graph = Graph(nodes, {"x": normal(1, 3, 8, 8)}, {"classes": normal(192, 300) / 8})
    model = graph.convert(tmp_path, "--camera-input", "--task", "classify", "--quantize", "none")
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    arguments = ("run", model, "-i", tmp_path / "a.png", "--top", 300, "--json")
    here, there = (json.loads(runner.call("rt", *arguments)) for runner in (programs, machine))
    assert len({entry["probability"] for entry in here["classes"]}) > 100
    assert there["classes"] == here["classes"]
