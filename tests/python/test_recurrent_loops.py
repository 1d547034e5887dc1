"""Recurrent layers that are written as loops, against the runtimes of their formats."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from jax.nn import relu, sigmoid
from onnx_graphs import Graph, assert_close, node, normal
from test_control_flow import SEQUENCE, body
from tflite_graphs import Model, Node, Tensor

from benchmarks import programs

BATCH, INPUTS, WIDTH = 3, 5, 4


def weights(rows, gates, seed=0):
    return normal(rows, gates * WIDTH, seed=seed) / 2


def kinds(operators):
    return [op["type"] for op in operators]


def lstm(state, x):
    h, c = state
    sums = jnp.concatenate([x, h], -1) @ weights(x.shape[-1] + WIDTH, 4) + normal(4 * WIDTH)
    i, g, f, o = jnp.split(sums, 4, -1)
    c = sigmoid(f + 1) * c + sigmoid(i) * jnp.tanh(g)
    return sigmoid(o) * jnp.tanh(c), c


def gru(state, x):
    [h] = state
    xr, xz, xn = jnp.split(x @ weights(x.shape[-1], 3, 1) + normal(3 * WIDTH), 3, -1)
    hr, hz, hn = jnp.split(h @ weights(WIDTH, 3) + normal(3 * WIDTH, seed=1), 3, -1)
    n = jnp.tanh(xn + sigmoid(xr + hr) * hn + normal(WIDTH))
    return ((h - n) * sigmoid(xz + hz) + n,)


def first_gru(state, x):
    [h] = state

    def gate(v, seed):
        return x @ weights(INPUTS, 1, seed) + v @ weights(WIDTH, 1, seed) + normal(WIDTH, seed=seed)

    z = sigmoid(gate(h, 1))
    return ((1 - z) * h + z * jnp.tanh(gate(sigmoid(gate(h, 2)) * h, 3)),)


def plain(state, x):
    return (relu(state[0] @ weights(WIDTH, 1) + x @ weights(INPUTS, 1)),)


def stacked(state, x):
    lower = lstm(state[1:], x)
    return (*gru(state[:1], lower[0]), *lower)


def leaky(state, x):
    """It is almost a plain cell."""
    return (plain(state, x)[0] + state[0] / 2,)


@pytest.mark.parametrize(
    ("cell", "states", "layers", "ways"),
    [
        (lstm, 2, 1, "fixed"),
        (lstm, 2, 1, "masked reversed"),
        (gru, 1, 1, "reversed"),
        (gru, 1, 1, "masked fixed"),
        (first_gru, 1, 1, ""),
        (plain, 1, 1, "masked"),
        (stacked, 3, 2, ""),
        (leaky, 1, 0, "masked reversed"),
    ],
)
def test_a_scan_of_jax(cell, states, layers, ways, tmp_path):
    def step(state, x):
        fresh = cell(state, x)
        if "masked" not in ways:
            return fresh, fresh[0]
        counts = x[:, :1] > 0
        kept = tuple(jnp.where(counts, new, old) for new, old in zip(fresh, state, strict=True))
        return kept, jnp.where(counts, fresh[0], 0)

    @jax.jit
    def function(x):
        start = tuple(normal(BATCH, WIDTH, seed=i) for i in range(states))
        return jax.tree.leaves(lax.scan(step, start, x, reverse="reversed" in ways))

    fixed = "fixed" in ways
    shape = (6 if fixed else export.symbolic_shape("t")[0], BATCH, INPUTS)
    source = tmp_path / "model.mlir"
    source.write_text(export.export(function)(jax.ShapeDtypeStruct(shape, "float32")).mlir_module())
    flags = ("--quantize", "none", *(() if fixed else ("--dim", "t=1:9")))
    model = programs.convert(source, tmp_path / "model.rtm", *flags)
    facts = programs.inspect(model)
    found = kinds(facts["operators"])
    assert (found.count("Recurrent"), "Loop" in found) == (layers, layers == 0)
    x = normal(6, BATCH, INPUTS)
    # No step counts for this sequence.
    x[:, 1, 0] = -1
    assert_close(programs.run(model, {facts["inputs"][0]["name"]: x}), function(x))


def masked_loop(width):
    """As tf2onnx writes it: the loop carries a counter and the weights, and multiplies by masks."""
    steps = [
        node("Cast", ["t"], ["place"], to=7),
        node("Gather", ["x", "place"], ["row"]),
        node("Gather", ["mask", "place"], ["counts"]),
        node("MatMul", ["h", "carried_w"], ["mixed"]),
        node("Gemm", ["row", "u", "mixed"], ["sum"]),
        node("Tanh", ["sum"], ["fresh"]),
        node("Not", ["counts"], ["skips"]),
        *(node("Cast", [name], [f"{name}_f"], to=1) for name in ("counts", "skips")),
        node("Mul", ["counts_f", "fresh"], ["taken"]),
        *(node("Mul", [name, "skips_f"], [f"{name}_kept"]) for name in ("h", "out")),
        *(node("Add", ["taken", f"{name}_kept"], [f"{name}_next"]) for name in ("h", "out")),
        node("SequenceInsert", ["list", "out_next"], ["longer"]),
        node("Add", ["t", "one"], ["t_next"]),
        *(node("Cast", [name], [f"{name}_f"], to=1) for name in ("t_next", "count")),
        node("Less", ["t_next_f", "count_f"], ["more"]),
    ]
    carried = {"t": [], "h": None, "out": None, "carried_w": None, "list": SEQUENCE}
    step = body(steps, ["more", "t_next", "h_next", "out_next", "carried_w", "longer"], carried)
    step.input[2].type.tensor_type.elem_type = 7
    results = ["steps", "last", "last_out", "same_w", "outs"]
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "first"], ["count"]),
        node("Less", ["first", "count"], ["any"]),
        node("SequenceConstruct", ["other"], ["begun"]),
        node("Loop", ["", "any", "first", "start", "other", "w", "begun"], results, body=step),
        node("ConcatFromSequence", ["outs"], ["y"], axis=1, new_axis=1),
    ]
    constants = {"first": 0, "one": 1, "w": normal(width, width) / width**0.5 / 2}
    constants |= {"u": normal(width, width, seed=1) / width**0.5}
    constants |= {"start": normal(2, width) / 2, "other": normal(2, width, seed=1) / 2}
    axes = {"x": {0: "t"}, "mask": {0: "t"}}
    return Graph(nodes, masked_inputs(7, width), constants, [*results[:3], "y"], axes=axes)


def masked_inputs(steps, width):
    return {"x": normal(steps, 2, width), "mask": normal(steps, 2, 1) > 0}


def test_a_masked_loop_of_onnx():
    graph = masked_loop(WIDTH)
    graph.check("--dim", "t=0:9", also=[masked_inputs(steps, WIDTH) for steps in (0, 1, 9)])
    assert "Loop" not in kinds(graph.operators("--dim", "t=0:9"))


def test_a_loop_that_became_a_layer_is_int8(tmp_path):
    graph = masked_loop(64)
    flags = ("--quantize", "auto", "--dim", "t=1:9")
    graph.check(*flags, tolerance=0.05)
    assert programs.int8_share(graph.convert(tmp_path, *flags)) == 1


def whole(op, *inputs, **options):
    return Node(op, *inputs, out=Tensor(dtype=np.int32), **options)


def write_row(rows, row, index, way):
    """Ways in which TensorFlow's converter sets an item of a list."""

    def vector(first, rest):
        return whole("PACK", first, rest, rest, options="Pack", values_count=3)

    row = Node("EXPAND_DIMS", row, 0)
    if way == "update":
        return Node("DYNAMIC_UPDATE_SLICE", rows, row, vector(index, 0))
    before = Node("SLICE", rows, [0, 0, 0], vector(index, -1))
    rest = vector(whole("ADD", index, 1, options="Add"), 0)
    after = Node("SLICE", rows, rest, [-1, -1, -1])
    if way == "strided":
        after = Node(
            "STRIDED_SLICE", rows, rest, [0] * 3, [1] * 3, options="StridedSlice", end_mask=7
        )
    return Node("CONCATENATION", before, row, after, options="Concatenation")


@pytest.mark.parametrize("way", ["slices", "strided", "update"])
@pytest.mark.parametrize("function", ["TANH", "SIN"])
@pytest.mark.parametrize("flags", [(), ("--dim", "t0:0=1:9")], ids=["fixed", "varying"])
def test_a_while_of_tflite_that_writes_a_list(way, function, flags, tmp_path):
    def carried():
        counters = [Tensor(dtype=np.int32) for _ in range(2)]
        lists = [Tensor(shape=[6, 2, WIDTH]) for _ in range(2)]
        return [*counters, Tensor(shape=[2, WIDTH]), *lists]

    x = Tensor(normal(6, 2, WIDTH), fed=True, shape_signature=[-1 if flags else 6, 2, WIDTH])
    shape = whole("SHAPE", x, options="Shape", out_type=2)
    count = whole("GATHER", shape, 0, options="Gather")
    indices = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
    start = (0, count, normal(2, WIDTH), x, Node("FILL", shape, 0.0))
    loop = Node("WHILE", *start, options="While", **indices, out=carried())
    tested, stepped = carried(), carried()
    index, length, h, inputs, rows = stepped
    mixed = Node("FULLY_CONNECTED", h, weights(WIDTH, 1), None, options="FullyConnected")
    row = Node("GATHER", inputs, index, options="Gather")
    fresh = Node(function, Node("ADD", mixed, row, options="Add"))
    following = whole("ADD", index, 1, options="Add")
    operators = Model(
        ([x], [loop], [loop.outputs[2], loop.outputs[4]]),
        (tested, [], [Node("LESS", *tested[:2], out=Tensor(dtype=bool))]),
        (stepped, [], [following, length, fresh, inputs, write_row(rows, fresh, index, way)]),
    ).check(tmp_path, *flags)
    assert ("Recurrent" in kinds(operators)) == (function == "TANH")
    if flags:
        assert "Concat" not in kinds(operators)


@pytest.mark.parametrize("function", ["Tanh", "Softsign"])
def test_a_scan_of_onnx_whose_batch_varies_and_whose_length_may_be_zero(function):
    steps = [node("Gemm", ["h", "w", "row"], ["sum"]), node(function, ["sum"], ["next"])]
    steps.append(node("Neg", ["next"], ["each"]))
    step = body(steps, ["next", "each"], {"h": None, "row": None})
    del step.input[:2]
    nodes = [node("Scan", ["start", "x"], ["last", "all"], body=step, num_scan_inputs=1)]

    def inputs(length, batch):
        return {"start": normal(batch, WIDTH), "x": normal(length, batch, WIDTH)}

    axes = {"start": {0: "b"}, "x": {0: "t", 1: "b"}}
    graph = Graph(nodes, inputs(5, 2), {"w": weights(WIDTH, 1)}, axes=axes)
    flags = ("--dim", "t=0:6", "--dim", "b=1:3")
    graph.check(*flags, also=[inputs(1, 3), inputs(6, 1)])
    assert ("Recurrent" in kinds(graph.operators(*flags))) == (function == "Tanh")
    # ONNX Runtime refuses an empty axis.
    graph.inputs = inputs(0, 2)
    for given in (flags, ("--dim", "t=0", "--dim", "b=2")):
        assert_close(graph.run(*given), [graph.inputs["start"], graph.inputs["x"]])
