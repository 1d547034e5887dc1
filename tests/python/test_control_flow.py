"""Branches and loops that the data steers, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_graphs import Graph, node, normal, run_onnxruntime

from benchmarks import programs

FLOAT, INT64, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL


def floats(shape=None):
    return helper.make_tensor_type_proto(FLOAT, shape)


SEQUENCE = helper.make_sequence_type_proto(floats())
OPTIONAL = helper.make_optional_type_proto(floats())


def body(nodes, outputs, carried=None):
    """With the shapes or types of what it carries, it is the body of a Loop."""
    inputs = [] if carried is None else [("i", INT64, []), ("go", BOOL, [])]
    declared = [helper.make_tensor_value_info(*each) for each in inputs]
    for name, kind in (carried or {}).items():
        given = isinstance(kind, onnx.TypeProto)
        declared.append(helper.make_value_info(name, kind if given else floats(kind)))
    return helper.make_graph(
        nodes, "body", declared, [onnx.ValueInfoProto(name=n) for n in outputs]
    )


def is_positive(x, truth):
    return [
        node("ReduceSum", [x], [f"{truth}_sum"], keepdims=0),
        node("Greater", [f"{truth}_sum", "zero"], [truth]),
    ]


def choice(if_true, if_false, x, **constants):
    """Each side is a list of nodes, whose last gives its result."""
    sides = {"then_branch": if_true, "else_branch": if_false}
    sides = {name: body(nodes, nodes[-1].output) for name, nodes in sides.items()}
    nodes = [*is_positive("x", "c"), node("If", ["c"], ["y"], **sides)]
    return Graph(nodes, {"x": x}, {"zero": np.float32(0)} | constants)


def test_only_the_side_that_is_chosen_runs():
    # The index fits only where the sum is not positive.
    lookup = [node("Cast", ["x"], ["at"], to=INT64), node("Gather", ["table", "at"], ["b"])]
    graph = choice([node("Sqrt", ["x"], ["a"])], lookup, np.float32([99, 4]), table=normal(5))
    graph.check(also=[{"x": np.float32([-3, 1])}])


def test_the_sides_may_differ_in_size_and_find_their_own():
    found = [
        node("Squeeze", ["x", "first"], ["row"]),
        node("Greater", ["row", "zero"], ["mask"]),
        node("Compress", ["x", "mask"], ["kept"]),
        node("Unsqueeze", ["kept", "first"], ["a"]),
    ]
    both = [node("Concat", ["x", "x"], ["b"], axis=0)]
    graph = choice(found, both, np.float32([[3, -1, 2]]), first=np.array([0]))
    graph.axes = {"x": {1: "n"}}
    graph.check("--dim", "n=1:6", also=[{"x": -graph.inputs["x"]}, {"x": np.float32([[1] * 6])}])


def test_a_count_in_a_branch_leaves_other_dimensions_as_they_are(tmp_path):
    scaled = [
        node("NonZero", ["x"], ["places"]),
        node("Size", ["places"], ["count"]),
        node("Cast", ["count"], ["factor"], to=FLOAT),
        node("Mul", ["x", "factor"], ["a"]),
    ]
    graph = choice(scaled, [node("Neg", ["x"], ["b"])], np.float32([[3, 0], [1, 2]]))
    graph.axes = {"x": {0: "n"}}
    graph.check("--dim", "n=1:6")
    [output] = programs.inspect(graph.convert(tmp_path, "--dim", "n=1:6"))["outputs"]
    assert output["dimensions"] == ["n", None]


def test_what_a_side_computes_is_computed_again_after_it():
    graph = choice([node("Exp", ["x"], ["a"])], [node("Neg", ["x"], ["b"])], -np.ones(3, "f"))
    graph.nodes += [node("Exp", ["x"], ["e"]), node("Add", ["y", "e"], ["z"])]
    graph.check(also=[{"x": np.ones(3, "f")}])


def countdown(x, limit=""):
    """Takes 1 from x while its sum is positive, and stacks the values on the way."""
    steps = [node("Sub", ["v", "one"], ["next"]), *is_positive("next", "more")]
    steps.append(node("Mul", ["v", "v"], ["square"]))
    step = body(steps, ["more", "next", "square"], {"v": [2]})
    loop = node("Loop", [limit, "c", "x"], ["last", "all"], body=step)
    constants = {"zero": np.float32(0), "one": np.float32(1)}
    return Graph([*is_positive("x", "c"), loop], {"x": np.float32(x)}, constants)


def test_the_data_ends_a_loop():
    countdown([5, 2]).check(also=[{"x": np.float32([1, 0])}, {"x": np.float32([900, 70])}])
    last, stacked = countdown([-1, 0]).run()
    assert (last.tolist(), stacked.shape) == ([-1, 0], (0, 2))


def test_a_count_that_is_an_input_ends_it_too():
    graph = countdown([9, 9], "count")
    graph.inputs["count"] = np.array(3)
    graph.check(also=[graph.inputs | {"count": np.array(50)}])


def test_the_trips_are_bounded_and_the_flag_is_named():
    graph = countdown([4, 4])
    graph.check("--max-trips", "4")
    with pytest.raises(RuntimeError, match=r"not ended after 3 trips.*--max-trips"):
        graph.run("--max-trips", "3")


def test_the_limit_on_work_counts_each_trip(tmp_path):
    model = countdown([0, 0]).convert(tmp_path, "--max-trips", "1000")
    work = programs.inspect(model)["work"]
    short, long = ({"x": np.float32([count, count])} for count in (10, 1000))
    programs.run(model, long, "--max-work", work)
    programs.run(model, short, "--max-work", work // 10)
    with pytest.raises(RuntimeError, match="steps of work"):
        programs.run(model, long, "--max-work", work // 10)


def recurrence(rows, width=32):
    """No cell of the Recurrent operator has this function, so it stays a loop."""
    steps = [
        node("Gather", ["x", "i"], ["row"]),
        node("MatMul", ["h", "w"], ["mixed"], "mix"),
        node("Add", ["mixed", "row"], ["sum"]),
        node("Softsign", ["sum"], ["next"]),
        node("Identity", ["next"], ["each"]),
    ]
    step = body(steps, ["go", "next", "each"], {"h": [width]})
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "first"], ["count"]),
        node("Loop", ["count", "", "start"], ["last", "all"], body=step),
    ]
    constants = {"first": 0, "start": normal(width), "w": normal(width, width) / 12}
    return Graph(nodes, {"x": normal(rows, width)}, constants, axes={"x": {0: "rows"}})


def test_a_loop_over_an_axis_that_varies_keeps_that_dimension(tmp_path):
    graph = recurrence(5)
    graph.check("--dim", "rows=1:9", also=[{"x": normal(9, 32)}, {"x": normal(1, 32)}])
    outputs = programs.inspect(graph.convert(tmp_path, "--dim", "rows=1:9"))["outputs"]
    assert outputs[1]["dimensions"] == ["rows", None]


def test_a_long_loop_is_not_unrolled_and_its_stack_grows_in_place(tmp_path):
    graph = recurrence(20_000, width=4)
    graph.axes = {}
    graph.check(tolerance=1e-4)
    facts = programs.inspect(graph.convert(tmp_path))
    assert len(facts["operators"]) < 30
    assert facts["arena_bytes"] < 2.1 * graph.inputs["x"].nbytes


@pytest.mark.parametrize("mode", ["auto", "static"])
def test_a_layer_in_a_body_is_quantized_and_measured(mode, tmp_path):
    graph = recurrence(7)
    flags = ["--quantize", mode, "--dim", "rows=1:9"]
    if mode == "static":
        np.savez(tmp_path / "data.npz", x=normal(16, 9, 32))
        flags += ["--calibration", tmp_path / "data.npz"]
    graph.check(*flags, tolerance=0.05)
    model = graph.convert(tmp_path, *flags)
    assert programs.int8_share(model) == 1
    assert "Loop" in [op["type"] for op in programs.inspect(model)["operators"]]


def test_the_error_of_a_layer_in_a_body_is_held_to_the_bound(tmp_path):
    # The first channel hides all others from 8 bits, and its weights are zeros.
    weights = normal(32, 32) / 6
    weights[0] = 0
    offset = np.float32([1e4] + [0] * 31)
    spoiled = [node("Add", ["x", "offset"], ["s"]), node("MatMul", ["s", "w"], ["a"], "layer")]
    other = [node("Neg", ["x"], ["b"])]
    graph = choice(spoiled, other, normal(4, 32), w=weights, offset=offset, zero=np.float32(-1e9))
    np.savez(tmp_path / "data.npz", x=normal(16, 4, 32))
    graph.check("--quantize", "auto", "--calibration", tmp_path / "data.npz", tolerance=0.05)


def test_a_layer_that_no_sample_reaches_stays_in_float():
    sides = ([node("MatMul", ["x", "w"], [name], name)] for name in ("rare", "usual"))
    graph = choice(*sides, normal(4, 32), w=normal(32, 32) / 6, zero=np.float32(1e9))
    operators = graph.operators("--quantize", "auto")
    layers = {op["name"]: op["precision"] for op in operators if op["multiply_adds"]}
    assert layers == {"rare": "float32", "usual": "int8"}


def test_a_branch_within_a_loop():
    sides = {
        "then_branch": body([node("Sub", ["v", "one"], ["a"])], ["a"]),
        "else_branch": body([node("Abs", ["v"], ["b"])], ["b"]),
    }
    steps = [*is_positive("v", "p"), node("If", ["p"], ["next"], **sides)]
    loop = node("Loop", ["count", "", "x"], ["y"], body=body(steps, ["go", "next"], {"v": [2]}))
    inputs = {"x": np.float32([2.25, -0.5]), "count": np.array(7)}
    Graph([loop], inputs, {"zero": np.float32(0), "one": np.float32(1)}).check()


def test_a_carried_value_that_grows_ever_faster_is_refused():
    step = body([node("Concat", ["v", "v"], ["next"], axis=0)], ["go", "next"], {"v": [None]})
    loop = node("Loop", ["count", "", "x"], ["y"], body=step)
    graph = Graph([loop], {"x": normal(2), "count": np.array(2)})
    assert run_onnxruntime(graph.model(), graph.inputs)[0].shape == (8,)
    assert "changes from float32[2] to float32[4]" in graph.refusal()


def test_a_file_has_the_lowest_format_that_it_needs(tmp_path):
    def version(graph):
        return int.from_bytes(graph.convert(tmp_path).read_bytes()[8:12], "little")

    fixed = recurrence(3)
    fixed.axes = {}
    assert (version(fixed), version(countdown([1, 1]))) == (1, 2)


def over_rows(steps, carried, after, *, before=(), **constants):
    """A loop whose steps read each `row` of x. `carried` has (first, next, type) for each name, and
    `after` finds the last as NAME_end."""
    step = body(
        [node("Gather", ["x", "i"], ["row"]), *steps],
        ["go", *(following for _, following, _ in carried.values())],
        {name: kind for name, (_, _, kind) in carried.items()},
    )
    firsts = [first for first, _, _ in carried.values()]
    nodes = [
        node("Shape", ["x"], ["shape"]),
        node("Gather", ["shape", "first"], ["count"]),
        node("SequenceEmpty", [], ["none"]),
        *before,
        node("Loop", ["count", "", *firsts], [f"{name}_end" for name in carried], body=step),
        *after,
    ]
    constants |= {"first": 0, "last": -1, "zero": np.float32(0), "start": normal(2, 3)}
    outputs = [each.output[0] for each in after if each.output[0].startswith("y")]
    return Graph(nodes, {"x": normal(5, 2, 3)}, constants, outputs, axes={"x": {0: "rows"}})


def check_lengths(graph, least=1):
    others = [{"x": normal(rows, 2, 3)} for rows in (least, 8)]
    graph.check("--dim", f"rows={least}:8", also=others)


def if_positive(if_true, if_false, result):
    sides = {"then_branch": if_true, "else_branch": if_false}
    sides = {name: body([side], side.output) for name, side in sides.items()}
    return [*is_positive("row", "p"), node("If", ["p"], [result], **sides)]


READS = [
    node("ConcatFromSequence", ["s_end"], ["y_stacked"], axis=-2, new_axis=1),
    node("ConcatFromSequence", ["s_end"], ["y_joined"], axis=1),
    node("SequenceLength", ["s_end"], ["y_length"]),
    node("SequenceAt", ["s_end", "last"], ["y_last"]),
]
ONE = [node("SequenceConstruct", ["start"], ["one"])]


def test_a_loop_appends_to_a_sequence(tmp_path):
    steps = [node("SequenceInsert", ["s", "row"], ["longer"])]
    graph = over_rows(steps, {"s": ("none", "longer", SEQUENCE)}, READS)
    check_lengths(graph)
    outputs = programs.inspect(graph.convert(tmp_path, "--dim", "rows=1:8"))["outputs"]
    assert outputs[0]["dimensions"] == [None, "rows", None]


def test_a_loop_reads_its_sequence_and_inserts_at_the_front():
    steps = [
        node("SequenceAt", ["s", "first"], ["newest"]),
        node("Add", ["newest", "row"], ["sum"]),
        node("SequenceInsert", ["s", "sum", "first"], ["longer"]),
    ]
    after = [*READS, node("SequenceErase", ["s_end"], ["fewer"])]
    after.append(node("SequenceLength", ["fewer"], ["y_fewer"]))
    check_lengths(over_rows(steps, {"s": ("one", "longer", SEQUENCE)}, after, before=ONE), 0)


def test_a_branch_in_a_loop_appends_to_a_sequence():
    appends = node("SequenceInsert", ["s", "row"], ["a"])
    steps = if_positive(node("Identity", ["s"], ["b"]), appends, "longer")
    check_lengths(over_rows(steps, {"s": ("one", "longer", SEQUENCE)}, READS, before=ONE), 0)


def test_an_axis_that_varies_is_split_into_a_sequence_and_mapped():
    mapped = helper.make_graph(
        [node("Mul", ["e", "start"], ["m"])],
        "each",
        [helper.make_value_info("e", floats())],
        [helper.make_value_info("m", floats())],
    )
    before = [
        node("SplitToSequence", ["x", "step"], ["parts"], keepdims=0),
        node("SequenceMap", ["parts"], ["scaled"], body=mapped),
    ]
    steps = [node("SequenceAt", ["scaled", "i"], ["part"]), node("Sub", ["part", "v"], ["next"])]
    after = [node("Identity", ["v_end"], ["y"])]
    check_lengths(over_rows(steps, {"v": ("start", "next", None)}, after, before=before, step=1))


def test_a_loop_fills_an_optional():
    def unwrapped(otherwise, result, optional):
        sides = {
            "then_branch": body([node("OptionalGetElement", [optional], ["got"])], ["got"]),
            "else_branch": body([node("Identity", [otherwise], ["other"])], ["other"]),
        }
        has = node("OptionalHasElement", [optional], [f"has_{optional}"])
        return [has, node("If", has.output, [result], **sides)]

    steps = [*unwrapped("row", "old", "o"), node("Add", ["old", "row"], ["sum"])]
    steps.append(node("Optional", ["sum"], ["filled"]))
    before = [node("Optional", [], ["empty"], type=floats([2, 3]))]
    carried = {"o": ("empty", "filled", OPTIONAL)}
    check_lengths(over_rows(steps, carried, unwrapped("start", "y", "o_end"), before=before), 0)


def test_a_carried_tensor_grows_and_is_read():
    steps = [
        node("ReduceMean", ["v", "axis"], ["mean"]),
        node("Add", ["mean", "row"], ["new"]),
        node("Concat", ["v", "new"], ["next"], axis=1),
    ]
    after = [node("Identity", ["v_end"], ["y"])]
    check_lengths(over_rows(steps, {"v": ("start", "next", None)}, after, axis=np.array([1])), 0)


def test_a_carried_tensor_shrinks_until_it_is_empty():
    steps = [
        node("ReduceMean", ["v"], ["mean"], keepdims=0),
        node("Greater", ["v", "mean"], ["above"]),
        node("Compress", ["v", "above"], ["next"]),
        node("Size", ["next"], ["left"]),
        node("Greater", ["left", "nought"], ["more"]),
    ]
    step = body(steps, ["more", "next", "mean"], {"v": [None]})
    loop = node("Loop", ["", "yes", "x"], ["rest", "means"], body=step)
    Graph([loop], {"x": normal(40)}, {"yes": True, "nought": 0}).check()


def test_a_body_slices_up_to_its_index():
    steps = [
        node("Add", ["i", "ones"], ["end"]),
        node("Slice", ["x", "zeros", "end"], ["seen"]),
        node("ReduceMax", ["seen", "zeros"], ["peak"], keepdims=0),
        node("Add", ["v", "peak"], ["next"]),
    ]
    ends = {"zeros": np.array([0]), "ones": np.array([1])}
    after = [node("Identity", ["v_end"], ["y"])]
    check_lengths(over_rows(steps, {"v": ("start", "next", None)}, after, **ends))


def test_a_long_sequence_takes_room_once(tmp_path):
    steps = [node("SequenceInsert", ["s", "row"], ["longer"])]
    after = [node("ConcatFromSequence", ["s_end"], ["y"], axis=0)]
    graph = over_rows(steps, {"s": ("none", "longer", SEQUENCE)}, after)
    graph.inputs["x"] = normal(20_000, 2, 3)
    model = graph.convert(tmp_path, "--dim", "rows=1:20000")
    [y] = programs.run(model, graph.inputs)
    np.testing.assert_array_equal(y, graph.inputs["x"].reshape(-1, 3))
    # The others are the input and the output.
    assert programs.inspect(model)["arena_bytes"] < 3.1 * y.nbytes


def test_a_sequence_of_several_shapes_is_refused():
    steps = [node("Transpose", ["row"], ["t"]), node("SequenceInsert", ["s", "t"], ["longer"])]
    graph = over_rows(steps, {"s": ("one", "longer", SEQUENCE)}, READS[2:], before=ONE)
    assert "must have one shape" in graph.refusal("--dim", "rows=1:8")
    graph.check("--dim", "rows=5")


def test_scan_along_an_axis_that_varies():
    steps = [node("Add", ["sum", "row"], ["next"]), node("Neg", ["next"], ["each"])]
    inputs = [helper.make_value_info(name, floats([2, 3])) for name in ("sum", "row")]
    outputs = [helper.make_value_info(name, floats([2, 3])) for name in ("next", "each")]
    ways = {"scan_input_axes": [1], "scan_input_directions": [1], "num_scan_inputs": 1}
    ways |= {"scan_output_axes": [-1], "scan_output_directions": [1]}
    step = helper.make_graph(steps, "step", inputs, outputs)
    nodes = [node("Scan", ["start", "x"], ["total", "y"], body=step, **ways)]
    graph = Graph(nodes, {"x": normal(2, 5, 3)}, {"start": normal(2, 3)}, axes={"x": {1: "n"}})
    graph.check("--dim", "n=1:6", also=[{"x": normal(2, 1, 3)}])


def test_loops_nest_as_deeply_as_the_runtime_allows():
    step = node("Sin", ["v0"], ["w0"])
    for level in range(16):
        inner = body([step], ["go", f"w{level}"], {f"v{level}": [2]})
        step = node("Loop", ["count", "", f"v{level + 1}"], [f"w{level + 1}"], body=inner)
    [y] = Graph([step], {"v16": normal(2), "count": np.array(1)}).run()
    np.testing.assert_allclose(y, np.sin(normal(2)), atol=1e-6)


def test_a_row_that_is_set_between_two_slices_is_written_in_place():
    steps = [
        node("Unsqueeze", ["i", "zeros"], ["place"]),
        node("Add", ["place", "ones"], ["rest"]),
        node("Slice", ["v", "zeros", "place"], ["before"]),
        node("Slice", ["v", "rest", "open"], ["after"]),
        node("Unsqueeze", ["row", "zeros"], ["new"]),
        node("Concat", ["before", "new", "after"], ["next"], axis=0),
    ]
    ends = {"zeros": np.array([0]), "ones": np.array([1]), "open": np.array([2**63 - 1])}
    before, after = [node("Neg", ["x"], ["old"])], [node("Identity", ["v_end"], ["y"])]
    graph = over_rows(steps, {"v": ("old", "next", None)}, after, before=before, **ends)
    check_lengths(graph)
    assert "Concat" not in [op["type"] for op in graph.operators("--dim", "rows=1:8")]


@pytest.mark.parametrize("function", ["Tanh", "Sin"])
def test_a_trip_reads_its_row_with_a_slice(function):
    graph = recurrence(5, width=4)
    steps = [
        node("Unsqueeze", ["i", "zeros"], ["place"]),
        node("Add", ["place", "ones"], ["end"]),
        node("Slice", ["x", "place", "end"], ["row"]),
        node("Gemm", ["h", "w", "row"], ["sum"]),
        node(function, ["sum"], ["next"]),
        node("Neg", ["next"], ["each"]),
    ]
    step = body(steps, ["go", "next", "each"], {"h": [1, 4]})
    graph.nodes[-1] = node("Loop", ["count", "", "start"], ["last", "all"], body=step)
    graph.constants |= {"zeros": np.array([0]), "ones": np.array([1]), "start": normal(1, 4)}
    graph.check("--dim", "rows=1:9", also=[{"x": normal(9, 4)}, {"x": normal(1, 4)}])
    kinds = [op["type"] for op in graph.operators("--dim", "rows=1:9")]
    assert ("Recurrent" in kinds) == (function == "Tanh")
