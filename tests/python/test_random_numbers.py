"""Random operators, against the distributions that they stand for."""

import math

import numpy as np
import onnx
import tflite_graphs as tflite
import torch
from checks import assert_same_bits_everywhere
from onnx_graphs import Graph, node, normal
from test_control_flow import body

from benchmarks import programs

COUNT = 20_000
ODDS = np.float32([[0.1, 0, 0.6, 0.3]])


def assert_follows(numbers, cdf):
    """The test of Kolmogorov and Smirnov, which one fair sample in 10⁵ fails."""
    numbers = np.sort(numbers, axis=None)
    seen = np.arange(1, numbers.size + 1) / numbers.size
    assert np.abs(np.vectorize(cdf)(numbers) - seen).max() < 2.5 / math.sqrt(numbers.size)


def assert_uniform(numbers, low=0, high=1):
    assert_follows(numbers, lambda x: (x - low) / (high - low))


def assert_normal(numbers, mean=0, deviation=1):
    assert_follows(numbers, lambda x: (1 + math.erf((x - mean) / deviation / math.sqrt(2))) / 2)


def assert_drawn(classes, odds):
    shares = np.bincount(classes.ravel().astype(int), minlength=np.size(odds)) / classes.size
    np.testing.assert_allclose(shares, np.ravel(odds), atol=2.5 / math.sqrt(classes.size))


def logits():
    return np.log(ODDS, where=ODDS > 0, out=np.full_like(ODDS, -np.inf))


def test_onnx(tmp_path):
    nodes = [
        node("RandomUniform", [], ["a"], shape=[COUNT], low=-1.0, high=3.0),
        node("RandomUniformLike", ["p"], ["b"]),
        node("RandomUniformLike", ["p"], ["c"]),
        node("RandomNormal", [], ["d"], shape=[COUNT], mean=2.0, scale=3.0, seed=1.0),
        node("RandomNormalLike", ["p"], ["e"]),
        node("Bernoulli", ["p"], ["f"], dtype=onnx.TensorProto.BOOL),
        node("Multinomial", ["logits"], ["g"], sample_size=COUNT),
        node("Dropout", ["p", "ratio", "yes"], ["h", "i"]),
    ]
    inputs = {"p": np.full(COUNT, 0.3, np.float32), "logits": logits()}
    graph = Graph(nodes, inputs, {"ratio": np.float32(0.25), "yes": True}, [*"abcdefghi"])
    model = graph.convert(tmp_path)
    a, b, c, d, e, f, g, h, i = programs.run(model, inputs)
    assert_uniform(a, -1, 3)
    assert_uniform(b)
    assert abs(np.corrcoef(b, c)[0, 1]) < 0.03
    assert_normal(d, 2, 3)
    assert_normal(e)
    assert (f.dtype, g.dtype) == (bool, np.int32)
    assert_drawn(f, [0.7, 0.3])
    assert_drawn(g, ODDS)
    assert_drawn(i, [0.25, 0.75])
    np.testing.assert_allclose(h, 0.4 * i, rtol=1e-6)
    assert_same_bits_everywhere(model, inputs)


def test_each_run_and_each_seed_has_its_own_numbers(tmp_path):
    model = Graph([node("RandomUniformLike", ["x"], ["y"])], {"x": normal(4)}).convert(tmp_path)

    def three_runs(*flags):
        return programs.run(model, {"x": normal(3, 4)}, "--stream", *flags)[0]

    assert np.array_equal(three_runs(), three_runs("--seed", "0"))
    assert np.unique([three_runs("--seed", str(seed)) for seed in (0, 1, 2**64 - 1)]).size == 36
    assert programs.attempt("rt", "run", model, "-o", tmp_path, "--seed", "-1").returncode == 2


def test_each_trip_of_nested_loops_has_its_own_numbers():
    def loop(nodes, result):
        goes_on = node("Identity", ["go"], [f"{result}_go"])
        inner = body([*nodes, goes_on], [f"{result}_go", nodes[-1].output[0]], {})
        return node("Loop", ["n", ""], [result], body=inner)

    draw = node("RandomUniform", [], ["numbers"], shape=[2])
    add = [node("ReduceSum", ["rows", "first"], ["sums"])]
    graph = Graph([loop([loop([draw], "rows"), *add], "y")], {"n": np.array(48)})
    graph.constants = {"first": np.array([0])}
    (sums,) = graph.run("--max-trips", "64")
    assert np.unique(sums).size == 96
    assert_normal(sums, 24, 2)


def test_noise_does_not_count_as_an_error_of_int8(tmp_path):
    nodes = [
        node("MatMul", ["x", "w"], ["h"]),
        node("RandomNormalLike", ["h"], ["noise"]),
        node("Add", ["h", "noise"], ["noisy"]),
        node("MatMul", ["noisy", "w"], ["y"]),
    ]
    graph = Graph(nodes, {"x": normal(32, 256)}, {"w": normal(256, 256) / 16})
    assert programs.int8_share(graph.convert(tmp_path, "--quantize", "auto")) == 1


def test_pytorch(tmp_path):
    class Model(torch.nn.Module):
        def forward(self, p, odds):
            return (
                torch.rand(COUNT),
                torch.empty_like(p).uniform_(2, 5),
                torch.randn_like(p),
                torch.normal(p, 2.0),
                torch.normal(1.0, p),
                torch.empty_like(p).exponential_(2),
                torch.randint(1, 5, (COUNT,)),
                torch.bernoulli(p),
                torch.multinomial(odds, COUNT, replacement=True),
                torch.multinomial(odds.expand(COUNT, 4), 3),
                torch.randperm(50),
            )

    inputs = {"p": np.full(COUNT, 0.3, np.float32), "odds": ODDS}
    program = torch.export.export(Model(), tuple(map(torch.tensor, inputs.values())))
    torch.export.save(program, tmp_path / "model.pt2")
    model = programs.convert(tmp_path / "model.pt2", tmp_path / "model.rtm")
    a, b, c, d, e, f, g, h, i, j, k = programs.run(model, inputs)
    assert_uniform(a)
    assert_uniform(b, 2, 5)
    assert_normal(c)
    assert_normal(d, 0.3, 2)
    assert_normal(e, 1, 0.3)
    assert_follows(f, lambda x: 1 - math.exp(-2 * x))
    assert_drawn(g, [0, 0.25, 0.25, 0.25, 0.25])
    assert_drawn(h, [0.7, 0.3])
    assert_drawn(i, ODDS)
    assert_drawn(j[:, 0], ODDS)
    assert (np.sort(j) == [0, 2, 3]).all()
    assert sorted(k) == list(range(50)) != list(k)


def test_tflite(tmp_path):
    seeds = {"options": "Random", "seed": 1, "seed2": 2}
    classes = tflite.Tensor(dtype=np.int64)
    nodes = [
        tflite.Node("RANDOM_UNIFORM", [COUNT], **seeds),
        tflite.Node("RANDOM_STANDARD_NORMAL", [COUNT], **seeds),
        tflite.Node("MULTINOMIAL", tflite.Tensor(logits(), fed=True), COUNT, out=classes, **seeds),
    ]
    source = tflite.Model(([], nodes, nodes))
    model = programs.convert(source.write(tmp_path), tmp_path / "model.rtm")
    a, b, c = programs.run(model, source.inputs)
    assert_uniform(a)
    assert_normal(b)
    assert_drawn(c, ODDS)


def test_stablehlo(tmp_path):
    operands, result = "(tensor<f32>, tensor<f32>, tensor<1xi64>)", f"tensor<{COUNT}xf32>"
    (tmp_path / "model.mlir").write_text(f"""module {{
      func.func @main(%a: tensor<f32>, %b: tensor<f32>) -> ({result}, {result}) {{
        %n = stablehlo.constant dense<{COUNT}> : tensor<1xi64>
        %0 = stablehlo.rng %a, %b, %n, distribution = UNIFORM : {operands} -> {result}
        %1 = "stablehlo.rng"(%a, %b, %n)
          <{{rng_distribution = #stablehlo<rng_distribution NORMAL>}}>
          : {operands} -> {result}
        return %0, %1 : {result}, {result}
      }}
    }}""")
    model = programs.convert(tmp_path / "model.mlir", tmp_path / "model.rtm")
    a, b = programs.run(model, {"arg0": np.float32(1), "arg1": np.float32(3)})
    assert_uniform(a, 1, 3)
    assert_normal(b, 1, 3)
