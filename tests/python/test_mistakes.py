"""The help of each command, and what a new user is told after a slip."""

import re
import shlex

import numpy as np
import onnx
import onnx.parser
import pytest

from benchmarks import programs

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
net (float[1, steps, 64] sound, int64[1] index, float[1, 64] memory)
    => (float[1, steps, 64] y, float[1, 64] next)
{
    row = Gather(w, index)
    next = Add(memory, row)
    product = MatMul(sound, w)
    y = Add(product, next)
}
"""
RANDOM = np.random.default_rng(0)
SOUND = RANDOM.standard_normal((20, 5, 64), np.float32)
SAMPLES = {"sound": SOUND, "index": np.arange(20), "memory": SOUND[:, 0]}
NAMES = "sound, index, memory"
TYPES = "sound float32[1, steps, 64], index int64[1], memory float32[1, 64]"
PORTS = "sound: float32 [1, steps=1:9, 64]\n  index: int64 [1]\n  memory: float32 [1, 64]"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mistakes")
    model = onnx.parser.parse_model(GRAPH)
    weights = RANDOM.standard_normal((64, 64), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, folder / "net.onnx")
    programs.convert(folder / "net.onnx", folder / "net.rtm", "--dim", "steps=1:9")
    for name, samples in SAMPLES.items():
        np.save(folder / name, samples[:1])
    np.save(folder / "half", SOUND[:1].astype("f2"))
    np.save(folder / "long", SOUND[None, :, 0])
    np.savez(folder / "unnamed", *SAMPLES.values())
    np.savez(folder / "narrow", **SAMPLES | {"sound": SOUND[..., :3]})
    np.savez(folder / "fractions", **SAMPLES | {"index": np.arange(20) / 2})
    np.savez(folder / "whole", **SAMPLES | {"index": np.arange(20.0)})
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    "command", ["convert", "rt", "rt run", "rt bench", "rt inspect", "rt generate"]
)
def test_help_shows_examples_that_parse(command):
    examples = re.split(r"\nExamples?:\n", programs.call(*command.split(), "--help"))[1]
    for example in examples.replace("\\\n", "").strip().splitlines():
        assert example.strip().startswith(command)
        # Only its files are missing, which is no mistake of usage.
        result = programs.attempt(*shlex.split(example))
        assert result.returncode == 1, result.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "the commands are run, bench, inspect"),
        ("net.rtm", "the commands are run, bench, inspect"),
        ("run net.rtm sound.npy -o out", "put --input before each file"),
        ("bench net.rtm --input sound.npy index.npy", "put --input before each file"),
        ("bench net.rtm --thread 2", "--thread; see 'rt bench --help'"),
    ],
)
def test_rt_explains_its_usage(arguments, words):
    result = programs.attempt("rt", *arguments.split())
    assert result.returncode == 2
    assert words in result.stderr


@pytest.mark.parametrize("command", ["run -o out", "bench"])
@pytest.mark.parametrize(
    ("first", "words"),
    [
        ("suond=sound.npy", "no input named 'suond'\n"),
        ("half.npy", "is float16, but the model takes float32\n"),
        ("memory.npy", "shape [1, 64], but the model takes [1, 1, 64] to [1, 9, 64]\n"),
        ("long.npy", "takes [1, 1, 64] to [1, 9, 64]; convert --dim sets that range\n"),
    ],
)
def test_rt_lists_the_inputs(command, first, words):
    inputs = ("-i", first, "-i", "index.npy", "-i", "memory.npy")
    result = programs.attempt("rt", *command.split(), "net.rtm", *inputs)
    assert result.returncode == 1
    assert words in result.stderr
    assert PORTS in result.stderr


@pytest.mark.parametrize(
    ("flags", "given", "expected"),
    [
        ("--shape suond=1x4x64", "'suond'", NAMES),
        ("--shape sound=4x64", "[4, 64]", "sound [1, steps, 64]"),
        ("--dim step=4", "'step'", "free dimensions are: steps"),
        ("--dim sound:2=4", "'sound:2'", "free dimensions are: steps"),
        ("--fix idx=1", "'idx'", NAMES),
        ("--fix index=1.5", "1.5", "int64"),
        ("--fix memory=1,2", "2 numbers", "[1, 64]"),
        ("--fix memory=sound.npy", "[1, 5, 64]", "memory [1, 64]"),
        ("--state next=memory", "'next'", NAMES),
        ("--state memory=nxt", "'nxt'", "y, next"),
        ("--state index=next", "float32[1, 64]", "int64[1]"),
        ("--calibration unnamed.npz", "arr_0, arr_1, arr_2", TYPES),
        ("--calibration narrow.npz", "[20, 5, 3]", "[1, steps, 64]"),
        ("--calibration fractions.npz", "float64", "'index' is int64"),
        ("--calibration sound.npy", "sound.npy", "numpy.savez"),
    ],
)
def test_convert_says_what_it_expected(flags, given, expected, folder):
    arguments = ("net.onnx", "-o", "new.rtm", "--dim", "steps=1:9", *flags.split())
    result = programs.attempt("convert", *arguments)
    assert result.returncode == 1
    assert given in result.stderr
    assert expected in result.stderr
    assert not (folder / "new.rtm").exists()


def test_whole_floats_calibrate_an_integer_input(tmp_path):
    flags = ("--dim", "steps=1:9", "--calibration", "whole.npz")
    assert programs.convert("net.onnx", tmp_path / "net.rtm", *flags).exists()
