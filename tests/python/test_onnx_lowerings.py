"""What ONNX's node tests leave out: free dimensions, long signals, and operands that vary."""

import numpy as np
import pytest
from onnx import TensorProto, ValueInfoProto, helper
from onnx_graphs import Graph, node, normal, run_reference

from benchmarks import programs


def body(nodes, inputs, outputs):
    def declare(name):
        kind = {"round": TensorProto.INT64, "go": TensorProto.BOOL}.get(name)
        return helper.make_tensor_value_info(name, kind, []) if kind else ValueInfoProto(name=name)

    return helper.make_graph(nodes, "body", [*map(declare, inputs)], [*map(declare, outputs)])


def parts(z):
    return np.stack([z.real, z.imag], -1).astype(np.float32)


@pytest.mark.parametrize("length", [1, 15, 131, 400, 1024])
def test_dft_matches_numpy(length):
    def check(x, expected, **attributes):
        nodes = [node("DFT", ["x", "n"], ["y"], **attributes)]
        Graph(nodes, {"x": x}, {"n": length}).check(reference=lambda *_: [expected])

    x = normal(3, 500, 2)
    z = x[..., 0] + 1j * x[..., 1]
    check(x, parts(np.fft.fft(z, length)))
    check(x, parts(np.fft.ifft(z, length)), inverse=1)
    check(x[..., :1].copy(), parts(np.fft.rfft(z.real, length)), onesided=1)
    check(x, np.fft.irfft(z, length)[..., None], onesided=1, inverse=1)


@pytest.mark.parametrize(("length", "step"), [(400, 160), (16, 20)])
def test_stft_follows_the_signal_and_stays_in_float(length, step):
    nodes = [node("HannWindow", ["n"], ["w"]), node("STFT", ["x", "step", "w"], ["y"])]
    constants = {"n": length, "step": step}
    graph = Graph(nodes, {"x": normal(2, 1000, 1)}, constants, axes={"x": {1: "t"}})
    others = [{"x": normal(2, size, 1)} for size in (400, 1999)]
    graph.check("--dim", "t=400:2000", "--quantize", "dynamic", also=others, tolerance=1e-4)


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("outside", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align", [0, 1])
def test_grid_sample(mode, outside, align):
    attributes = {"mode": mode, "padding_mode": outside, "align_corners": align}
    inputs = {"x": normal(2, 3, 5, 7), "grid": normal(2, 4, 6, 2)}
    graph = Graph([node("GridSample", [*inputs], ["y"], **attributes)], inputs)
    graph.axes = {"x": {3: "w"}}
    graph.check("--dim", "w=2:9", also=[inputs | {"x": normal(2, 3, 5, 4)}])


@pytest.mark.parametrize("order", [0, 1])
def test_max_pool_gives_the_first_index_of_a_tie(order):
    window = {"kernel_shape": [3, 2], "strides": [2, 2], "dilations": [1, 2], "pads": [1, 1, 1, 0]}
    nodes = [node("MaxPool", ["x"], ["y", "i"], ceil_mode=1, storage_order=order, **window)]
    graph = Graph(nodes, {"x": normal(2, 3, 7, 8).round()}, axes={"x": {3: "w"}})
    graph.check("--dim", "w=4:12", also=[{"x": normal(2, 3, 7, 11).round()}])


@pytest.mark.parametrize("padding", [0, 1])
def test_average_pool_in_three_dimensions(padding):
    window = {"kernel_shape": [3, 2, 3], "strides": [2, 2, 3], "pads": [1, 0, 1, 1, 0, 1]}
    nodes = [node("AveragePool", ["x"], ["y"], ceil_mode=1, count_include_pad=padding, **window)]
    Graph(nodes, {"x": normal(2, 3, 6, 5, 8)}).check()


def test_convolution_in_three_dimensions():
    window = {"strides": [2, 1, 2], "dilations": [2, 1, 1], "pads": [1, 0, 1, 2, 1, 0]}
    nodes = [node("Conv", ["x", "w", "b"], ["y"], group=2, **window)]
    Graph(nodes, {"x": normal(2, 4, 7, 5, 6)}, {"w": normal(6, 2, 3, 2, 3), "b": normal(6)}).check()


def test_col2im_adds_overlaps():
    window = {"strides": [2, 3], "dilations": [2, 1], "pads": [1, 0, 2, 1]}
    nodes = [node("Col2Im", ["x", "image", "block"], ["y"], **window)]
    Graph(nodes, {"x": normal(2, 3 * 6, 4 * 3)}, {"image": [9, 8], "block": [3, 2]}).check()


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("centers", ["half_pixel", "output_half_pixel"])
def test_roi_align_with_boxes_that_leave_the_image(mode, centers):
    boxes = np.array([[1, 2, 9, 7], [-6, -5, 4, 30], [3, 3, 3.5, 3.2]], np.float32)
    inputs = {"x": normal(2, 3, 6, 8), "boxes": boxes, "images": np.array([1, 0, 1])}
    sizes = {"output_height": 3, "output_width": 2, "sampling_ratio": 2, "spatial_scale": 0.5}
    modes = {"mode": mode, "coordinate_transformation_mode": centers}
    Graph([node("RoiAlign", [*inputs], ["y"], **sizes, **modes)], inputs).check()


def test_deformable_convolution():
    inputs = {"x": normal(2, 4, 5, 6), "at": normal(2, 24, 3, 4), "mask": normal(2, 12, 3, 4)}
    window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 0], "kernel_shape": [3, 2]}
    names = ["x", "w", "at", "b", "mask"]
    nodes = [node("DeformConv", names, ["y"], group=2, offset_group=2, **window)]
    graph = Graph(nodes, inputs, {"w": normal(6, 2, 3, 2), "b": normal(6)})
    graph.check(reference=run_reference)


def test_a_loop_builds_a_sequence():
    steps = [
        node("SequenceAt", ["rows", "round"], ["row"]),
        node("Add", ["sum", "row"], ["next"]),
        node("SequenceInsert", ["list", "next"], ["longer"]),
        node("Less", ["round", "two"], ["more"]),
        node("Neg", ["next"], ["each"]),
    ]
    step = body(steps, ["round", "go", "sum", "list"], ["more", "next", "longer", "each"])
    nodes = [
        node("SplitToSequence", ["x"], ["rows"], keepdims=0),
        node("SequenceLength", ["rows"], ["count"]),
        node("SequenceEmpty", [], ["none"]),
        node("Loop", ["count", "yes", "start", "none"], ["total", "sums", "all"], body=step),
        node("ConcatFromSequence", ["sums"], ["y"], axis=-1, new_axis=1),
    ]
    constants = {"two": 2, "yes": True, "start": normal(4)}
    Graph(nodes, {"x": normal(5, 4)}, constants, ["total", "all", "y"]).check()


def test_scan_along_other_axes_and_backward():
    steps = [node("Add", ["sum", "row"], ["next"]), node("Neg", ["next"], ["each"])]
    ways = {"scan_input_axes": [1], "scan_input_directions": [1], "num_scan_inputs": 1}
    ways |= {"scan_output_axes": [-1], "scan_output_directions": [1]}
    step = body(steps, ["sum", "row"], ["next", "each"])
    nodes = [node("Scan", ["start", "x"], ["total", "y"], body=step, **ways)]
    Graph(nodes, {"x": normal(2, 5, 3)}, {"start": normal(2, 3)}).check()


@pytest.mark.parametrize(
    ("kind", "bits"), [(TensorProto.FLOAT16, 0x7E00), (TensorProto.DOUBLE, 0x7FF8 << 48)]
)
def test_a_nan_has_one_pattern_in_every_float_type(kind, bits, tmp_path):
    x = np.array([0xFFC00000, 0x7FC12345, 0xFF800001], np.uint32).view(np.float32)
    model = Graph([node("Cast", ["x"], ["y"], to=kind)], {"x": x}).model()
    model.graph.output[0].type.tensor_type.elem_type = kind
    source = tmp_path / "model.onnx"
    source.write_bytes(model.SerializeToString())
    [y] = programs.run(programs.convert(source, tmp_path / "model.rtm"), {"x": x})
    assert y.view(f"u{y.itemsize}").tolist() == [bits] * 3


def test_a_pool_keeps_one_window_of_an_input_that_is_a_little_short():
    nodes = [node("MaxPool", ["x"], ["y"], kernel_shape=[2, 2], strides=[2, 2])]
    Graph(nodes, {"x": normal(1, 2, 1, 5)}).check()


@pytest.mark.parametrize(("columns", "looks_up"), [([0, 1, 2, 3], True), ([0, 2, 1, 3], False)])
def test_a_product_of_one_hot_rows_is_a_lookup(columns, looks_up):
    nodes = [
        node("Equal", ["x", "columns"], ["hits"]),
        node("Cast", ["hits"], ["rows"], to=1),
        node("MatMul", ["rows", "w"], ["y"]),
    ]
    indices = np.array([[[2], [0], [-1]], [[3], [4], [-9]]])
    graph = Graph(nodes, {"x": indices}, {"columns": columns, "w": normal(4, 5)})
    graph.check()
    assert ("Linear" not in [op["type"] for op in graph.operators()]) == looks_up
