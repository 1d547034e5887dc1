"""Functions that JAX exports, against JAX itself, in the short and in the generic syntax."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from edge_values import LEFT, RIGHT, SPECIAL, TAILS, assert_agree, integer_pairs
from jax import export, lax
from jax._src.interpreters import mlir
from jaxlib.mlir import ir

from benchmarks import programs

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


X, W, GAIN = normal(2, 6, 8, 4), normal(3, 2, 2, 6), normal(4)
ROWS = np.array([[1, 5], [-1, 9], [1, 0]], np.int32)


def convolutions(x, _):
    def conv(w, strides, padding, **more):
        layout = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(x, w, strides, padding, dimension_numbers=layout, **more)

    full = np.concatenate([W, -W], 2)
    return (
        conv(W, (2, 1), [(-1, 2), (0, 1)], feature_group_count=2, rhs_dilation=(1, 2)),
        conv(W, (2, 3), [(4, -1), (0, 3)], feature_group_count=2, lhs_dilation=(3, 2)),
        conv(full, (1, 1), "SAME", batch_group_count=2),
        conv(x[:, :2, :4], (1, 1), "VALID"),
        jnp.einsum("abcd,aecd->ceb", x, x),
        jnp.einsum("ed,abcd->eabc", full[0, 0].T, x),
    )


def indexing(x, rows):
    return (
        x[:, rows],
        x[rows % 2, :, rows],
        jnp.take(x, rows, axis=2),
        jnp.take_along_axis(x[0, :3, :, 0], rows % 8, axis=1),
        jax.vmap(lambda i: lax.dynamic_slice(x[0], (i[0], i[1], 1), (2, 3, 2)))(rows),
        lax.dynamic_slice(x, (0, rows[0, 1], rows[0, 0], 0), (2, 3, 2, 4)),
        lax.dynamic_update_slice(x, -x[:, :2, :3], (0, rows[1, 1], rows[0, 0], 0)),
        x.at[:, rows].add(1.5),
        x.at[1, rows[0], 2:5].set(x[0, :2, :3]),
        x.at[rows, rows].max(0.5),
        jax.vmap(lambda row, i: row.at[i].multiply(3))(x[0, :3], rows),
        lax.pad(x, 7.0, [(0, 0, 0), (-2, 3, 1), (1, -3, 2), (0, 1, 0)]),
    )


def reductions(x, rows):
    taps, strides, padding = (1, 3, 2, 2), (1, 2, 1, 1), [(0, 0), (1, 2), (0, 1), (0, 0)]
    return (
        x.argmax(1),
        (x > 0).any((0, 2)),
        lax.reduce(rows, 0, lax.bitwise_xor, (0,)),
        lax.reduce_window(x, np.inf, lax.min, taps, strides, padding, (1, 2, 1, 1), (1, 1, 2, 1)),
        lax.reduce_window(x, 0.0, lax.add, (1, 1, 3, 2), (1, 1, 2, 1), "SAME"),
        lax.reduce_window(x, -np.inf, lax.max, (1, 2, 1, 1), (1, 2, 1, 1), "VALID"),
        lax.cumsum(x.ravel(), reverse=True),
        lax.cummax(x.ravel()),
        jnp.sort(x, 1),
        jnp.argsort(jnp.round(x), 2, descending=True),
        *lax.sort((jnp.round(x), -x), num_keys=2),
        *lax.top_k(x, 2),
    )


def control(x, rows):
    return (
        lax.scan(lambda total, row: (total * 0.5 + row, total), x[0, 0], x[1])[1],
        lax.switch(rows[0, 0], [jnp.sin, lax.erf, jnp.abs], x),
        lax.while_loop(lambda v: jnp.abs(v).sum() > 1, lambda v: v / 2, x),
        lax.fori_loop(0, 10_500, lambda _, v: v + 1, rows),
        jnp.arctan2(x, x[::-1]),
        lax.round(jnp.round(x * 4) / 2),
        (rows.astype(jnp.int8) * 50) >> 2,
        rows.astype(jnp.uint16) << rows.astype(jnp.uint16),
    )


def convert_and_run(text, inputs, folder, *flags):
    (folder / "model.mlir").write_text(text)
    model = programs.convert(folder / "model.mlir", folder / "m.rtm", "--quantize", "none", *flags)
    report = programs.inspect(model)
    named = {port["name"]: x for port, x in zip(report["inputs"], inputs, strict=True)}
    return programs.run(model, named), [op["type"] for op in report["operators"]]


def assert_same(outputs, expected):
    for index, (actual, wanted) in enumerate(zip(outputs, expected, strict=True)):
        np.testing.assert_allclose(
            actual, np.asarray(wanted), 1e-5, 2e-5, err_msg=f"output {index}", strict=True
        )


def exported(function, *inputs):
    return export.export(jax.jit(function, keep_unused=True))(*inputs).mlir_module()


@pytest.mark.parametrize("function", [convolutions, indexing, reductions, control])
def test_matches_jax(function, tmp_path):
    short = exported(function, X, ROWS)
    with mlir.make_ir_context():
        generic = ir.Module.parse(short).operation.get_asm(print_generic_op_form=True)
    expected = jax.jit(function)(X, ROWS)
    for text in (short, generic):
        assert_same(convert_and_run(text, (X, ROWS), tmp_path)[0], expected)


def check_edges(function, folder, *inputs):
    """JAX flattens the dictionary that `function` gives in the order of its keys."""
    outputs = convert_and_run(exported(function, *inputs), inputs, folder)[0]
    assert_agree(outputs, dict(sorted(jax.jit(function)(*inputs).items())))


def test_functions_keep_their_tails_and_signs(tmp_path):
    names = "erf erfc expm1 log1p sinh cosh asin acos atan asinh acosh atanh tan cbrt sign round"
    functions = {name: getattr(lax, name) for name in names.split()}
    functions |= {
        name: getattr(jax.nn, name) for name in ("softplus", "log_sigmoid", "elu", "mish")
    }
    x = np.concatenate([TAILS, SPECIAL])
    check_edges(lambda x: {name: f(x) for name, f in functions.items()}, tmp_path, x)


def test_pairs_of_special_floats(tmp_path):
    functions = (jnp.arctan2, jnp.floor_divide, jnp.remainder, jnp.fmod, jnp.power, jnp.logaddexp)
    check_edges(lambda a, b: {f.__name__: f(a, b) for f in functions}, tmp_path, LEFT, RIGHT)


@pytest.mark.parametrize("dtype", [np.int8, np.int32])
def test_integers_near_their_limits(dtype, tmp_path):
    high = dtype(np.iinfo(dtype).max - 2)

    def results(a, b):
        return {
            "floor_divide": a // b,
            "remainder": a % b,
            "pad": jnp.pad(a, 1, constant_values=high),
            "clip": jnp.clip(a, -high, high),
            "equal": a == high + 1,
            "max": a.max(initial=high),
        }

    check_edges(results, tmp_path, *integer_pairs(dtype))


def norm_by_moments(x):
    mean = x.mean(-1)
    variance = jnp.maximum(0, (x * x).mean(-1) - mean * mean)
    return (x - mean[..., None]) * (lax.rsqrt(variance[..., None] + 1e-6) * GAIN) + GAIN


FUSIONS = {
    "layer norm": (norm_by_moments, ["LayerNorm"]),
    "log softmax": (jax.nn.log_softmax, ["Softmax"]),
    "gelu": (jax.nn.gelu, ["Unary"]),
    "exact gelu": (lambda x: jax.nn.gelu(x, approximate=False), ["Unary"]),
    "relu6": (jax.nn.relu6, ["Unary"]),
    "mean": (lambda x: x.mean((1, 2)), ["Reduce"]),
    "bilinear": (lambda x: jax.image.resize(x, (2, 12, 16, 4), "linear"), ["Resample"] * 2),
    "nearest": (lambda x: jax.image.resize(x, (2, 12, 16, 4), "nearest"), ["Gather"] * 2),
    "attention": (lambda x: jax.nn.dot_product_attention(x, x, x, is_causal=True), ["Attention"]),
}


@pytest.mark.parametrize("name", FUSIONS)
def test_reaches_the_fused_operator(name, tmp_path):
    function, wanted = FUSIONS[name]
    outputs, types = convert_and_run(exported(function, X), [X], tmp_path)
    assert_same(outputs, [jax.jit(function)(X)])
    assert [t for t in types if t != "Reshape"] == wanted


def test_symbolic_sizes_keep_their_names(tmp_path):
    def function(x):
        rows = x.reshape(-1, 2)[1:] + jnp.arange(2 * x.shape[0] - 1)[:, None]
        return jnp.pad(rows, 1), jax.nn.softmax(x @ W.reshape(4, -1))

    text = exported(function, jax.ShapeDtypeStruct(export.symbolic_shape("rows, 4"), np.float32))
    x = normal(3, 4)
    assert_same(convert_and_run(text, [x], tmp_path, "--dim", "rows=1:8")[0], jax.jit(function)(x))
