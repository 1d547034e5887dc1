"""Fused transformer operators and the domain com.microsoft, against ONNX Runtime."""

import checks
import numpy as np
import onnx
import pytest
from onnx_graphs import MICROSOFT, Graph, assert_close, node, normal, run_onnxruntime, run_reference

from benchmarks import models, programs

LENGTH = ("--dim", "t=1:8")
PAST = ("--dim", "p=0:8")
TABLES = {"cos": np.cos(normal(16, 4)), "sin": np.sin(normal(16, 4))}


def single(op, names, inputs, constants=None, outputs="y", axes=None, **attributes):
    """One node of com.microsoft. In the lists of names, a dash marks an absent one."""
    lists = ([name.strip("-") for name in text.split()] for text in (names, outputs))
    made = node(op, *lists, domain=MICROSOFT, **attributes)
    return Graph([made], inputs, constants or {}, axes=axes or {})


def int32(*values):
    return np.array(values, np.int32)


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"is_causal": 1, "scale": 0.3},
        {"left_window_size": 2, "right_window_size": 1},
        # In mode 0 the reference caps the scores too, against the specification.
        *({"softcap": 1.5, "qk_matmul_output_mode": mode} for mode in (1, 2, 3)),
    ],
)
def test_standard_attention(attributes):
    def inputs(t, p):
        mask = normal(t, t + p) > -0.5
        mask[1:2] = False
        new = {"q": normal(2, t, 32), "k": normal(2, t, 16), "v": normal(2, t, 12)}
        return new | {"mask": mask, "pk": normal(2, 2, p, 8), "pv": normal(2, 2, p, 6)}

    outputs = ["y", "key", "value", "scores"]
    made = node("Attention", [*inputs(1, 1)], outputs, q_num_heads=4, kv_num_heads=2, **attributes)
    axes = {name: {1: "t"} for name in "qkv"} | {"pk": {2: "p"}, "pv": {2: "p"}}
    graph = Graph([made], inputs(3, 4), opset=25, axes=axes | {"mask": {0: "t", 1: "s"}})
    also = [inputs(1, 5), inputs(4, 0)]
    graph.check(*LENGTH, *PAST, "--dim", "s=1:16", reference=run_reference, also=also)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize(
    ("shape", "positions", "attributes"),
    [
        ((2, 3, 24), [[4, 0, 2], [1, 2, 3]], {}),
        ((2, 2, 3, 8), [5], {}),
        ((2, 3, 24), [2], {"num_heads": 2, "rotary_embedding_dim": 8}),
    ],
)
def test_rotary_embedding(shape, positions, attributes, interleaved):
    inputs = {"x": normal(*shape), "at": np.array(positions)}
    axes = {"x": {len(shape) - 2: "t"}}
    attributes = attributes | {"interleaved": interleaved}
    if len(positions) > 1:
        axes["at"] = {1: "t"}
    single("RotaryEmbedding", "x at cos sin", inputs, TABLES, axes=axes, **attributes).check(
        *LENGTH
    )


@pytest.mark.parametrize(
    ("names", "attributes"),
    [
        ("q k v pk pv last total", {}),
        ("q k v pk pv last total", {"local_window_size": 2, "scale": 0.5}),
        ("q k v pk pv last total", {"softcap": 1.5, "smooth_softmax": 1}),
        ("q k v pk pv last total - - - - sinks", {}),
        ("qkv - - pk pv last total cos sin", {"do_rotary": 1}),
        ("q k v pk pv last total cos sin", {"do_rotary": 1, "rotary_interleaved": 1}),
    ],
)
def test_group_query_attention(names, attributes):
    def inputs(t, p):
        every = {"q": normal(1, t, 64), "k": normal(1, t, 32), "v": normal(1, t, 32, seed=1)}
        every |= {"pk": normal(1, 2, p, 16), "pv": normal(1, 2, p, 16, seed=1)}
        every |= {"qkv": normal(1, t, 128), "last": int32(t + p - 1), "total": int32(t + p)}
        return {name: x for name, x in every.items() if name in names.split()}

    constants = {"cos": np.cos(normal(16, 8)), "sin": np.sin(normal(16, 8)), "sinks": normal(4)}
    axes = {name: {1: "t"} for name in ("q", "k", "v", "qkv")} | {"pk": {2: "p"}, "pv": {2: "p"}}
    attributes = attributes | {"num_heads": 4, "kv_num_heads": 2}
    graph = single(
        "GroupQueryAttention", names, inputs(3, 4), constants, "y key value", axes, **attributes
    )
    graph.check(*LENGTH, *PAST, also=[inputs(5, 0), inputs(1, 7)])


@pytest.mark.parametrize("attributes", [{}, {"local_window_size": 3}])
def test_context_moves_the_cache_into_the_session(attributes, tmp_path):
    attributes = attributes | {"num_heads": 4, "kv_num_heads": 2, "do_rotary": 1}
    names = ["qkv", "", "", "pk", "pv", "last", "total", "cos", "sin"]
    nodes = [
        node("Gather", ["table", "input_ids"], ["qkv"]),
        node("GroupQueryAttention", names, ["y", "key", "value"], domain=MICROSOFT, **attributes),
    ]
    ids = np.arange(13)[None] % 7
    inputs = {"input_ids": ids, "last": int32(12), "total": int32(13)}
    inputs |= dict.fromkeys(["pk", "pv"], np.zeros((1, 2, 0, 16), np.float32))
    constants = {"cos": np.cos(normal(16, 8)), "sin": np.sin(normal(16, 8))}
    axes = {"input_ids": {1: "t"}, "pk": {2: "p"}, "pv": {2: "p"}}
    graph = Graph(nodes, inputs, constants | {"table": normal(7, 128)}, axes=axes)

    model = graph.convert(tmp_path, "--context", 16, "--dim", "t=1:5")
    expected = run_onnxruntime(graph.model(), inputs)[:1]
    assert_close(programs.run(model, {"input_ids": ids}), expected)
    with pytest.raises(RuntimeError, match="larger --context"):
        programs.run(model, {"input_ids": np.zeros((1, 17), np.int64)})

    # The chunks of an output [1, t, t] cannot be joined.
    nodes += [node("Transpose", ["y"], ["z"], perm=[0, 2, 1]), node("MatMul", ["y", "z"], ["s"])]
    graph.outputs = ["s", "key", "value"]
    model = graph.convert(tmp_path, "--context", 16, "--dim", "t=1:5")
    with pytest.raises(RuntimeError, match="rows change their shape"):
        programs.run(model, {"input_ids": ids})


def test_group_query_attention_writes_into_a_cache_that_is_not_full():
    past = normal(2, 1, 6, 8)
    past[0, :, 2:] = past[1, :, 4:] = 0
    inputs = {"qkv": normal(2, 1, 32), "pk": past, "pv": -past, "last": int32(2, 4)}
    names, heads = "qkv - - pk pv last total", {"num_heads": 2, "kv_num_heads": 1}
    single("GroupQueryAttention", names, inputs, {"total": int32(5)}, "y k v", **heads).check()


@pytest.mark.parametrize("axes", [{}, {"pk": {2: "p"}, "pv": {2: "p"}}])
def test_the_total_length_decides_whether_a_cache_grows(axes):
    def inputs(total):
        past = normal(1, 1, 6, 8)
        past[:, :, total - 1 :] = 0
        lengths = {"last": int32(total - 1), "total": int32(total)}
        return {"qkv": normal(1, 1, 32), "pk": past, "pv": -past} | lengths

    names, heads = "qkv - - pk pv last total", {"num_heads": 2, "kv_num_heads": 1}
    graph = single("GroupQueryAttention", names, inputs(4), {}, "y k v", axes, **heads)
    graph.check(*(PAST if axes else ()), also=[inputs(6), inputs(7)])


MASKS = [
    int32(5, 2),
    int32(5, 4, 1, 2),
    int32([1, 1, 0, 1, 1], [0, 1, 1, 1, 0]),
    (normal(2, 3, 5) > -1).astype(np.int32),
]


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_attention_with_projection(mask, unidirectional):
    inputs = {"x": normal(2, 3, 8), "mask": mask, "past": normal(2, 2, 2, 2, 4)}
    constants = {"w": normal(8, 24) / 3, "b": normal(24)}
    attributes = {"num_heads": 2, "unidirectional": unidirectional}
    single("Attention", "x w b mask past", inputs, constants, "y present", **attributes).check()


def test_attention_with_wider_values_and_a_bias():
    inputs = {"x": normal(2, 3, 8), "bias": normal(1, 2, 3, 3)}
    constants = {"w": normal(8, 28) / 3, "b": normal(28)}
    attributes = {"num_heads": 2, "qkv_hidden_sizes": [8, 8, 12]}
    single("Attention", "x w b - - bias", inputs, constants, **attributes).check()


@pytest.mark.parametrize("unidirectional", [0, 1])
def test_multi_head_attention(unidirectional):
    inputs = {name: normal(2, 3, 8, seed=seed) for seed, name in enumerate("qkv")}
    inputs |= {"mask": MASKS[2], "bias": normal(1, 2, 3, 5)}
    inputs |= {"pk": normal(2, 2, 2, 4), "pv": normal(2, 2, 2, 4, seed=1)}
    names, attributes = "q k v b mask bias pk pv", {"unidirectional": unidirectional}
    constants = {"b": normal(24)}
    single(
        "MultiHeadAttention", names, inputs, constants, "y a c", num_heads=2, **attributes
    ).check()


def test_cross_attention_to_cached_heads():
    inputs = {"q": normal(2, 3, 8), "k": normal(2, 2, 5, 4), "v": normal(2, 2, 5, 4, seed=1)}
    single("MultiHeadAttention", "q k v b", inputs, {"b": normal(24)}, num_heads=2).check()


@pytest.mark.parametrize(
    ("op", "names", "outputs"),
    [
        ("SkipLayerNormalization", "x skip gain shift bias", "y - - sum"),
        ("SkipSimplifiedLayerNormalization", "x skip gain bias", "y - - sum"),
        ("Gelu", "x", "y"),
        ("BiasGelu", "x bias", "y"),
        ("FastGelu", "x bias", "y"),
        ("QuickGelu", "x", "y"),
    ],
)
def test_norms_and_activations(op, names, outputs):
    constants = {name: normal(8, seed=i) for i, name in enumerate(["gain", "shift", "bias"])}
    single(op, names, {"x": normal(2, 3, 8)}, constants | {"skip": normal(3, 8)}, outputs).check()


def test_embed_layer_norm():
    inputs = {"ids": int32([3, 0, 8]), "kinds": int32([0, 1, 1]), "mask": int32([1, 1, 0])}
    constants = {"words": normal(9, 8), "places": normal(8, 8), "segments": normal(2, 8)}
    constants |= {"gain": normal(8), "shift": normal(8, seed=1)}
    names, axes = "ids kinds words places segments gain shift mask", {n: {1: "t"} for n in inputs}
    single("EmbedLayerNormalization", names, inputs, constants, "y n sum", axes).check(*LENGTH)


def test_quantized_embed_layer_norm():
    inputs = {"ids": int32([3, 0, 8]), "kinds": int32([0, 1, 1]), "mask": int32([1, 1, 0])}
    shapes = {"words": (9, 8), "places": (8, 8), "segments": (2, 8), "gain": (8,), "shift": (8,)}
    constants = {name: random_bytes(*shape) for name, shape in shapes.items()}
    scales = {f"scale{i}": np.float32(0.01 * (i + 1)) for i in range(5)}
    zeros = {f"zero{i}": np.uint8(100 + 10 * i) for i in range(5)}
    names = " ".join(["ids kinds", *constants, "mask", *scales, *zeros])
    single("QEmbedLayerNormalization", names, inputs, constants | scales | zeros, "y n").check()


@pytest.mark.parametrize(
    ("a", "b", "attributes"),
    [
        ((2, 5, 3), (4, 5), {"transA": 1, "transB": 1, "alpha": 0.25}),
        ((3, 2, 6, 5), (4, 2, 6, 5), {"transBatchA": 1, "transBatchB": 1, "transB": 1}),
    ],
)
def test_fused_matmul(a, b, attributes):
    single("FusedMatMul", "a b", {"a": normal(*a), "b": normal(*b)}, **attributes).check()


def test_fused_conv_and_gemm():
    inputs = {"x": normal(1, 2, 5, 5), "z": normal(1, 3, 3, 3)}
    constants = {"w": normal(3, 2, 3, 3), "b": normal(3)}
    clip = {"activation": "Clip", "activation_params": [-1.0, 2.0]}
    single("FusedConv", "x w b z", inputs, constants, **clip).check()
    leaky = {"activation": "LeakyRelu", "activation_alpha": 0.2, "transB": 1}
    constants["w"] = normal(3, 4)
    single("FusedGemm", "x w b", {"x": normal(2, 4)}, constants, **leaky).check()


@pytest.mark.parametrize(
    ("bits", "zeros", "level"),
    [
        (4, None, 0),
        (4, random_bytes(6, 2), 0),
        (4, normal(6, 3) + 8, 4),
        (2, random_bytes(6, 1), 0),
        (8, random_bytes(6, 3), 0),
        (4, None, 4),
        (4, random_bytes(6, 2), 4),
    ],
)
def test_matmul_nbits(bits, zeros, level):
    constants = {"w": random_bytes(6, 3, 4 * bits), "scales": normal(6, 3), "bias": normal(6)}
    constants |= {} if zeros is None else {"zeros": zeros}
    names = f"x w scales {'-' if zeros is None else 'zeros'} - bias"
    attributes = {"K": 80, "N": 6, "bits": bits, "block_size": 32, "accuracy_level": level}
    x = normal(2, 3, 80)
    x[0, 0, :32] = 0
    graph = single("MatMulNBits", names, {"x": x}, constants, axes={"x": {1: "t"}}, **attributes)
    graph.check(*LENGTH)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("names", ["table ids scales", "table ids scales zeros"])
def test_gather_block_quantized(bits, names):
    constants = {"table": random_bytes(7, 8 * bits), "scales": normal(7, 4)}
    constants["zeros"] = random_bytes(7, bits // 2)
    inputs = {"ids": np.array([[6, 0, -2]])}
    single("GatherBlockQuantized", names, inputs, constants, bits=bits, block_size=16).check()


def test_packed_zero_points_without_an_axis_are_refused():
    constants = {"table": random_bytes(7, 32), "scales": normal(7, 4), "zeros": np.uint8(3)}
    inputs = {"ids": np.array([0])}
    attributes = {"block_size": 16, "gather_axis": 1}
    graph = single(
        "GatherBlockQuantized", "table ids scales zeros", inputs, constants, **attributes
    )
    assert "axis -1" in graph.refusal()


def test_a_form_for_other_hardware_is_refused():
    constants = {"w": normal(8, 24), "b": normal(24)}
    graph = single(
        "Attention", "x w b", {"x": normal(1, 3, 8)}, constants, num_heads=2, do_rotary=1
    )
    assert "do_rotary" in graph.refusal()


@pytest.fixture(scope="module")
def optimized_minilm(tmp_path_factory):
    from onnxruntime.transformers.optimizer import optimize_model

    path = tmp_path_factory.mktemp("minilm") / "optimized.onnx"
    model = optimize_model(str(models.minilm()), "bert", 12, 384, opt_level=0)
    model.save_model_to_file(str(path))
    return path


def operators_of(path):
    return {each.op_type for each in onnx.load(path).graph.node}


def sentence():
    inputs = models.minilm_inputs(np.random.default_rng(0).integers(1000, 30000, 24).tolist())
    inputs["attention_mask"][:, 19:] = 0
    return inputs


def test_optimized_minilm(optimized_minilm, converted):
    assert {"Attention", "SkipLayerNormalization", "BiasGelu"} <= operators_of(optimized_minilm)
    model = converted(optimized_minilm, "--quantize", "none", *models.MINILM_FLAGS)
    checks.assert_matches_reference(model, optimized_minilm, [sentence()])


def test_optimized_and_quantized_minilm(optimized_minilm, converted):
    from onnxruntime.quantization import quantize_dynamic

    source = optimized_minilm.with_name("quantized.onnx")
    # With 7 bits, ONNX Runtime's own sums cannot saturate.
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(optimized_minilm, source, reduce_range=True, extra_options=options)
    assert "QAttention" in operators_of(source)
    model = converted(source, "--quantize", "none", *models.MINILM_FLAGS)
    assert checks.int8_share(model) >= 0.85

    # One rounding that falls the other way grows from layer to layer, so the yardstick is what
    # quantization itself costs.
    expected = run_onnxruntime(source, sentence())[0]
    cost = np.linalg.norm(expected - run_onnxruntime(optimized_minilm, sentence())[0])
    assert np.linalg.norm(programs.run(model, sentence())[0] - expected) < cost / 2
