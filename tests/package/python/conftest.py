"""Builds the wheel once. The tests of the API import it, unpacked, beside torch and onnx."""

import importlib
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import onnx
import pytest

ROOT = Path(__file__).parents[3]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker runs this folder, since a second would build the wheel in the same place."""
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.xdist_group("wheel"))


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """With the flags of the release build and an installed nanobind, ccache has nearly all."""
    folder = tmp_path_factory.mktemp("wheel")
    cache = ROOT / "build/release/CMakeCache.txt"
    strict = cache.exists() and re.search("^RT_WERROR:BOOL=ON", cache.read_text(), re.MULTILINE)
    command = [sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", ROOT]
    command += ["--config-settings", f"cmake.define.RT_WERROR={'ON' if strict else 'OFF'}"]
    subprocess.run([*command, "--wheel-dir", folder], check=True)
    (file,) = folder.glob("*.whl")
    return file


@pytest.fixture(scope="session")
def site(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with zipfile.ZipFile(wheel) as archive:
        for entry in archive.infolist():
            Path(archive.extract(entry, folder)).chmod(entry.external_attr >> 16)
    return folder


@pytest.fixture(scope="session")
def rt(site):
    """The module rt_infer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        return importlib.import_module("rt_infer")


@pytest.fixture
def save(tmp_path):
    """save(graph) gives the path of an ONNX file."""

    def write(graph):
        onnx.save(graph.model(), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return write
