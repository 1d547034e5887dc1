"""StableHLO text: the standard's conformance cases, real exports, and text that is refused."""

import re

import numpy as np
import pytest

from benchmarks import programs

FLOAT = ("--quantize", "none")
DTYPES = {"f32": "float32", "i1": "bool", "i8": "int8", "i32": "int32", "i64": "int64"}


def expected_value(text):
    """The constant in @expected, read without the converter."""
    body = text[text.index("func.func private @expected") :]
    literal, kind = re.search(r"dense<(.*?)> : tensor<(.*?)>", body).groups()
    *sizes, element = kind.split("x")
    shape, dtype = [int(size) for size in sizes], DTYPES[element]
    if literal.startswith('"'):
        raw = np.frombuffer(bytes.fromhex(literal[3:-1]), np.uint8)
        if dtype == "bool" and raw.size != np.prod(shape):
            raw = np.unpackbits(raw, count=np.prod(shape), bitorder="little")
        return (raw != 0 if dtype == "bool" else raw.view(dtype)).reshape(shape)

    def number(word):
        if dtype != "float32":
            return word == "true" if dtype == "bool" else int(word)
        return np.uint32(int(word, 16)).view(dtype) if word.startswith("0x") else float(word)

    values = np.array([number(word) for word in re.findall(r"[^\[\], ]+", literal)], dtype)
    return np.full(shape, values[0]) if values.size == 1 else values.reshape(shape)


def passes_check(text, actual):
    expected = expected_value(text)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    if expected.dtype != np.float32 or "@check.expect_eq" in text:
        return np.array_equal(actual, expected, equal_nan=expected.dtype == np.float32)
    with np.errstate(invalid="ignore"):
        slack = 1e-3 if "@check.expect_almost_eq" in text else 3 * np.spacing(np.abs(expected))
        close = np.abs(actual - expected) <= slack
    return (close | (actual == expected) | (np.isnan(actual) & np.isnan(expected))).all()


def test_conformance_cases_are_right_or_refused_by_name(data, tmp_path):
    right, wrong = 0, []
    for source in sorted((data / "stablehlo").glob("*.mlir")):
        text, model = source.read_text(), tmp_path / "model.rtm"
        result = programs.attempt("convert", source, "-o", model, *FLOAT)
        if result.returncode != 0:
            named = re.search(r"^  (\S+), at node", result.stderr, re.MULTILINE)
            if not named or named[1] not in text:
                wrong.append(f"{source.name}: {result.stderr}")
        elif passes_check(text, programs.run(model, {})[0]):
            right += 1
        else:
            wrong.append(source.name)
    assert not wrong, "\n".join(wrong)
    assert right >= 198


def operators_of_export(data, converted, name):
    source = data.parent / "exports" / name / "model.mlir"
    if not source.exists():
        pytest.skip(f"{source} is missing")
    return [op["type"] for op in programs.inspect(converted(source, *FLOAT))["operators"]]


@pytest.mark.parametrize("name", ["jax_block", "litert_block"])
def test_a_transformer_block_is_fused(data, converted, name):
    types = operators_of_export(data, converted, name)
    layers = [t for t in types[types.index("LayerNorm") :] if t not in ("Reshape", "Slice")]
    attention, feed_forward = ["Linear", "Attention", "Linear"], ["Linear", "Linear"]
    assert layers == ["LayerNorm", *attention, "LayerNorm", *feed_forward]
    assert "Expand" not in types


@pytest.mark.parametrize(("name", "reorders"), [("jax_cnn", 0), ("litert_cnn", 1)])
def test_a_cnn_is_fused_and_stays_channels_last(data, converted, name, reorders):
    types = operators_of_export(data, converted, name)
    assert not {"Expand", "Unary", "MatMul", "Pad"} & set(types)
    # The residual follows an activation, and the transposed convolution interleaves its phases.
    assert types.count("Binary") == 1
    assert types.count("Transpose") == reorders + 1


def module(body):
    header = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {"
    return f"module {{\n{header}\n{body}\nreturn %y : tensor<2xf32>\n}}\n}}\n"


def constant(literal):
    return module(f"%y = stablehlo.constant {literal} : tensor<2xf32>")


def generic_constant(value, sizes):
    return module(f'%y = "stablehlo.constant"() {{value = {value}}} : () -> tensor<{sizes}f32>')


REFUSALS = {
    "elided": (constant("dense_resource<__elided__>"), ["elided", "get_asm()"]),
    "short string": (constant('dense<"0x0000803F00">'), ["line 3", "8 bytes"]),
    "bad digit": (constant('dense<"0x0000803F0000803G">'), ["hex digit"]),
    "long list": (constant("dense<[1.0, 2.0, 3.0]>"), ["2 elements"]),
    "syntax": (module("%y = stablehlo.abs %x : tensor<2yf32>"), ["line 3, column 33"]),
    "cut off": (constant("dense<1.0>")[:90], ["line 3", "cut off"]),
    "undefined": (module("%y = stablehlo.abs %z : tensor<2xf32>"), ["line 3", "%z"]),
    "wrong type": (module("%y = stablehlo.abs %x : tensor<3xf32>"), ["declares"]),
    "nesting": (module("%y = stablehlo.abs %x, a = " + "[" * 100_000), ["nested too deeply"]),
    "recursion": (module("%y = call @main(%x) : (tensor<2xf32>) -> tensor<2xf32>"), ["recursive"]),
    "deep regions": ("module {" * 100_000, ["nested too deeply"]),
    "rank": (module("%y = stablehlo.abs %x : tensor<" + "1x" * 9 + "f32>"), ["more than 8 axes"]),
    "vast": (generic_constant("dense<1.0> : tensor<f32>", "2147483647x" * 3), ["too large"]),
    "two types": (generic_constant("dense<[1.0, 2.0, 3.0]> : tensor<3xf32>", "2x"), ["declares"]),
    "unsupported": (
        module(
            "%z = stablehlo.cholesky %x, lower = true : tensor<2xf32>\n"
            "%y = stablehlo.custom_call @mine(%z) : (tensor<2xf32>) -> tensor<2xf32>"
        ),
        ["cholesky", "@mine"],
    ),
    "bytecode": ("ML\xefR\x0dStableHLO", ["bytecode", "mlir_module()"]),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals_name_the_cause(name, tmp_path):
    text, words = REFUSALS[name]
    (tmp_path / "model").write_text(text, encoding="latin-1")
    result = programs.attempt("convert", tmp_path / "model", "-o", tmp_path / "model.rtm")
    assert result.returncode == 1
    assert all(word in result.stderr for word in words), result.stderr
    assert not (tmp_path / "model.rtm").exists()


WHOLE = """module @m attributes {a = "b"} {
  func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>) {
    %y = stablehlo.constant dense_resource<w> : tensor<2xf32> loc(#loc)
    return %y : tensor<2xf32>
  }
}
{-# dialect_resources: { builtin: { w: "0x040000000000803F00000040" } } #-}"""


def test_text_that_ends_anywhere_is_called_cut_off(tmp_path):
    def message(length):
        (tmp_path / "model").write_text(WHOLE[:length])
        return programs.attempt("convert", tmp_path / "model", "-o", tmp_path / "m.rtm").stderr

    lengths = range(len("module"), len(WHOLE), 3)
    assert [WHOLE[:length] for length in lengths if "cut off" not in message(length)] == []


@pytest.mark.parametrize("lead", ["", "\n\n", "\n" + "// A long licence.\n" * 100])
def test_a_resource_in_text_written_on_windows(lead, tmp_path, converted):
    text = lead + WHOLE.replace("\n", "\n\n") + "\n\n"
    (tmp_path / "model").write_text(text, "utf-8-sig", newline="\r\n")
    [y] = programs.run(converted(tmp_path / "model"), {"arg0": np.zeros(2, np.float32)})
    assert y.tolist() == [1, 2]
