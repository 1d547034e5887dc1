"""Resize, Upsample and ConvTranspose against ONNX Runtime."""

import numpy as np
import pytest
from onnx_graphs import Graph, node, normal, run_reference

IMAGE = normal(1, 3, 7, 10)
FREE = {"x": {2: "h", 3: "w"}}
BOUNDS = ("--dim", "h=2:12", "--dim", "w=2:12")
COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]


def resize(x=IMAGE, *, roi=None, scales=None, sizes=None, opset=19, **attributes):
    given = {"roi": (roi, np.float32), "scales": (scales, np.float32), "sizes": (sizes, np.int64)}
    constants = {name: np.array(v, kind) for name, (v, kind) in given.items() if v is not None}
    names = [name if name in constants else "" for name in given]
    resizing = node("Resize", ["x", *names], ["y"], **attributes)
    return Graph([resizing], {"x": x}, constants, opset=opset)


@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_coordinates(mode, coordinates):
    how = {"mode": mode, "coordinate_transformation_mode": coordinates}
    resize(scales=[1, 1, 1.7, 0.65], **how).check()
    resize(sizes=[1, 3, 1, 23], **how).check(reference=run_reference)


@pytest.mark.parametrize("rounding", ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])
def test_nearest_bytes(rounding):
    x = np.arange(60, dtype=np.uint8).reshape(1, 2, 5, 6)
    how = {"nearest_mode": rounding, "coordinate_transformation_mode": "asymmetric"}
    resize(x, scales=[1, 1, 2, 4], **how).check()


@pytest.mark.parametrize("exclude", [0, 1])
@pytest.mark.parametrize("antialias", [0, 1])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_filters(mode, antialias, exclude):
    how = {"antialias": antialias, "exclude_outside": exclude, "cubic_coeff_a": -0.5}
    resize(sizes=[1, 3, 11, 3], mode=mode, **how).check(reference=run_reference)


@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_axes_and_aspect_ratio_at_any_size(policy):
    how = {"mode": "linear", "antialias": 1, "keep_aspect_ratio_policy": policy}
    graph = resize(sizes=[4, 5], axes=[3, 2], **how)
    graph.check(reference=run_reference)
    graph.axes = FREE
    graph.check(*BOUNDS, also=[{"x": normal(1, 3, 12, 3)}], reference=run_reference)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_scales_at_any_size(mode):
    graph = resize(scales=[1, 1, 2, 0.7], mode=mode)
    graph.axes = FREE
    graph.check(*BOUNDS, also=[{"x": normal(1, 3, 2, 12)}])


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_crop(mode):
    how = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    roi = [0, 0, 0.1, -0.2, 1, 1, 0.8, 1.3]
    resize(roi=roi, sizes=[1, 3, 4, 8], mode=mode, **how).check()


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_early_opsets(mode):
    listed = node("Upsample", ["x"], ["y"], mode=mode, scales=[1.0, 1.0, 2.0, 1.5])
    Graph([listed], {"x": IMAGE}, opset=7).check()
    for name, opset, scale in (("Upsample", 9, 3), ("Resize", 10, 0.6)):
        scales = {"s": np.float32([1, 1, 2, scale])}
        resizing = node(name, ["x", "s"], ["y"], mode=mode)
        Graph([resizing], {"x": IMAGE}, scales, opset=opset).check()


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_channels_stay_last_between_convolutions(mode):
    nodes = [
        node("Conv", ["x", "w"], ["a"]),
        node("Resize", ["a", "", "s"], ["b"], mode=mode),
        node("Conv", ["b", "v"], ["y"]),
    ]
    constants = {"w": normal(20, 3, 1, 1), "v": normal(2, 20, 3, 3), "s": np.float32([1, 1, 2, 2])}
    graph = Graph(nodes, {"x": IMAGE}, constants)
    graph.check()
    assert [op["type"] for op in graph.operators()].count("Transpose") == 2


def test_bad_resizes_are_refused():
    assert "above 0" in resize(scales=[1, 1, 0, 2]).refusal()
    assert "needs 4" in resize(scales=[2, 2]).refusal()
    assert "exactly one" in resize().refusal()


def transposed(size, taps, **attributes):
    groups = attributes.get("group", 1)
    filters = attributes.pop("filters", 3)
    constants = {"w": normal(4, filters, *taps), "b": normal(filters * groups)}
    convolution = node("ConvTranspose", ["x", "w", "b"], ["y"], **attributes)
    return Graph([convolution], {"x": normal(2, 4, *size)}, constants)


@pytest.mark.parametrize(
    ("size", "taps", "attributes"),
    [
        ([5], [3], {}),
        ([5], [16], {"strides": [8], "pads": [4, 4]}),
        ([1], [1], {"strides": [3], "output_padding": [2]}),
        ([6], [2], {"strides": [2], "pads": [5, 3]}),
        ([4, 5], [2, 2], {"strides": [2, 2]}),
        ([4, 5], [3, 4], {"strides": [2, 3], "pads": [1, 0, 1, 2], "output_padding": [1, 1]}),
        ([4, 5], [3, 3], {"strides": [1, 2], "dilations": [2, 3], "group": 2}),
        ([4, 5], [4, 4], {"strides": [2, 2], "group": 4, "filters": 1}),
        ([4, 5], [3, 3], {"strides": [3, 2], "output_shape": [13, 10]}),
        ([4, 5], [3, 4], {"strides": [2, 2], "auto_pad": "SAME_UPPER"}),
        ([4, 5], [3, 4], {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
        ([2, 3, 4], [3, 2, 3], {"strides": [2, 3, 2], "pads": [1, 0, 0, 0, 1, 1], "group": 2}),
    ],
)
def test_transposed_convolution(size, taps, attributes):
    transposed(size, taps, **attributes).check()


def test_transposed_convolution_at_any_size_and_in_int8():
    graph = transposed([4, 5], [4, 4], strides=[2, 2], pads=[1, 1, 1, 1])
    graph.axes = FREE
    graph.check(*BOUNDS, also=[{"x": normal(2, 4, 12, 2)}])
    flags = (*BOUNDS, "--quantize", "dynamic")
    graph.check(*flags, tolerance=0.05)
    assert [op["precision"] for op in graph.operators(*flags) if op["multiply_adds"]] == ["int8"]
