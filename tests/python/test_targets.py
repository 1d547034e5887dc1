"""`--target` changes the plan, but not where a file runs or the bits that it gives there."""

import re

import numpy as np
import pytest
from onnx_graphs import Graph, node, normal, run_onnxruntime

from benchmarks import programs

WITH_HEADROOM = ["portable", "avx2", "cortex-a53", "cortex-a72"]
FULL_WEIGHTS = ["vnni", "cortex-a76", "cortex-m4"]
SETS = ["avx2", "avxvnni", "avx512", "avx512vnni", "neon", "dotprod", "i8mm"]

GRAPH = Graph(
    [
        node("Conv", ["x", "filters"], ["features"], pads=[1, 1, 1, 1]),
        node("Relu", ["features"], ["active"]),
        node("MatMul", ["active", "w"], ["y"]),
    ],
    {"x": normal(1, 32, 8, 64)},
    {"filters": normal(48, 32, 3, 3, seed=1), "w": normal(64, 40, seed=2)},
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    def convert(*flags):
        return GRAPH.convert(tmp_path_factory.mktemp("target"), "--quantize", "dynamic", *flags)

    named = {target: convert("--target", target) for target in WITH_HEADROOM + FULL_WEIGHTS}
    return {None: convert(), **named}


@pytest.fixture(scope="module")
def runnable_sets(files):
    def runs(isa):
        return (
            programs.attempt("rt", "bench", files[None], "--runs", 1, "--isa", isa).returncode == 0
        )

    sets = list(filter(runs, SETS))
    assert sets
    return sets


def test_the_default_is_portable(files):
    assert files[None].read_bytes() == files["portable"].read_bytes()


@pytest.mark.parametrize("target", WITH_HEADROOM + FULL_WEIGHTS)
def test_every_set_gives_the_same_bits(files, runnable_sets, target):
    (expected,) = programs.run(files[target], GRAPH.inputs, "--isa", "scalar")
    for isa in runnable_sets:
        (actual,) = programs.run(files[target], GRAPH.inputs, "--isa", isa)
        assert actual.tobytes() == expected.tobytes(), isa


def test_full_weights_are_more_exact(files):
    (expected,) = run_onnxruntime(GRAPH.model(), GRAPH.inputs)

    def error(target):
        return np.linalg.norm(programs.run(files[target], GRAPH.inputs)[0] - expected)

    assert max(map(error, FULL_WEIGHTS)) < 0.7 * min(map(error, WITH_HEADROOM))


@pytest.mark.parametrize(
    ("target", "channels", "size", "stride", "headroom"),
    [
        ("vnni", 112, 28, 1, 0),
        ("vnni", 128, 28, 1, 4),
        ("vnni", 256, 28, 1, 8),
        # These gain nothing from the form.
        ("vnni", 128, 2, 1, 0),
        ("vnni", 128, 28, 2, 0),
        ("vnni", 528, 28, 1, 0),
        ("cortex-a76", 128, 14, 1, 0),
        # The direct form wants more.
        ("cortex-a53", 128, 14, 1, 16),
        ("cortex-a72", 128, 14, 1, 16),
        ("portable", 64, 28, 1, 16),
    ],
)
def test_a_layer_gets_the_headroom_that_winograds_form_needs(
    tmp_path, target, channels, size, stride, headroom
):
    graph = Graph(
        [node("Conv", ["x", "filters"], ["y"], pads=[1, 1, 1, 1], strides=[stride, stride])],
        {"x": normal(1, channels, size, size)},
        {"filters": normal(64, channels, 3, 3, seed=1)},
    )
    report = tmp_path / "report.html"
    graph.convert(tmp_path, "--quantize", "dynamic", "--target", target, "--report", report)
    found = set(re.findall(r"dynamic, headroom (\d+)", report.read_text()))
    assert found == ({str(headroom)} if headroom else set())


def test_an_unknown_target_is_a_usage_error(tmp_path):
    output = tmp_path / "model.rtm"
    result = programs.attempt("convert", "model.onnx", "-o", output, "--target", "abacus")
    assert result.returncode == 2
    assert all(name in result.stderr for name in ["abacus", *WITH_HEADROOM, *FULL_WEIGHTS])
    assert not output.exists()
