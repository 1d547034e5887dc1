"""TFLite's suppression, SVDF and 3-D transposed convolution, and MediaPipe's custom operators."""

import struct

import numpy as np
import pytest
import torch
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers
from test_tflite import refusal
from test_tflite_operators import RELU, SAME, VALID, fed, normal, rng
from tflite_graphs import Model, Node, Tensor, litert_outputs

from benchmarks import programs


def run(model, folder, inputs=None):
    rtm = programs.convert(model.write(folder), folder / "model.rtm", "--quantize", "none")
    return programs.run(rtm, inputs or model.inputs)


def suppression(boxes, most, overlap, threshold, sigma, given):
    limits = [Tensor(n, dtype=np.float32, fed=given) for n in (overlap, threshold, sigma or 0)]
    scores = Tensor(rng.random(len(boxes), np.float32), fed=True)
    inputs = Tensor(boxes, dtype=np.float32, fed=True), scores, most
    indices, count = Tensor(dtype=np.int32), Tensor(dtype=np.int32)
    if sigma is None:
        return Node("NON_MAX_SUPPRESSION_V4", *inputs, *limits[:2], out=[indices, count])
    return Node("NON_MAX_SUPPRESSION_V5", *inputs, *limits, out=[indices, Tensor(), count])


@pytest.mark.parametrize("sigma", [None, 0, 0.3])
@pytest.mark.parametrize(
    ("most", "overlap", "threshold", "given"),
    [(8, 0.3, 0.2, False), (50, 0.6, 0.4, True), (5, 0.5, 2, False), (5, 0, 0, False)],
)
def test_suppression(sigma, most, overlap, threshold, given, tmp_path):
    node = suppression(rng.random((30, 4)), most, overlap, threshold, sigma, given)
    Model([node]).check(tmp_path)


@pytest.mark.parametrize("sigma", [None, 0.3])
def test_an_overlap_just_at_the_limit_suppresses(sigma, tmp_path):
    Model([suppression([[0, 0, 1, 1], [0, 0, 1, 2]], 2, 0.5, 0, sigma, False)]).check(tmp_path)


@pytest.mark.parametrize(("regular", "width"), [(False, 2), (False, 5), (True, 2)])
def test_several_classes_for_a_box(regular, width, tmp_path):
    settings = {
        **{"max_detections": 6, "max_classes_per_detection": width, "use_regular_nms": regular},
        **{"num_classes": 3, "nms_score_threshold": 0.1, "nms_iou_threshold": 0.3},
        **{f"{axis}_scale": 5.0 for axis in "yxhw"},
    }
    inputs = fed(1, 40, 4), fed(1, 40, 4), rng.uniform(0.2, 0.8, (40, 4)).astype(np.float32)
    custom, out = flexbuffers.Dumps(settings), [Tensor() for _ in range(4)]
    model = Model([Node("TFLite_Detection_PostProcess", *inputs, custom=custom, out=out)])
    *lists, count = run(model, tmp_path)
    *expected, expected_count = litert_outputs(
        model.write(tmp_path), [x[None] for x in model.inputs.values()]
    )
    assert count == expected_count[0] == 6
    # LiteRT leaves the other entries as it finds them.
    entries = np.arange(6 * width)
    written = entries < 6 if regular else entries % width < 3
    for ours, [theirs] in zip(lists, expected, strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours[:, written], theirs[:, written], atol=1e-5)
        assert not ours[:, ~written].any()


def svdf(x, features, over_time, bias, state, rank, out=None):
    options = {"options": "SVDF", "rank": rank, "fused_activation_function": RELU}
    return Model([Node("SVDF", x, features, over_time, bias, state, out=out, **options)])


def check_stream(model, frames, tolerance, folder):
    rtm = programs.convert(model.write(folder), folder / "model.rtm", "--quantize", "none")
    [ours] = programs.run(rtm, {"t0": frames}, "--stream")
    [theirs] = litert_outputs(model.write(folder), [frames])
    assert np.ptp(theirs.astype(float)) > 10 * tolerance
    np.testing.assert_allclose(ours.astype(float), theirs, rtol=0, atol=tolerance)


def bytes_of(*shape, scale):
    return Tensor(rng.integers(-127, 128, shape), dtype=np.int8, scale=scale)


@pytest.mark.parametrize(("rank", "memory", "hybrid"), [(1, 1, False), (2, 4, False), (2, 4, True)])
def test_svdf_keeps_its_memory(rank, memory, hybrid, tmp_path):
    weights = [bytes_of(6, n, scale=0.01) if hybrid else normal(6, n) for n in (5, memory)]
    state = Tensor(shape=(2, 6 * memory), is_variable=True)
    model = svdf(fed(2, 5), *weights, normal(6 // rank), state, rank)
    check_stream(model, normal(7, 2, 5), 0.1 if hybrid else 1e-5, tmp_path)


def test_svdf_on_integers(tmp_path):
    x = Tensor(np.zeros((1, 5)), dtype=np.int8, scale=0.02, zero=3, fed=True)
    over_time = Tensor(rng.integers(-999, 999, (6, 4)), dtype=np.int16, scale=1e-3)
    bias = Tensor(rng.integers(-(10**6), 10**6, 3), dtype=np.int32, scale=1e-7)
    # The state's range is too small for the loudest responses.
    state = Tensor(dtype=np.int16, scale=1e-4, shape=(1, 24), is_variable=True)
    out = Tensor(dtype=np.int8, scale=0.05, zero=-100)
    model = svdf(x, bytes_of(6, 5, scale=0.01), over_time, bias, state, 2, out)
    check_stream(model, rng.integers(-128, 128, (7, 1, 5)).astype(np.int8), 1, tmp_path)


@pytest.mark.parametrize(
    ("padding", "dilation", "result"),
    [(SAME, 1, [6, 3, 9]), (VALID, 1, [8, 4, 9]), (SAME, 2, [5, 3, 8])],
)
def test_conv_3d_transpose(padding, dilation, result, tmp_path):
    node = Node(
        "CONV_3D_TRANSPOSE",
        *([2, *result, 4], normal(3, 2, 3, 4, 5), fed(2, 3, 3, 3, 5), normal(4)),
        **{"options": "Conv3D", "padding": padding, "fused_activation_function": RELU},
        **{"stride_d": 2, "stride_h": 1, "stride_w": 3},
        **{"dilation_d_factor": dilation, "dilation_h_factor": dilation},
    )
    Model([node]).check(tmp_path)


@pytest.mark.parametrize("lengths", [[4, 8], [8, 4], [2, 16]])
def test_rfft2d(lengths, tmp_path):
    bins = Node("RFFT2D", fed(2, 5, 7), lengths, out=Tensor(dtype=np.complex64))
    Model([Node("IMAG", bins)]).check(tmp_path)


@pytest.mark.parametrize(
    ("same", "taps", "result"), [(1, 2, (6, 8)), (1, 3, (6, 7)), (0, 3, (7, 9))]
)
def test_transposed_convolution_with_bias(same, taps, result, tmp_path):
    node = Node(
        "Convolution2DTransposeBias",
        *(fed(1, 3, 4, 5), normal(2, taps, taps, 5), normal(2)),
        custom=struct.pack("3i", 2 - same, 2, 2),
        out=Tensor(shape=(1, *result, 2)),
    )
    model = Model([node])
    # Of LiteRT's kernels, only XNNPACK's have it.
    [[theirs]] = litert_outputs(
        model.write(tmp_path), [model.inputs["t0"][None]], OpResolverType.AUTO
    )
    np.testing.assert_allclose(run(model, tmp_path)[0], theirs, atol=1e-5)


def test_unpooling_undoes_pooling(tmp_path):
    x, options = fed(2, 4, 9, 3), struct.pack("10i", 1, 3, 2, 3, 2, *[0] * 5)
    pool = Node("MaxPoolingWithArgmax2D", x, custom=options, out=[Tensor(), Tensor()])
    model = Model([pool, Node("MaxUnpooling2D", *pool.outputs, custom=options)])
    planes = torch.from_numpy(x.elements).movedim(3, 1)
    pooled = torch.nn.functional.max_pool2d(planes, (2, 3), return_indices=True)
    expected = torch.nn.functional.max_unpool2d(*pooled, (2, 3)).movedim(1, 3)
    np.testing.assert_array_equal(run(model, tmp_path)[0], expected)


def test_a_crop_follows_its_landmarks(tmp_path):
    """They are the corners of a turned rectangle, in an image whose channels are x and y."""
    across, down = np.array([8, 6]), np.array([-3, 4])
    corners = np.array([2, 3]) + np.array([0 * down, across, across + down, down])
    landmarks = Tensor(np.pad(corners, [(0, 0), (0, 1)])[None], dtype=np.float32, fed=True)
    image = Tensor(np.stack(np.mgrid[:16, :20][::-1], -1)[None] + 0.5, dtype=np.float32, fed=True)
    size = {"output_height": 2, "output_width": 4}
    settings = {"left_rotation_idx": 0, "right_rotation_idx": 1, "subset_idxs": [0, 1, 2, 3]}
    settings |= {"scale_x": 1.0, "scale_y": 1.0, "target_rotation_radians": 0.0}
    matrix = Node("Landmarks2TransformMatrix", landmarks, custom=flexbuffers.Dumps(settings | size))
    crop = Node("TransformTensorBilinear", image, matrix, custom=flexbuffers.Dumps(size))
    own = np.float32([[[0, 0, 7], [4, 0, 7], [4, 2, 7], [0, 2, 7]]])
    back = Node("TransformLandmarks", own, matrix, custom=b"\0")
    model = Model(([], [crop, back], [crop, back]))
    assert "version 2" in refusal(model.write(tmp_path))
    for code in model.table.operatorCodes:
        code.version = 2

    pixels, points = run(model, tmp_path)
    np.testing.assert_allclose(points[0], np.c_[corners, [7] * 4], atol=1e-5)
    rows, columns = np.mgrid[:2, :4][..., None] + 0.5
    centers = corners[0] + columns / 4 * across + rows / 2 * down
    inside = (centers >= 0.5).all(-1, keepdims=True)
    np.testing.assert_allclose(pixels[0], centers * inside, atol=1e-4)
