"""Branches and loops that the data steers, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_graphs import Graph, node, normal, run_onnxruntime

from benchmarks import programs

FLOAT, INT64, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL


def body(nodes, outputs, carried=None):
    """With the shapes of the floats that it carries, it is the body of a Loop."""
    inputs = [] if carried is None else [("i", INT64, []), ("go", BOOL, [])]
    inputs += [(name, FLOAT, shape) for name, shape in (carried or {}).items()]
    declared = [helper.make_tensor_value_info(*each) for each in inputs]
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
    steps = [
        node("Gather", ["x", "i"], ["row"]),
        node("MatMul", ["h", "w"], ["mixed"], "mix"),
        node("Add", ["mixed", "row"], ["sum"]),
        node("Tanh", ["sum"], ["next"]),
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


def test_a_layer_in_a_body_is_quantized_and_measured(tmp_path):
    graph = recurrence(7)
    flags = ("--quantize", "auto", "--dim", "rows=1:9")
    graph.check(*flags, tolerance=0.05)
    assert programs.int8_share(graph.convert(tmp_path, *flags)) == 1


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


def test_a_carried_value_that_grows_is_refused():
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
