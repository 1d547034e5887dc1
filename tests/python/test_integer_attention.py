"""Which attention the converter takes to int8, and what an int8 KV cache gives."""

import checks
import numpy as np
import pytest
from onnx_graphs import Graph, node, normal, run_onnxruntime
from tiny_decoder import WIDTH, write_tiny_decoder

from benchmarks import programs

AUTO = ("--quantize", "auto")
INT8, FLOAT = "int8", "float32"


def precisions(operators):
    return [op["precision"] for op in operators if op["type"] == "Attention"]


def encoder(tokens=130, key_biases=(0, 0, 0)):
    """A bias of the keys changes no softmax, but a large one leaves int8 no steps for the rest."""
    nodes, constants = [], {}
    for i, bias in enumerate(key_biases):
        for seed, name in enumerate("qkv"):
            constants[f"w{name}{i}"] = normal(64, 64, seed=3 * i + seed) / 8
            nodes.append(node("MatMul", [f"x{i}", f"w{name}{i}"], [f"{name}{i}"]))
        constants[f"b{i}"] = bias * normal(64)
        heads = {"q_num_heads": 2, "kv_num_heads": 2}
        nodes += [
            node("Add", [f"k{i}", f"b{i}"], [f"biased{i}"]),
            node("Attention", [f"q{i}", f"biased{i}", f"v{i}"], [f"a{i}"], f"attend{i}", **heads),
            node("Add", [f"x{i}", f"a{i}"], [f"x{i + 1}"]),
        ]
    return Graph(nodes, {"x0": normal(1, tokens, 64)}, constants, opset=23)


@pytest.mark.parametrize("mode", ["auto", "dynamic"])
@pytest.mark.parametrize(("bias", "second"), [(0, INT8), (1000, FLOAT)])
def test_attention_is_int8_where_its_measured_error_allows(tmp_path, mode, bias, second):
    graph = encoder(key_biases=(0, bias, 0))
    np.savez(tmp_path / "data.npz", x0=normal(12, 130, 64))
    model = graph.convert(tmp_path, "--quantize", mode, "--calibration", tmp_path / "data.npz")
    assert precisions(programs.inspect(model)["operators"]) == [INT8, second, INT8]
    [expected] = run_onnxruntime(graph.model(), graph.inputs)
    [actual] = programs.run(model, graph.inputs)
    assert np.linalg.norm(actual - expected) < 0.04 * np.linalg.norm(expected)
    checks.assert_same_bits_everywhere(model, graph.inputs)


@pytest.mark.parametrize(
    ("tokens", "flags", "expected"),
    [
        (130, ("--quantize", "none"), [FLOAT] * 3),
        (130, (*AUTO, "--max-error", 0), [FLOAT] * 3),
        (130, (*AUTO, "--keep-float", "attend0"), [FLOAT, INT8, INT8]),
        (20, AUTO, [FLOAT] * 3),
    ],
)
def test_attention_stays_float_on_request_and_where_it_is_short(tmp_path, tokens, flags, expected):
    np.savez(tmp_path / "data.npz", x0=normal(4, tokens, 64))
    data = () if "none" in flags else ("--calibration", tmp_path / "data.npz")
    assert precisions(encoder(tokens).operators(*flags, *data)) == expected


def test_a_decoder_gets_a_cache_of_int8(tmp_path):
    write_tiny_decoder(tmp_path)
    arenas = []
    for context in (1024, 2048):
        model = tmp_path / f"{context}.rtm"
        # Its random weights make attention far sharper than a trained model's.
        summary = programs.call(
            "convert", tmp_path, "-o", model, "--context", context, "--max-error", 0.2
        )
        assert "attention and KV cache in int8: 1 of 1 layer" in summary
        arenas.append(programs.inspect(model)["arena_bytes"])
    # A key and a value, and three floats for each of four heads.
    assert arenas[1] - arenas[0] == 1024 * (2 * WIDTH + 4 * 12)

    ids = np.random.default_rng(0).integers(0, 256, 140)
    [whole] = programs.run(model, {"input_ids": ids[None]})
    [single] = programs.run(model, {"input_ids": ids[:, None, None]}, "--stream", "--threads", 2)
    assert whole.size == 140 * 256
    assert whole.tobytes() == single.tobytes()
