"""Where the search for precision ends, and what it says of that. Errors are checked on fresh
samples."""

import re

import numpy as np
import onnx
import pytest
from onnx_graphs import Graph, node, normal, run_onnxruntime
from test_report import Parser, table

from benchmarks import programs

WIDTH = 128


def residual_network(depth):
    """Layers that each add to a stream, over a number of rows that may vary."""
    nodes = [node("Concat", ["x", "x"], ["s0"], axis=0)]
    weights = {}
    for i in range(depth):
        weights[f"w{i}"] = normal(WIDTH, WIDTH, seed=i) / 16
        nodes += [
            node("MatMul", [f"s{i}", f"w{i}"], [f"h{i}"], name=f"layer{i}"),
            node("Tanh", [f"h{i}"], [f"t{i}"]),
            node("Add", [f"s{i}", f"t{i}"], [f"s{i + 1}"]),
        ]
    return Graph(nodes, {"x": normal(64, WIDTH, seed=99)}, weights, axes={"x": {0: "rows"}})


def convert(graph, folder, *flags):
    """The summary, and the report's table of layers."""
    onnx.save(graph.model(), folder / "model.onnx")
    (folder / "data").mkdir(exist_ok=True)
    for i in range(32):
        np.savez(folder / f"data/{i:02}.npz", x=normal(60 + i % 3, WIDTH, seed=100 + i))
    flags += ("--dim", "rows=1:64", "--calibration", folder / "data")
    flags += ("-o", folder / "model.rtm", "--report", folder / "model.html")
    summary = programs.call("convert", folder / "model.onnx", *flags)
    parser = Parser()
    parser.feed((folder / "model.html").read_text(encoding="utf-8"))
    return summary, table(parser.tree.close(), "layers")


def true_error(graph, folder):
    [expected] = run_onnxruntime(graph.model(), graph.inputs)
    [actual] = programs.run(folder / "model.rtm", graph.inputs)
    return np.sqrt(np.mean((actual - expected) ** 2)) / expected.std()


@pytest.mark.parametrize("bound", [0.02, 0.012, 0.006])
def test_the_search_ends_near_the_bound(tmp_path, bound):
    graph = residual_network(16)
    summary, _ = convert(graph, tmp_path, "--max-error", bound)
    assert "given more precision" in summary
    assert 0.8 * bound < true_error(graph, tmp_path) < bound


def test_a_sensitivity_is_the_error_of_that_layer_alone(tmp_path):
    """Trials start from kept activations, here of a size that follows from the input's."""
    graph = residual_network(6)
    flags = ["--quantize", "dynamic"]
    _, layers = convert(graph, tmp_path, *flags)
    for index in (0, 3, 5):
        convert(graph, tmp_path, *flags, "--keep-float", f"layer[!{index}]")
        expected = (true_error(graph, tmp_path) / 0.04) ** 2
        assert float(layers[index]["Sensitivity"]) == pytest.approx(expected, rel=0.25)


def test_scores_within_the_bound_still_get_the_precision_that_is_cheap(tmp_path):
    """One narrow layer beside wide ones causes most of the error."""
    graph = residual_network(8)
    graph.constants = {name: weights / 8 for name, weights in graph.constants.items()}
    graph.constants["narrow"] = 1.5 * normal(WIDTH, 16, seed=50)
    graph.nodes.append(node("MatMul", ["s8", "narrow"], ["logits"], name="narrow"))
    convert(graph, tmp_path, "--quantize", "dynamic", "--max-error", "0.04")
    within_the_bound = true_error(graph, tmp_path)
    summary, _ = convert(graph, tmp_path)
    assert "given more precision, 1 of 9 layers:\n    narrow: " in summary
    assert true_error(graph, tmp_path) < 0.8 * within_the_bound


def test_the_agreement_on_few_samples_says_how_low_it_may_be(tmp_path):
    weights = {"w": 20 * np.eye(WIDTH, 10, dtype=np.float32) + normal(WIDTH, 10) / 50}
    x = np.eye(WIDTH, dtype=np.float32)[np.arange(32) % 10] + normal(32, WIDTH) / 50
    graph = Graph([node("MatMul", ["x", "w"], ["logits"])], {"x": x[:1]}, weights)
    onnx.save(graph.model(), tmp_path / "model.onnx")
    np.savez(tmp_path / "data.npz", x=x)
    flags = ["-o", tmp_path / "model.rtm", "--calibration", tmp_path / "data.npz"]
    summary = programs.call("convert", tmp_path / "model.onnx", *flags)
    assert "on 8 held-out samples" in summary
    # Wilson's one-sided bound at 95% for 8 of 8 is 8 / (8 + 1.645²).
    assert re.search(r"agreement 100.0%, .*; new samples may give \S+ and 74%\n", summary)


def test_the_report_gives_each_layer_s_time_and_what_its_precision_added(tmp_path):
    def microseconds(layer):
        return [float(each) for each in re.findall(r"(\S+) µs", layer["Estimated time"])]

    graph = residual_network(3)
    _, first = convert(graph, tmp_path, "--max-error", "1")
    _, raised = convert(graph, tmp_path, "--max-error", "0")
    for before, after in zip(first, raised, strict=True):
        [time] = microseconds(before)
        now, added = microseconds(after)
        assert "more for its precision" in after["Estimated time"]
        assert now == pytest.approx(time + added, rel=0.01)


@pytest.mark.parametrize("harmed", ["finds", "background"])
def test_a_box_counts_as_far_as_its_row_finds_something(tmp_path, harmed):
    """A large input that no weight reads spoils the scale of some rows, and so their boxes."""

    def samples(count, seed):
        x = normal(count, 20, WIDTH, seed=seed)
        x[:, slice(0, 2) if harmed == "finds" else slice(2, 20), 0] = 300
        logits = normal(count, 20, 3, seed=seed) / 4
        logits[:, :2, 0] += 8
        logits[:, 2:, 2] += 8
        return {"x": x, "z": logits}

    weights = {"w": normal(WIDTH, 4), "mixing": np.eye(3, dtype=np.float32) + normal(3, 3) / 20}
    weights["w"][0] = 0
    nodes = [node("MatMul", ["x", "w"], ["boxes"]), node("MatMul", ["z", "mixing"], ["logits"])]
    graph = Graph(nodes, samples(1, seed=9), weights, outputs=["boxes", "logits"])
    onnx.save(graph.model(), tmp_path / "model.onnx")
    np.savez(tmp_path / "data.npz", **samples(32, seed=1))
    flags = ["-o", tmp_path / "model.rtm", "--calibration", tmp_path / "data.npz"]
    result = programs.attempt("convert", tmp_path / "model.onnx", *flags, "--quantize", "dynamic")
    assert result.returncode == 0
    assert ("output 'boxes' has an error above the bound" in result.stderr) == (harmed == "finds")


def test_where_fixed_ranges_hurt_every_layer_all_get_dynamic_scales(tmp_path):
    """The inputs differ in loudness a hundredfold, and the output does not show it."""
    nodes, weights = [], {}
    for i in range(6):
        weights[f"w{i}"] = normal(64, 64, 3, 3, seed=i) / 17
        nodes += [
            node("Conv", [f"x{i}", f"w{i}"], [f"h{i}"], pads=[1] * 4),
            node("Relu", [f"h{i}"], [f"x{i + 1}"]),
        ]
    nodes.append(node("LpNormalization", ["x6"], ["y"], axis=1))
    graph = Graph(nodes, {"x0": normal(1, 64, 8, 8, seed=9) / 100}, weights)
    onnx.save(graph.model(), tmp_path / "model.onnx")
    loudness = np.float32([1, 0.01, 0.01] * 11).reshape(-1, 1, 1, 1)
    np.savez(tmp_path / "data.npz", x0=loudness * normal(33, 64, 8, 8))
    flags = ["--max-error", "0.15", "--calibration", tmp_path / "data.npz"]
    model = programs.convert(tmp_path / "model.onnx", tmp_path / "model.rtm", *flags)
    operators = programs.inspect(model)["operators"]
    assert [op["precision"] for op in operators if op["type"] == "Conv"] == ["int8"] * 6
    assert sum(op["type"] == "DynamicQuantize" for op in operators) == 6
    assert true_error(graph, tmp_path) < 0.15


def ctc_logits(count, seed):
    """Letters that each take a frame, and then fade into the blank over the next."""
    letters = np.random.default_rng(seed).integers(1, 16, (count, 20))
    logits = np.full((count, 20, 4, 16), -20, np.float32)
    logits[:, :, 1:, 0] = 0
    np.put_along_axis(logits[:, :, :2], letters[..., None, None], 0, axis=-1)
    return logits.reshape(count, 80, 16)


@pytest.mark.parametrize(
    ("harm", "flags", "misses"),
    [
        ("timing", [], False),
        ("timing", ["--output-kind", "logits=scores"], True),
        ("all", [], True),
    ],
)
def test_a_ctc_model_is_judged_by_its_transcripts(tmp_path, harm, flags, misses):
    """A large input that no weight reads spoils the scale of some frames. Those in which a letter
    fades give the same transcript whichever of their two classes wins."""
    x = np.concatenate([ctc_logits(16, seed=1), np.zeros((16, 80, 16), np.float32)], axis=-1)
    x[:, 1::4, :16] += normal(16, 20, 16)
    x[:, 1::4, -1] = 1200
    if harm == "all":
        x[..., -1] = 30_000
    nodes = [node("MatMul", ["x", "w"], ["logits"])]
    weights = np.eye(32, 16, dtype=np.float32)
    weights[:16] += normal(16, 16) / 1000
    graph = Graph(nodes, {"x": x[:1]}, {"w": weights}, outputs=["logits"])
    onnx.save(graph.model(), tmp_path / "model.onnx")
    np.savez(tmp_path / "data.npz", x=x)
    flags = [*flags, "-o", tmp_path / "model.rtm", "--calibration", tmp_path / "data.npz"]
    result = programs.attempt("convert", tmp_path / "model.onnx", *flags, "--quantize", "dynamic")
    assert result.returncode == 0
    assert ("has an error above the bound" in result.stderr) == misses
    assert ("CTC transcripts" in result.stdout) == ("--output-kind" not in flags)
