"""The wheel in an empty virtual environment, used from a folder outside the checkout."""

import ast
import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from tests.python.onnx_graphs import Graph, assert_close, node, normal

APP = """
import sys
import numpy as np
import rt_infer

samples = (row for row in np.load("samples.npz")["x"])
rt_infer.convert("model.onnx", "python.rtm", quantize="static", calibration=samples, target="vnni")
outputs = rt_infer.Session(rt_infer.Model("python.rtm"), threads=2).run(x=np.load("x.npy"))
np.save("y.npy", outputs["y"])
"""


def call(*command, folder=None, **variables):
    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    result = subprocess.run(
        command, cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("an empty venv")
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    call(*pip, "install", "--no-compile", wheel)
    installed = json.loads(call(*pip, "list", "--format=json"))
    assert {entry["name"].replace("_", "-") for entry in installed} == {"numpy", "rt-infer"}
    return folder


def test_python_and_both_commands_convert_and_run(venv, save, tmp_path):
    x, weights = normal(1, 64), normal(64, 32)
    save(Graph([node("MatMul", ["x", "w"], ["y"])], {"x": x}, {"w": weights}))
    np.save(tmp_path / "x.npy", x)
    np.savez(tmp_path / "samples.npz", x=normal(64, 64))

    call(venv / "bin/python", "-c", APP, folder=tmp_path)
    flags = ["-o", "command.rtm", "--quantize", "static", "--calibration", "samples.npz"]
    # With headroom in the weights, one input in five would miss the tolerance below.
    flags += ["--target", "vnni"]
    call(venv / "bin/rt-convert", "model.onnx", *flags, folder=tmp_path)
    flags = ["--input", "x=x.npy", "--output-dir", "."]
    call(venv / "bin/rt", "run", "command.rtm", *flags, folder=tmp_path)

    assert_close([np.load(tmp_path / "y.npy")], [x @ weights], tolerance=0.03)
    assert np.array_equal(np.load(tmp_path / "output_0.npy"), np.load(tmp_path / "y.npy"))
    assert (tmp_path / "python.rtm").read_bytes() == (tmp_path / "command.rtm").read_bytes()
    report = json.loads(call(venv / "bin/rt", "inspect", "python.rtm", "--json", folder=tmp_path))
    assert "int8" in {operator["precision"] for operator in report["operators"]}


def test_commands_keep_their_names_and_exit_codes(venv):
    assert not (venv / "bin/convert").exists()
    for command in ("rt", "rt-convert"):
        assert subprocess.run([venv / "bin" / command, "--wrong"]).returncode == 2
    version = call(venv / "bin/python", "-c", "import rt_infer; print(rt_infer.__version__)")
    assert call(venv / "bin/rt", "--version").split()[-1] == version.strip()


def test_only_the_c_and_cpp_libraries_come_from_the_system(site):
    package = site / "rt_infer"
    listing = call("ldd", *package.glob("_native*.so"))
    listing += call("ldd", *(package / "bin").iterdir(), LD_LIBRARY_PATH=str(package / "lib"))
    found = re.findall(r"lib(\S+)\.so\S* => (.*)", listing)
    outside = {name for name, path in found if not path.startswith(str(package))}
    assert {"c"} <= outside <= {"c", "m", "dl", "rt", "pthread", "gcc_s", "stdc++"}


def test_the_stubs_describe_the_module(rt, site):
    """By names and numbers of arguments. mypy's stubtest cannot read nanobind's functions."""

    def compare(stub, scope):
        declared = {getattr(entry, "name", "_"): entry for entry in stub.body}
        declared = {name: entry for name, entry in declared.items() if name[0] != "_"}
        assert set(declared) == {name for name in vars(scope) if name[0] != "_"} - {"version"}
        for name, entry in declared.items():
            if isinstance(entry, ast.ClassDef):
                compare(entry, getattr(scope, name))
            else:
                signature = getattr(scope, name).__doc__
                count = len(re.findall(r"\b(?:self|arg\d*:)", signature))
                assert count == len(entry.args.posonlyargs + entry.args.args), signature

    assert (site / "rt_infer/py.typed").exists()
    compare(ast.parse((site / "rt_infer/_native.pyi").read_text()), rt._native)
