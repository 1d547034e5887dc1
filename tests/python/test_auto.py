"""`--quantize auto` with data, and `--max-error`. Errors are checked on fresh samples."""

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal, run_onnxruntime

from benchmarks import programs

WIDTH = 64


def fragile_network(*tail):
    """Four layers. The third takes small differences of inputs that move together widely."""
    names = ["first", "second", "fragile", "last"]
    weights = {name: normal(WIDTH, WIDTH, seed=i) / 8 for i, name in enumerate(names)}
    weights["fragile"] -= weights["fragile"].mean(axis=0)
    nodes = [
        node("MatMul", ["x", "first"], ["a"], name="first"),
        node("Tanh", ["a"], ["b"]),
        node("MatMul", ["b", "second"], ["c"], name="second"),
        node("Tanh", ["c"], ["d"]),
        node("Add", ["d", "level"], ["e"]),
        node("MatMul", ["e", "fragile"], ["f"], name="fragile"),
        node("Tanh", ["f"], ["g"]),
        node("MatMul", ["g", "last"], ["y"], name="last"),
        *tail,
    ]
    return Graph(nodes, samples(1, seed=9), weights)


def samples(count, seed):
    return {
        "x": normal(count, 32, WIDTH, seed=seed),
        "level": 300 * normal(count, 32, 1, seed=seed),
    }


def attempt(graph, folder, *flags):
    onnx.save(graph.model(), folder / "model.onnx")
    np.savez(folder / "data.npz", **samples(32, seed=1))
    paths = [folder / "model.onnx", "-o", folder / "model.rtm"]
    return programs.attempt("convert", *paths, "--calibration", folder / "data.npz", *flags)


def float_layers(folder):
    operators = programs.inspect(folder / "model.rtm")["operators"]
    return [op["name"] for op in operators if op["type"] == "Linear" and op["precision"] != "int8"]


def true_error(graph, folder):
    expected = run_onnxruntime(graph.model(), graph.inputs)[0]
    actual = programs.run(folder / "model.rtm", graph.inputs)[0]
    return np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()


def test_only_the_sensitive_layer_returns_to_float(tmp_path):
    graph = fragile_network()
    result = attempt(graph, tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert float_layers(tmp_path) == ["fragile"]
    assert true_error(graph, tmp_path) < 0.04


def test_the_same_data_gives_the_same_file(tmp_path):
    files = []
    for _ in range(2):
        assert attempt(fragile_network(), tmp_path).returncode == 0
        files.append((tmp_path / "model.rtm").read_bytes())
    assert files[0] == files[1]


@pytest.mark.parametrize("bound", [0.025, 0.015])
def test_a_tighter_bound_is_met_on_unseen_inputs(tmp_path, bound):
    graph = fragile_network()
    assert attempt(graph, tmp_path, "--max-error", str(bound)).returncode == 0
    assert 0 < true_error(graph, tmp_path) < 1.1 * bound


def test_a_model_left_in_float_gets_a_warning(tmp_path):
    result = attempt(fragile_network(), tmp_path, "--max-error", "1e-4")
    assert result.returncode == 0
    assert "most of the model stays in float" in result.stderr
    assert len(float_layers(tmp_path)) == 4


@pytest.mark.parametrize("mode", ["static", "dynamic"])
def test_a_fixed_mode_fails_only_on_a_bound_that_was_given(tmp_path, mode):
    result = attempt(fragile_network(), tmp_path, "--quantize", mode, "--max-error", "0.1")
    assert result.returncode == 1
    assert "'y'" in result.stderr
    assert "--quantize auto" in result.stderr
    assert not (tmp_path / "model.rtm").exists()

    result = attempt(fragile_network(), tmp_path, "--quantize", mode)
    assert result.returncode == 0
    assert "warning: output 'y' has an error" in result.stderr
    assert float_layers(tmp_path) == []


def test_a_label_is_judged_by_the_scores_that_it_was_picked_from(tmp_path):
    graph = fragile_network(node("ArgMax", ["y"], ["label"], axis=-1))
    assert attempt(graph, tmp_path).returncode == 0
    assert float_layers(tmp_path) == ["fragile"]


def test_the_figure_from_few_samples_holds_on_inputs_with_long_tails(tmp_path):
    def readings(count, seed):
        return np.random.default_rng(seed).laplace(size=(count, 8)).astype(np.float32)

    nodes = [
        node("MatMul", ["x", "a"], ["b"]),
        node("Relu", ["b"], ["c"]),
        node("MatMul", ["c", "d"], ["y"]),
    ]
    weights = {"a": normal(8, 32), "d": normal(32, 1)}
    graph = Graph(nodes, {"x": readings(2000, seed=0)}, weights, axes={"x": {0: "rows"}})
    errors = []
    for seed in range(1, 9):
        folder = tmp_path / str(seed)
        (folder / "data").mkdir(parents=True)
        for index, row in enumerate(readings(32, seed)):
            np.savez(folder / f"data/{index:02}.npz", x=row[None])
        flags = ["--quantize", "auto", "--dim", "rows=1:2000", "--calibration", folder / "data"]
        graph.convert(folder, *flags)
        errors.append(true_error(graph, folder))
    assert 0.005 < np.median(errors) <= max(errors) < 0.04


def test_a_detector_keeps_finds_that_calibration_never_saw(tmp_path):
    nodes = [
        node("Conv", ["x", "a"], ["b"]),
        node("Relu", ["b"], ["c"]),
        node("Conv", ["c", "d", "bias"], ["e"]),
        node("Sigmoid", ["e"], ["score"]),
    ]
    weights = {"a": normal(16, 8, 3, 3) / 8, "d": np.abs(normal(1, 16, 1, 1)) / 8}
    photo = normal(1, 8, 16, 16, seed=5)
    photo[..., 4:8, 4:8] *= 12
    graph = Graph(nodes, {"x": photo}, weights | {"bias": np.float32([-4])})
    onnx.save(graph.model(), tmp_path / "model.onnx")
    np.savez(tmp_path / "data.npz", x=normal(32, 8, 16, 16))
    flags = ["-o", tmp_path / "model.rtm", "--calibration", tmp_path / "data.npz"]
    result = programs.attempt("convert", tmp_path / "model.onnx", *flags)
    assert "'score' passes 0.5 in few samples" in result.stderr

    expected = run_onnxruntime(graph.model(), graph.inputs)[0]
    actual = programs.run(tmp_path / "model.rtm", graph.inputs)[0]
    assert (expected > 0.7).sum() > 10
    assert np.abs(actual - expected).max() < 0.05
