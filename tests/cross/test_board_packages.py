"""The .deb and the wheel for AArch64, installed as on a board, give the desktop's bytes."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pip
import pytest

from benchmarks import models, programs
from benchmarks.arm import emulator
from tests.cross.machines import BUILD, Machine
from tests.cross.test_same_bits import convert_cnn

APP = BUILD.parent / "tests/package/app"
SYSTEM_LIBRARIES = {
    "ld-linux-aarch64.so.1": "libc6",
    "libc.so.6": "libc6",
    "libm.so.6": "libc6",
    "libgcc_s.so.1": "libgcc-s1",
    "libstdc++.so.6": "libstdc++6",
}
# The last versions in the libstdc++ of each release of GCC, from its manual's "ABI Policy".
LIBSTDCXX = {
    11: {"GLIBCXX": (3, 4, 29), "CXXABI": (1, 3, 13)},
    12: {"GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13)},
    13: {"GLIBCXX": (3, 4, 32), "CXXABI": (1, 3, 14)},
    14: {"GLIBCXX": (3, 4, 33), "CXXABI": (1, 3, 15)},
}
# The oldest GCC among the distributions that have each release of glibc.
GCC_OF_MANYLINUX = {34: 11, 35: 12, 36: 12, 38: 13, 39: 14}


def call(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout


def package(pattern):
    (file,) = (BUILD / "packages").glob(pattern)
    return file


def libraries_of(file):
    listing = call("readelf", "--dynamic", file, text=True)
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", listing))


def assert_runs_on(file, glibc, gcc):
    """By the versions of the symbols that it takes."""
    limits = {"GLIBC": (2, glibc), "GCC": (gcc, 0, 0), **LIBSTDCXX[gcc]}
    listing = call("readelf", "--version-info", file, text=True)
    versions = re.findall(r"Name: ([A-Z]+)_([0-9.]+)", listing)
    assert versions
    for library, version in versions:
        assert tuple(map(int, version.split("."))) <= limits[library], (library, version)


@pytest.fixture(scope="module")
def cnn(tmp_path_factory):
    """An int8 model, its inputs, and its outputs on the desktop."""
    model, inputs = convert_cnn(tmp_path_factory.mktemp("cnn"), "static")
    outputs = programs.run(model, inputs)
    assert np.ptp(outputs[0]) > 0
    return model, inputs, [output.tobytes() for output in outputs]


def assert_rt_gives_the_desktop_s_bytes(qemu, folder, cnn):
    model, inputs, expected = cnn
    outputs = programs.run(model, inputs, call=Machine("board", qemu, folder, ()).call)
    assert [output.tobytes() for output in outputs] == expected


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A board's file system. dpkg installs the package only if that has its dependencies."""
    folder = tmp_path_factory.mktemp("board") / "root"
    shutil.copytree(models.CACHE.parent / "board-root", folder, symlinks=True)
    dpkg = ["dpkg", f"--root={folder}", "--log=/dev/null", "--force-not-root,bad-path"]
    call(*dpkg, "--install", package("librt_*_arm64.deb"))
    assert b"Status: install ok installed" in call(*dpkg, "--status", "librt:arm64")
    return folder


def qemu_in(root):
    return ("qemu-aarch64", "-cpu", "cortex-a72", "-L", root)


def test_the_deb_names_what_its_rt_needs(root):
    def field(name):
        return call("dpkg-deb", "--field", package("*.deb"), name, text=True).strip()

    assert field("Architecture") == "arm64"
    assert [path.name for path in (root / "usr/bin").glob("rt*")] == ["rt"]
    depends = dict(re.findall(r"([^ ,]+)(?: \(>= (?:2\.)?(\d+)\))?", field("Depends")))
    rt = root / "usr/bin/rt"
    assert set(depends) == {SYSTEM_LIBRARIES[name] for name in libraries_of(rt)}
    assert_runs_on(rt, int(depends["libc6"]), int(depends["libstdc++6"]))


def test_the_deb_s_rt(root, cnn):
    assert_rt_gives_the_desktop_s_bytes(qemu_in(root), root / "usr/bin", cnn)


def test_an_app_links_the_deb_s_runtime(root, cnn, tmp_path):
    model, inputs, expected = cnn
    environment = {**os.environ, "PKG_CONFIG_LIBDIR": str(root / "usr/lib/pkgconfig")}
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "rt", env=environment, text=True))
    call("aarch64-linux-gnu-gcc", APP / "main.c", *flags, "-o", tmp_path / "app")
    assert call(*qemu_in(root), tmp_path / "app", model, input=inputs["x"].tobytes()) == expected[0]


@pytest.mark.long
def test_an_app_finds_the_deb_s_other_libraries(root, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(app LANGUAGES CXX)
        find_package(rt REQUIRED COMPONENTS image text audio)
        add_executable(app "{APP}/extras.cpp")
        target_link_libraries(app PRIVATE rt::image rt::text rt::audio)
    """)
    flags = [
        f"--toolchain={BUILD.parent}/toolchains/aarch64.cmake",
        f"-DCMAKE_PREFIX_PATH={root}/usr",
        f"-DCMAKE_EXE_LINKER_FLAGS=-L{root}/usr/lib/aarch64-linux-gnu",
    ]
    call("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja", *flags)
    call("cmake", "--build", tmp_path / "build")
    call(*qemu_in(root), tmp_path / "build/app")


def python(venv, *arguments):
    """Runs the arm64 Python of an environment, which also sees the peers' NumPy."""
    variables = ("-E", f"PYTHONPATH={emulator.WHEELS}", "-E", "OPENBLAS_NUM_THREADS=1")
    command = [*qemu_in(emulator.SYSTEM), *variables, venv / "bin/python", *arguments]
    return programs.capture(list(map(str, command)), cwd=venv)


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """pip runs in the arm64 Python, so it is that which accepts the wheel's tags."""
    folder = tmp_path_factory.mktemp("venv")
    call(*qemu_in(emulator.SYSTEM), emulator.PYTHON, "-m", "venv", "--without-pip", folder)
    install = ("install", "--no-index", "--no-compile", "--disable-pip-version-check")
    programs.succeeded(python(folder, Path(pip.__file__).parent, *install, package("*.whl")))
    return folder


def installed(venv):
    return venv / f"lib/python3.{sys.version_info.minor}/site-packages/rt_infer"


@pytest.mark.long
def test_the_wheel_s_tag_is_true(venv):
    glibc = min(map(int, re.findall(r"manylinux_2_(\d+)_aarch64", package("*.whl").name)))
    (module,) = installed(venv).glob("_native*.so")
    for file in (module, installed(venv) / "bin/rt"):
        assert libraries_of(file) <= set(SYSTEM_LIBRARIES)
        assert_runs_on(file, glibc, GCC_OF_MANYLINUX[glibc])


SCRIPT = """
import sys
import numpy as np
import rt_infer

for output in rt_infer.Session(sys.argv[1], threads=2).run(np.load(sys.argv[2])):
    print(output.tobytes().hex())
"""


@pytest.mark.long
def test_the_wheel_gives_the_desktop_s_bytes(venv, cnn, tmp_path):
    model, inputs, expected = cnn
    np.save(tmp_path / "x.npy", inputs["x"])
    result = programs.succeeded(python(venv, "-c", SCRIPT, model, tmp_path / "x.npy"))
    assert list(map(bytes.fromhex, result.stdout.split())) == expected
    # The command `rt` executes this, which QEMU cannot follow.
    assert_rt_gives_the_desktop_s_bytes(qemu_in(emulator.SYSTEM), installed(venv) / "bin", cnn)


@pytest.mark.long
def test_the_wheel_says_that_it_cannot_convert(venv):
    for arguments, start in (
        (["-c", "import rt_infer; rt_infer.convert('a.onnx')"], "rt_infer.ConversionError"),
        (["bin/rt-convert", "a.onnx"], "rt-convert"),
    ):
        result = python(venv, *arguments)
        assert result.returncode == 1
        assert re.search(f"^{start}: .*no converter.*on a desktop", result.stderr, re.M)
