"""What is particular to rt.wasm. The tests of every machine cover its results."""

import json
import re
import shutil

import numpy as np
import pytest
import wasmtime

from benchmarks import programs
from tests.cross.machines import WASMTIME
from tests.python.onnx_graphs import Graph, node, normal

long = pytest.mark.long
X = normal(2, 3)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with model.rtm and x.npy."""
    monkeypatch.chdir(tmp_path)
    Graph([node("Neg", ["x"], ["y"]), node("Abs", ["x"], ["z"])], {"x": X}, {}, ["y", "z"]).convert(
        tmp_path
    )
    np.save("x.npy", X)
    return tmp_path


def test_every_operator_on_every_kernel_set(examples):
    """Which relaxed sets there are depends on the CPU under wasmtime."""
    lines = [
        line.split(" ", 2) for line in WASMTIME.call("replay_examples", *examples).splitlines()
    ]
    sets = list(dict.fromkeys(isa for _, isa, _ in lines))
    assert sets[:2] == ["scalar", "simd128"]
    assert lines == [["same", isa, str(example)] for example in examples for isa in sets]


@long
@pytest.mark.parametrize("program", ["wasi_tests", "compatibility_tests"])
def test_suite(program):
    assert "Status: SUCCESS" in WASMTIME.call(program)


@long
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("--help", 0),
        ("run --help", 0),
        ("--version", 0),
        ("run model.rtm --input x.npy", 2),
        ("", 2),
        ("run model.rtm --threads many", 2),
        ("inspect model.rtm --json=perhaps", 2),
        ("verify absent.rtm", 1),
        ("verify x.npy", 1),
        ("verify .", 1),
        ("run model.rtm --input model.rtm -o out", 1),
        ("run model.rtm --input absent.npy -o out", 1),
        ("run model.rtm --input x.npy --output-dir x.npy/out", 1),
    ],
)
def test_it_speaks_as_the_desktop_does(folder, arguments, status):
    there, here = (runner.attempt("rt", *arguments.split()) for runner in (WASMTIME, programs))
    # Only the desktop's rt has that command.
    export = re.compile(r"^  (rt )?export .*\n|, export\b", re.MULTILINE)
    expected = [export.sub("", text) for text in (here.stdout, here.stderr)]
    assert [there.returncode, there.stdout, there.stderr] == [status, *expected]


@long
def test_verify_and_inspect(folder):
    assert "is intact" in WASMTIME.call("rt", "verify", "model.rtm")
    there = json.loads(WASMTIME.call("rt", "inspect", "model.rtm", "--json"))
    assert there["outputs"] == programs.inspect(folder / "model.rtm")["outputs"]

    damaged = bytearray((folder / "model.rtm").read_bytes())
    damaged[-1] ^= 1
    (folder / "model.rtm").write_bytes(damaged)
    there, here = (runner.attempt("rt", "verify", "model.rtm") for runner in (WASMTIME, programs))
    assert (there.returncode, there.stderr) == (1, here.stderr)


@long
def test_a_failure_leaves_no_file(folder):
    (folder / "out/output_1.npy").mkdir(parents=True)
    result = WASMTIME.attempt("rt", "run", "model.rtm", "-i", "x.npy", "-o", "out")
    assert result.returncode == 1
    assert "output_1.npy" in result.stderr
    assert [file.name for file in (folder / "out").iterdir()] == ["output_1.npy"]


@long
def test_a_link_is_followed(folder):
    (folder / "out").mkdir()
    shutil.copy("x.npy", "target.npy")
    (folder / "out/output_0.npy").symlink_to("../target.npy")
    WASMTIME.call("rt", "run", "model.rtm", "-i", "x.npy", "-o", "out")
    np.testing.assert_array_equal(np.load("target.npy"), -X)


@pytest.fixture(scope="module")
def stock():
    """With wasmtime's default configuration."""
    engine = wasmtime.Engine()
    return engine, wasmtime.Module.from_file(engine, WASMTIME.programs / "rt.wasm")


@long
@pytest.mark.parametrize(
    ("name", "prefix"), [(".", ""), (".", "./"), ("/", "/"), ("/a/b", "/a/b/"), ("a", "a/")]
)
def test_a_host_that_opens_one_folder(folder, stock, name, prefix):
    engine, module = stock

    def call(*arguments):
        system = wasmtime.WasiConfig()
        system.argv = ["rt", *arguments]
        system.preopen_dir(str(folder), name)
        system.stdout_file = str(folder / "printed")
        store, linker = wasmtime.Store(engine), wasmtime.Linker(engine)
        store.set_wasi(system)
        linker.define_wasi()
        linker.instantiate(store, module).exports(store)["_start"](store)
        return (folder / "printed").read_text()

    call("run", f"{prefix}model.rtm", "-i", f"{prefix}x.npy", "-o", f"{prefix}é/out/")
    np.testing.assert_array_equal(np.load(folder / "é/out/output_0.npy"), -X)
    assert json.loads(call("bench", f"{prefix}model.rtm", "--runs", "2", "--json"))["isa"]
    with pytest.raises(wasmtime.ExitTrap) as ending:
        call("verify", "/elsewhere/model.rtm")
    assert ending.value.code == 1
