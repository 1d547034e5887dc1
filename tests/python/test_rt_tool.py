"""The rt tool as a user meets it."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx_graphs import Graph, node

from benchmarks import programs

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
tiny (float[rows, 3] left, float[rows, 3] right) => (float[rows, 3] sum, float[rows, 2] product)
<float[3, 2] weights = {1, 2, 3, 4, 5, 6}>
{
    sum = Add(left, right)
    product = MatMul(left, weights)
}
"""
WEIGHTS = np.arange(1, 7, dtype=np.float32).reshape(3, 2)
LEFT = np.arange(12, dtype=np.float32).reshape(4, 3)
RIGHT = LEFT * 10
EXPECTED_INPUT = "left: float32 [rows=1:8, 3]"


@pytest.fixture(scope="module")
def model(tmp_path_factory, converted):
    source = tmp_path_factory.mktemp("tiny") / "tiny.onnx"
    onnx.save(onnx.parser.parse_model(GRAPH), source)
    return converted(source, "--quantize", "none", "--dim", "rows=1:8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, with inputs in it."""
    monkeypatch.chdir(tmp_path)
    arrays = {"l": LEFT, "r": RIGHT, "é =r": RIGHT, "wide": LEFT.T, "short": LEFT[:2]}
    arrays |= {
        "double": LEFT.astype("f8"),
        "bytes": LEFT.astype("u1"),
        "odd": np.asfortranarray(LEFT.astype(">f4")),
    }
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    (tmp_path / "text.npy").write_text("1, 2, 3")
    return tmp_path


def run(model, inputs, *flags):
    files = [part for file in inputs for part in ("--input", file)]
    return programs.attempt("rt", "run", *files, model, "--output-dir", "out/put", *flags)


@pytest.mark.parametrize(
    "inputs",
    [
        ["l.npy", "r.npy"],
        ["right=r.npy", "left=l.npy"],
        ["r.npy", "left=l.npy"],
        ["odd.npy", "é =r.npy"],
        ["double.npy", "r.npy"],
        ["l.npy", "right=é =r.npy"],
    ],
)
def test_run_writes_each_output(model, inputs, folder):
    result = run(model, inputs)
    assert result.returncode == 0, result.stderr
    files = sorted((folder / "out/put").iterdir())
    assert [file.name for file in files] == ["output_0.npy", "output_1.npy"]
    np.testing.assert_array_equal(np.load(files[0]), LEFT + RIGHT, strict=True)
    np.testing.assert_array_equal(np.load(files[1]), LEFT @ WEIGHTS, strict=True)


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        (["l.npy"], ["'right' is missing", EXPECTED_INPUT]),
        (["lfet=l.npy", "r.npy"], ["'lfet'", EXPECTED_INPUT]),
        (["left=l.npy", "left=r.npy"], ["twice", EXPECTED_INPUT]),
        (["l.npy", "r.npy", "odd.npy"], ["odd.npy", EXPECTED_INPUT]),
        (["bytes.npy", "r.npy"], ["uint8", EXPECTED_INPUT]),
        (["wide.npy", "r.npy"], ["[3, 4]", EXPECTED_INPUT]),
        (["short.npy", "r.npy"], ["[4, 3]", "[2, 3]", "other inputs"]),
        (["absent.npy", "r.npy"], ["absent.npy", "No such file"]),
        (["text.npy", "r.npy"], ["text.npy", "numpy.save"]),
    ],
)
def test_bad_inputs_are_explained(model, inputs, words, folder):
    result = run(model, inputs)
    assert result.returncode == 1
    for word in words:
        assert word in result.stderr
    assert not (folder / "out").exists()


def test_unknown_isa_lists_the_known(model):
    result = run(model, ["l.npy", "r.npy"], "--isa", "abacus")
    assert result.returncode == 1
    assert "abacus" in result.stderr
    assert "scalar" in result.stderr


def test_failed_write_keeps_the_old_outputs(model, folder):
    outputs = folder / "out/put"
    (outputs / "output_1.npy").mkdir(parents=True)
    (outputs / "output_0.npy").write_text("old")
    assert run(model, ["l.npy", "r.npy"]).returncode == 1
    assert (outputs / "output_0.npy").read_text() == "old"
    assert len(list(outputs.iterdir())) == 2


@pytest.mark.parametrize("file", ["absent.rtm", "l.npy", "."])
def test_bad_model_is_named(file):
    result = programs.attempt("rt", "inspect", file)
    assert (result.returncode, result.stdout) == (1, "")
    assert file in result.stderr


@pytest.mark.parametrize(
    "arguments",
    ["", "fly", "run", "run m.rtm", "bench m.rtm --threads 0", "bench m.rtm --runs -1"],
)
def test_wrong_usage_exits_with_2(arguments):
    result = programs.attempt("rt", *arguments.split())
    assert result.returncode == 2
    assert "--help" in result.stderr


@pytest.mark.parametrize("command", ["run", "bench", "inspect"])
def test_help_has_an_example(command):
    assert f"rt {command} model.rtm" in programs.call("rt", "--help")
    assert f"rt {command} model.rtm" in programs.call("rt", command, "--help")


def test_bench_reports_its_settings(model):
    report = programs.bench(model, {}, "--runs", 3, "--threads", 2, "--isa", "scalar")
    assert (report["runs"], report["threads"], report["isa"]) == (3, 2, "scalar")
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert report["load_ms"] > 0


def test_private_memory_counts_the_arena_and_not_the_weights(tmp_path):
    x, weights = np.ones((512, 1), np.float32), np.ones((2048, 2048), np.float32)
    nodes = [node("MatMul", ["v", "w"], ["row"]), node("Add", ["x", "row"], ["y"])]
    inputs = {"x": x, "v": weights[:1]}
    onnx.save(Graph(nodes, inputs, {"w": weights}).model(), tmp_path / "wide.onnx")
    wide = programs.convert(tmp_path / "wide.onnx", tmp_path / "wide.rtm", "--quantize", "none")
    output_bytes = 512 * 2048 * 4
    assert output_bytes <= programs.bench(wide, {}, "--runs", 1)["private_bytes"] < weights.nbytes


@pytest.mark.parametrize(("inputs", "rows"), [({}, 8), ({"left": LEFT, "right": RIGHT}, 4)])
def test_profile_counts_the_work_of_the_run(model, inputs, rows):
    report = programs.bench(model, inputs, "--runs", 3, "--profile")
    assert report["threads"] == 1
    for part in ("operators", "types"):
        assert sum(entry["multiply_adds"] for entry in report[part]) == rows * WEIGHTS.size
    assert "GMAC/s" in programs.call("rt", "bench", model, "--runs", 1, "--profile")


def test_inspect_describes_the_model(model):
    report = programs.inspect(model)
    assert [port["name"] for port in report["inputs"]] == ["left", "right"]
    assert [port["shape"] for port in report["outputs"]] == [[8, 3], [8, 2]]
    assert {operator["precision"] for operator in report["operators"]} == {"float32"}
    assert report["file_bytes"] == model.stat().st_size
    assert EXPECTED_INPUT in programs.call("rt", "inspect", model)


def test_a_changed_weight_is_refused_unless_the_hash_is_skipped(model, folder):
    assert "is intact" in programs.call("rt", "verify", model)
    content = bytearray(model.read_bytes())
    content[content.index(np.float32(5).tobytes())] ^= 1
    (folder / "worn.rtm").write_bytes(content)
    programs.inspect("worn.rtm")
    for result in (
        programs.attempt("rt", "verify", "worn.rtm"),
        programs.attempt("rt", "bench", "worn.rtm"),
        programs.attempt("rt", "generate", "worn.rtm", "--prompt", "x"),
        run("worn.rtm", ["l.npy", "r.npy"]),
    ):
        assert (result.returncode, result.stdout) == (1, "")
        assert "hash does not match" in result.stderr
    assert not (folder / "out").exists()
    assert run("worn.rtm", ["l.npy", "r.npy"], "--skip-hash").returncode == 0


def test_nan_at_a_fixed_scale_is_refused_unless_the_check_is_skipped(tmp_path):
    x = np.array([3, np.nan, np.inf], np.float32)
    nodes = [node("QuantizeLinear", ["x", "scale", "zero"], ["y"])]
    model = Graph(nodes, {"x": x}, {"scale": np.float32(1), "zero": np.uint8(7)}).convert(tmp_path)
    with pytest.raises(RuntimeError, match="cannot quantize a NaN or an infinity"):
        programs.run(model, {"x": x})
    assert programs.run(model, {"x": x}, "--skip-finite-check")[0].tolist() == [10, 7, 255]


@pytest.mark.parametrize(
    ("given", "taken", "kept", "lost"),
    [
        ("float64", "float32", [0.1, -np.inf, np.nan, 1e-60], [1e39]),
        ("float64", "float16", [0.1, 65504], [70000]),
        ("float64", "int64", [-3, 2**40], [0.5, np.nan, 1e30]),
        ("int32", "int64", [-(2**31), 7], []),
        ("int32", "uint32", [2**31 - 1], [-1]),
        ("int64", "int32", [-(2**31), 7], [2**31]),
        ("int64", "uint8", [0, 255], [256, -1]),
        ("int64", "bool", [0, 1], [2]),
        ("int64", "float32", [-5, 2**30], [2**24 + 1]),
    ],
)
def test_numpys_default_types_are_converted_if_the_values_are_kept(
    given, taken, kept, lost, tmp_path
):
    x = np.array(kept, given)
    model = Graph([node("Identity", ["x"], ["y"])], {"x": x.astype(taken)}).convert(tmp_path)
    # The graph leaves the type of its output open, and floats are computed in float32.
    expected = x.astype(taken).astype("float32" if taken == "float16" else taken)
    np.testing.assert_array_equal(programs.run(model, {"x": x})[0], expected, strict=True)
    [frames] = programs.run(model, {"x": x[None]}, "--stream")
    np.testing.assert_array_equal(frames[0], expected, strict=True)
    for value in lost:
        x[-1] = value
        words = (
            f"holds {given}, but input 'x' takes {taken}, which cannot hold element {x.size - 1}"
        )
        with pytest.raises(RuntimeError, match=words):
            programs.run(model, {"x": x})


@pytest.mark.parametrize(
    ("flag", "key"), [("--max-memory", "memory_bytes"), ("--max-work", "work")]
)
def test_a_limit_refuses_a_model_that_needs_more(model, folder, flag, key):
    need = json.loads(programs.call("rt", "verify", model, "--json"))[key]
    refused = run(model, ["l.npy", "r.npy"], flag, need - 1)
    assert refused.returncode == 1
    assert f"needs {need} " in refused.stderr and flag in refused.stderr
    assert not (folder / "out").exists()
    for enough in (need, 0, "1M"):
        assert run(model, ["l.npy", "r.npy"], flag, enough).returncode == 0
    for wrong in ("", "K", "-1", "1.5G", "99999999T"):
        assert run(model, ["l.npy", "r.npy"], flag, wrong).returncode == 2
