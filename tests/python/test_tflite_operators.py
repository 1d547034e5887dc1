"""Each TFLite operator on a small generated file, beside LiteRT."""

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import TensorType
from flatbuffers import flexbuffers
from tflite_graphs import Model, Node, Tensor

from benchmarks import programs

RELU, RELU6, TANH = 1, 3, 4
SAME, VALID = 0, 1
rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def fed(*shape, **fields):
    return Tensor(normal(*shape), fed=True, **fields)


def positive(*shape):
    return Tensor(np.abs(normal(*shape)) + 0.1, fed=True)


def whole(values):
    return Tensor(values, dtype=np.int32, fed=True)


def flags(*shape):
    return Tensor(normal(*shape) > 0, fed=True)


def out(dtype, count=1):
    return [Tensor(dtype=dtype) for _ in range(count)]


def integers(dtype, *shape, zero=0, scale=0.02, **fields):
    limits = np.iinfo(dtype)
    values = rng.integers(limits.min + 1, limits.max, shape, dtype)
    return Tensor(values, scale=scale, zero=zero, **fields)


def window(kind, padding=SAME, **fields):
    return {"options": kind, "padding": padding, "stride_h": 2, "stride_w": 1} | fields


def pool(op, x, **fields):
    return Node(op, x, **window("Pool2D", filter_height=3, filter_width=2), **fields)


def strided(start, end, step, **masks):
    return Node("STRIDED_SLICE", fed(4, 5, 6), start, end, step, options="StridedSlice", **masks)


def resize(op, kind, **fields):
    return Node(op, fed(1, 5, 6, 3), [9, 4], options=kind, **fields)


def spectrum(op):
    bins = Node("RFFT2D", fed(3, 1, 12), [1, 16], out=out(np.complex64))
    return Node(op, Node("RESHAPE", bins, [3, 9], out=out(np.complex64)))


OF_ONE = """ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOGISTIC LOG_SOFTMAX NEG RELU RELU6
    RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE""".split()  # noqa: SIM905
OF_TWO = ["FLOOR_DIV", "FLOOR_MOD", "MAXIMUM", "MINIMUM", "PRELU", "SQUARED_DIFFERENCE"]
COMPARISONS = ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
REDUCTIONS = ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]
DILATED = {"stride_h": 1, "dilation_h_factor": 2, "fused_activation_function": RELU6}
BLOCKS = [2, 3], [[1, 0], [2, 1]]

FLOAT = [
    *(Node(op, Tensor(4 * normal(3, 7), fed=True)) for op in OF_ONE),
    *(Node(op, positive(3, 7)) for op in ("LOG", "SQRT", "RSQRT")),
    *(Node(op, fed(2, 3, 7), fed(3, 1)) for op in OF_TWO),
    *(Node(op, whole([7, -7, 6]), whole([-2, 2, 3]), out=out(np.int32)) for op in OF_TWO[:4]),
    *(Node(op, whole([1, 2, 3]), [2], out=out(bool)) for op in COMPARISONS),
    *(Node(op, flags(9), flags(9), out=out(bool)) for op in ("LOGICAL_AND", "LOGICAL_OR")),
    *(
        Node(op, fed(2, 3, 7), fed(7), options=op.title(), fused_activation_function=RELU)
        for op in ("ADD", "SUB", "MUL", "DIV")
    ),
    *(Node(op, fed(2, 3, 4), [0, -1, 2], options="Reducer") for op in REDUCTIONS),
    *(
        Node(op, flags(9, 2), [1], options="Reducer", keep_dims=True, out=out(bool))
        for op in ("REDUCE_ALL", "REDUCE_ANY")
    ),
    *(pool(op, fed(2, 8, 7, 3)) for op in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")),
    *(
        resize(op, kind, **fields)
        for op, kind in [
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ]
        for fields in ({}, {"align_corners": True}, {"half_pixel_centers": True})
    ),
    *(spectrum(op) for op in ("COMPLEX_ABS", "REAL", "IMAG")),
    *(Node("MIRROR_PAD", fed(3, 4), BLOCKS[1], options="MirrorPad", mode=mode) for mode in (0, 1)),
    *(
        Node("TRANSPOSE_CONV", shape, normal(5, 3, 3, 2), fed(1, 4, 4, 2), normal(5), **fields)
        for shape, fields in [
            ([1, 8, 4, 5], window("TransposeConv")),
            ([1, 7, 4, 5], window("TransposeConv")),
            ([1, 10, 6, 5], window("TransposeConv", VALID)),
        ]
    ),
    Node("ADD_N", fed(5), fed(5), fed(5)),
    Node("ARG_MAX", fed(3, 5), [1], options="ArgMax", output_type=2, out=out(np.int32)),
    Node("ARG_MIN", fed(3, 5), [0], options="ArgMin", output_type=4, out=out(np.int64)),
    Node("BATCH_MATMUL", fed(2, 4, 3), fed(5, 4), options="BatchMatMul", adj_x=True, adj_y=True),
    Node("BATCH_TO_SPACE_ND", fed(12, 3, 4, 2), *BLOCKS),
    Node("BITWISE_XOR", whole([5, -3]), [6], out=out(np.int32)),
    Node("BROADCAST_TO", fed(3, 1), Node("BROADCAST_ARGS", [2, 1, 4], [3, 1], out=out(np.int32))),
    Node("CAST", Tensor(4 * normal(9), fed=True), out=out(np.int32)),
    Node("CONCATENATION", fed(2, 3), fed(2, 1), options="Concatenation", axis=-1),
    Node("CONV_2D", fed(2, 8, 7, 3), normal(5, 3, 2, 3), normal(5), **window("Conv2D")),
    Node("CONV_2D", fed(1, 8, 7, 4), normal(6, 3, 2, 2), normal(6), **window("Conv2D", **DILATED)),
    Node("CONV_3D", fed(1, 4, 5, 6, 2), normal(2, 3, 1, 2, 3), **window("Conv3D", stride_d=1)),
    Node("CUMSUM", fed(3, 5), 1, options="Cumsum", exclusive=True, reverse=True),
    Node(
        "DEPTHWISE_CONV_2D",
        *(fed(1, 8, 7, 3), normal(1, 3, 2, 6), normal(6)),
        **window("DepthwiseConv2D", depth_multiplier=2, **DILATED),
    ),
    Node("DEPTH_TO_SPACE", fed(2, 2, 3, 8), options="DepthToSpace", block_size=2),
    Node("EMBEDDING_LOOKUP", whole([2, 0]), integers(np.int8, 3, 8, scale=[0.1, 0.2, 0.3])),
    Node("EXPAND_DIMS", fed(2, 3), -1),
    Node("FILL", Node("SHAPE", fed(2, 3), options="Shape", out_type=2, out=out(np.int32)), fed()),
    Node(
        "FULLY_CONNECTED",
        *(fed(2, 3, 4), Node("DEQUANTIZE", normal(5, 6).astype(np.float16)), normal(5)),
        options="FullyConnected",
    ),
    Node("GATHER", fed(3, 4, 2), whole([[3, 0]]), options="Gather", axis=1),
    Node(
        "GATHER", fed(2, 3, 4, 5), whole([[3, 0], [1, 1]]), options="Gather", axis=2, batch_dims=1
    ),
    Node("GATHER_ND", fed(3, 4, 2), whole([[2, 3], [0, 1]])),
    Node("GELU", fed(9), options="Gelu", approximate=True),
    Node("L2_NORMALIZATION", fed(3, 5), options="L2Norm"),
    Node("LEAKY_RELU", fed(9), options="LeakyRelu", alpha=0.3),
    Node(
        "LOCAL_RESPONSE_NORMALIZATION",
        fed(1, 2, 2, 7),
        **{
            "options": "LocalResponseNormalization",
            "radius": 2,
            "bias": 1,
            "alpha": 2,
            "beta": 0.7,
        },
    ),
    Node("LOGICAL_NOT", flags(5), out=out(bool)),
    Node("ONE_HOT", whole([2, -1, 0]), 4, 3.0, -1.0, options="OneHot", axis=0),
    Node("PACK", fed(2, 3), fed(2, 3), options="Pack", values_count=2, axis=1),
    Node("PAD", fed(3, 4), BLOCKS[1]),
    Node("PADV2", fed(3, 4), BLOCKS[1], 2.5),
    Node("POW", positive(9), fed(9)),
    Node("RANGE", Node("RANK", fed(2, 3), out=out(np.int32)), 9, 3, out=out(np.int32)),
    Node("RESHAPE", fed(2, 6), options="Reshape", new_shape=[3, -1]),
    Node("REVERSE_V2", fed(2, 6), [1]),
    Node("SCATTER_ND", whole([[1], [3], [1]]), fed(3, 2), [4, 2]),
    Node("SELECT", flags(3), fed(3, 3), fed(3, 3)),
    Node("SELECT_V2", flags(3), fed(3, 3), fed(3, 1)),
    Node("SLICE", fed(4, 5), [1, 2], [2, -1]),
    Node("SOFTMAX", fed(3, 5), options="Softmax", beta=0.5),
    Node("SPACE_TO_BATCH_ND", fed(2, 5, 6, 2), *BLOCKS),
    Node("SPACE_TO_DEPTH", fed(2, 4, 6, 3), options="SpaceToDepth", block_size=2),
    Node("SPLIT", 1, fed(2, 6), options="Split", num_splits=3, out=out(np.float32, 3)),
    Node("SPLIT_V", fed(6), [2, -1], 0, options="SplitV", num_splits=2, out=out(np.float32, 2)),
    Node("SQUEEZE", fed(1, 3, 1), options="Squeeze", squeeze_dims=[-1]),
    Node("TILE", fed(2, 3), [2, 3]),
    Node("TOPK_V2", fed(2, 7), 3, out=out(np.float32) + out(np.int32)),
    Node("TRANSPOSE", fed(2, 3, 4), [2, 0, 1]),
    Node("UNPACK", fed(3, 2), options="Unpack", num=2, axis=1, out=out(np.float32, 2)),
    Node("WHERE", flags(3, 4), out=out(np.int64)),
    strided([1, -1, 0], [9, 0, 0], [2, -2, -1], begin_mask=4, end_mask=4),
    strided([-1, 1, 0], [0, 3, 6], [1, 1, 1], shrink_axis_mask=1),
    strided([0, 0, 1], [0, 0, 4], [1, 1, 2], ellipsis_mask=1, new_axis_mask=2),
]


@pytest.mark.parametrize("node", FLOAT, ids=lambda node: node.op)
def test_operator(node, tmp_path):
    Model([node]).check(tmp_path)


def quantized_nodes(dtype):
    middle = 128 if dtype == np.uint8 else 0

    def x(*shape, scale=0.02):
        return integers(dtype, *shape, zero=middle - 9, scale=scale, fed=True)

    def y(scale=0.02, zero=-9):
        return Tensor(dtype=dtype, scale=scale, zero=middle + zero)

    def parameters(*shape, axis=0):
        """The legacy type has one scale and a zero point, and int8 a scale for each channel."""
        scale = 0.004 if middle else rng.uniform(0.002, 0.005, shape[axis])
        bias = rng.integers(-999, 999, shape[axis], np.int32)
        weights = integers(dtype, *shape, scale=scale, zero=middle and 120, axis=axis)
        return weights, Tensor(bias, scale=0.02 * scale)

    image = (1, 8, 7, 4)
    depthwise = window("DepthwiseConv2D", depth_multiplier=1)
    padded = Node("PAD", x(*image), [[0, 0], [1, 1], [0, 2], [0, 0]], out=y())
    return [
        Node(
            "CONV_2D", padded, *parameters(5, 3, 3, 4), **window("Conv2D", **DILATED), out=y(0.05)
        ),
        Node("DEPTHWISE_CONV_2D", x(*image), *parameters(1, 3, 3, 4, axis=3), **depthwise, out=y()),
        Node(
            "FULLY_CONNECTED", x(3, 20), *parameters(5, 20), options="FullyConnected", out=y(0.05)
        ),
        *(
            Node(op, x(9, 4), x(4, scale=0.03), options=op.title(), out=y(0.05))
            for op in ("ADD", "SUB", "MUL")
        ),
        *(pool(op, x(*image), out=y()) for op in ("AVERAGE_POOL_2D", "MAX_POOL_2D")),
        *(Node(op, x(99), out=y(0.015)) for op in ("HARD_SWISH", "RELU6", "QUANTIZE")),
        Node("LOGISTIC", x(99), out=y(1 / 256, -128)),
        Node("MEAN", x(*image), [1, 2], options="Reducer", out=y(0.01)),
        Node("CONCATENATION", x(2, 3), x(2, 4), options="Concatenation", axis=1, out=y()),
        Node(
            "RESIZE_NEAREST_NEIGHBOR", x(*image), [16, 14], options="ResizeNearestNeighbor", out=y()
        ),
        Node("PRELU", x(*image), integers(dtype, 1, 1, 4, zero=middle, scale=0.004), out=y()),
    ]


@pytest.mark.parametrize(
    "node", quantized_nodes(np.int8) + quantized_nodes(np.uint8), ids=lambda node: node.op
)
def test_a_quantized_operator_stays_in_bytes(node, tmp_path):
    kinds = {op["type"] for op in Model([node]).check(tmp_path, tolerance=1)}
    assert not kinds & {"Dequantize", "Transpose", "Pad"}


@pytest.mark.parametrize("op", ["FULLY_CONNECTED", "CONV_2D"])
def test_dynamic_range_weights_run_on_integers(op, tmp_path):
    # The rows differ so much that one scale for all would lose the first.
    x = normal(2, 4, 4, 8) * np.float32([1e-3, 1]).reshape(2, 1, 1, 1)
    shape, fields = {
        "CONV_2D": ((5, 3, 3, 8), window("Conv2D")),
        "FULLY_CONNECTED": ((5, 8), {"options": "FullyConnected", "keep_num_dims": True}),
    }[op]
    weights = integers(np.int8, *shape, scale=rng.uniform(0.01, 0.02, 5))
    product = Node(op, Tensor(x, fed=True), weights, np.zeros(5, np.float32), **fields)
    evened = Node("MUL", product, np.float32([1e3, 1]).reshape(2, 1, 1, 1), options="Mul")
    operators = Model([evened]).check(tmp_path, tolerance=0.02)
    assert [op["precision"] for op in operators if op["multiply_adds"]] == ["int8"]


def test_int4_weights(tmp_path):
    weights = integers(np.int8, 4, 8, scale=[0.1] * 4, type=TensorType.INT4)
    weights.table.shape = [4, 16]
    x = integers(np.int8, 2, 16, fed=True)
    y = Tensor(dtype=np.int8, scale=0.1)
    node = Node("FULLY_CONNECTED", x, weights, None, options="FullyConnected", out=y)
    Model([node]).check(tmp_path, tolerance=1)


def test_free_sizes_follow_the_shape_signature(tmp_path):
    x = fed(2, 9, 6, 3, shape_signature=[-1, -1, 6, 3])
    y = Node("CONV_2D", x, normal(4, 3, 3, 3), normal(4), **window("Conv2D"))
    shape = Node("SHAPE", y, options="Shape", out_type=TensorType.INT32, out=out(np.int32))
    leading = Node("SLICE", shape, [0], [2], out=out(np.int32))
    rows = Node("CONCATENATION", leading, [-1], options="Concatenation", out=out(np.int32))
    model = Model([Node("RESHAPE", y, rows)])
    result = programs.attempt("convert", model.write(tmp_path), "-o", tmp_path / "model.rtm")
    assert "--dim t0:1=MIN:MAX" in result.stderr
    model.check(tmp_path, "--dim", "t0:0=1:3", "--dim", "t0:1=4:16")


@pytest.mark.parametrize("flags", [(), ("--dim", "t0:1=1:5")], ids=["fixed", "varying"])
@pytest.mark.parametrize(
    "variant",
    [
        *("plain", "peepholes", "clipped", "coupled peepholes", "int8", "clipped int8"),
        *("coupled projected", "projected peepholes clipped"),
    ],
)
def test_lstm_keeps_its_state(variant, flags, tmp_path):
    quantized, projected = "int8" in variant, "projected" in variant

    def matrix(*shape):
        return integers(np.int8, *shape, scale=0.004) if quantized else normal(*shape) / 2

    width = 4 if projected else 6
    gates = [[matrix(6, 5) for _ in range(4)], [matrix(6, width) for _ in range(4)]]
    biases = [normal(6) for _ in range(4)]
    peepholes = [normal(6) if "peepholes" in variant else None for _ in range(3)]
    if "coupled" in variant:
        gates[0][0] = gates[1][0] = biases[0] = peepholes[0] = None
    x = fed(2, 3, 5, shape_signature=[2, -1 if flags else 3, 5])
    node = Node(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        *(x, *gates[0], *gates[1], *peepholes, *biases),
        *((matrix(4, 6), normal(4)) if projected else (None, None)),
        *(Tensor(shape=[2, size], is_variable=True) for size in (width, 6)),
        options="UnidirectionalSequenceLSTM",
        fused_activation_function=TANH,
        cell_clip=0.5 if "clipped" in variant else 0,
    )
    tolerance = 0.03 if quantized else 1e-5
    operators = Model([node]).check(tmp_path, *flags, runs=3, tolerance=tolerance)
    precisions = {op["precision"] for op in operators if op["multiply_adds"]}
    assert (precisions == {"int8"}) == quantized
    assert ("Recurrent" in [op["type"] for op in operators]) != projected


def test_a_variable_starts_from_its_initial_value(tmp_path):
    def handle():
        resource = Tensor(type=TensorType.RESOURCE)
        return Node("VAR_HANDLE", options="VarHandle", container="", shared_name="v", out=resource)

    variable = handle()
    total = Node(
        "ADD", Node("READ_VARIABLE", variable, out=Tensor(shape=[3])), fed(3), options="Add"
    )
    start = Node("CALL_ONCE", options="CallOnce", init_subgraph_index=1, out=[])
    main = ([], [start, Node("ASSIGN_VARIABLE", variable, total, out=[])], [total])
    Model(main, [Node("ASSIGN_VARIABLE", handle(), normal(3), out=[])]).check(tmp_path, runs=3)


def test_a_branch_may_read_a_variable_but_not_set_it(tmp_path):
    def handle():
        resource = Tensor(type=TensorType.RESOURCE)
        return Node("VAR_HANDLE", options="VarHandle", container="", shared_name="v", out=resource)

    def model(*changes):
        start = Node("CALL_ONCE", options="CallOnce", init_subgraph_index=1, out=[])
        indices = {"then_subgraph_index": 2, "else_subgraph_index": 3}
        branch = Node("IF", Tensor(np.array([True]), fed=True), fed(3), options="If", **indices)
        taken, other = Tensor(shape=[3]), Tensor(shape=[3])
        value = Node("READ_VARIABLE", handle(), out=Tensor(shape=[3]))
        return Model(
            [start, branch],
            [Node("ASSIGN_VARIABLE", handle(), normal(3), out=[])],
            ([taken], changes, [Node("ADD", taken, value, options="Add")]),
            ([other], [], [Node("NEG", other)]),
        )

    model().check(tmp_path, runs=2)
    with pytest.raises(RuntimeError, match="sets the variable '/v' in a branch"):
        model(Node("ASSIGN_VARIABLE", handle(), -normal(3), out=[])).check(tmp_path)


@pytest.mark.parametrize("by_data", [False, True])
def test_branches_and_loops(tmp_path, by_data):
    def carried():
        return [Tensor(dtype=np.int32), Tensor(shape=[3])]

    tested, stepped, taken, other = carried(), carried(), Tensor(shape=[3]), Tensor(shape=[3])
    indices = {"cond_subgraph_index": 1, "body_subgraph_index": 2}
    first, truth = Tensor(np.int32(0), fed=by_data), Tensor(np.array([True]), fed=by_data)
    loop = Node("WHILE", first, fed(3), options="While", **indices, out=carried())
    indices = {"then_subgraph_index": 3, "else_subgraph_index": 4}
    branch = Node("IF", truth, loop.outputs[1], options="If", **indices)
    indices = {"name": "any", "decomposition_subgraph_index": 4, "composite_attributes": [0]}
    last = Node("STABLEHLO_COMPOSITE", branch, options="StableHLOComposite", **indices)
    count = Node("ADD", stepped[0], 1, options="Add", out=out(np.int32))
    Model(
        [loop, last],
        (tested, [], [Node("LESS", tested[0], 3, out=out(bool))]),
        (stepped, [], [count, Node("SIN", stepped[1])]),
        ([taken], [], [Node("EXP", taken)]),
        ([other], [], [Node("NEG", other)]),
    ).check(tmp_path)


@pytest.mark.parametrize(("regular", "threshold"), [(False, 0.1), (True, 0.1), (True, 2.2)])
def test_detection_postprocess(regular, threshold, tmp_path):
    settings = {
        **{"max_detections": 6, "max_classes_per_detection": 1, "detections_per_class": 4},
        **{"use_regular_nms": regular, "num_classes": 3},
        **{"nms_score_threshold": threshold, "nms_iou_threshold": 0.3},
        **{"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0},
    }
    node = Node(
        "TFLite_Detection_PostProcess",
        *(fed(1, 40, 4), fed(1, 40, 4), rng.uniform(0.2, 0.8, (40, 4)).astype(np.float32)),
        custom=flexbuffers.Dumps(settings),
        out=out(np.float32, 4),
    )
    Model([node]).check(tmp_path)
