"""What is particular to Windows: the DLL, the headers that go with it, and paths and streams."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks import programs
from tests.cross.machines import MACHINES, WINDOWS
from tests.cross.test_same_bits import convert_cnn, outputs_in
from tests.python.onnx_graphs import Graph, node, normal
from tests.python.tiny_decoder import CHATML, write_tiny_decoder

pytestmark = pytest.mark.skipif(WINDOWS not in MACHINES, reason="Wine needs an x86 machine")

ROOT = Path(__file__).parents[2]
INCLUDE = ROOT / "runtime/include"
HEADERS = sorted((INCLUDE / "rt").iterdir())
C_HEADERS = [header for header in HEADERS if header.name.startswith("rt")]
BUILD = WINDOWS.programs.parent
MINGW = "x86_64-w64-mingw32-"
LLVM = os.environ.get("RT_CLANG_VERSION", "22")
MSVC = (f"clang-{LLVM}", "--target=x86_64-pc-windows-msvc", "-ffreestanding")
STRICT = ("-pedantic-errors", "-Wall", "-Wextra", "-Werror", f"-I{INCLUDE}")
# No code page has all of these, and the last takes two units of UTF-16.
FOREIGN = "größe 模型 😀"


def run(*command, stdin=b""):
    """The bytes that a command prints. It must succeed."""
    result = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, check=False)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")[-4000:]
    return result.stdout


def rt_exe(*arguments, stdin=b""):
    return run(*WINDOWS.emulator, WINDOWS.programs / "rt.exe", *arguments, stdin=stdin)


def describe(program):
    return run(f"{MINGW}objdump", "-p", program).decode()


def imports(program):
    return {name.lower() for name in re.findall(r"DLL Name: (\S+)", describe(program))}


def including(headers):
    return "".join(f"#include <rt/{header.name}>\n" for header in headers).encode()


@pytest.fixture(scope="module")
def cnn(tmp_path_factory):
    """A folder with the model of run_in_c, and the lines that the program must print there."""
    folder = tmp_path_factory.mktemp("cnn")
    model, inputs = convert_cnn(folder, "static")
    model = model.rename(folder / "modèle-模型.rtm")
    x = (np.arange(inputs["x"].size, dtype=np.float32) % 7 / 4).reshape(inputs["x"].shape)
    programs.call("rt", "run", model, *programs.input_flags({"x": x}, folder), "-o", folder)
    words = np.load(folder / "output_0.npy").view(np.uint32).ravel()
    assert len(set(words)) > 50
    return folder, [WINDOWS.sets[-1], *map(str, words)]


@pytest.fixture
def runs_the_cnn(cnn, monkeypatch):
    folder, expected = cnn
    monkeypatch.chdir(folder)
    return lambda program: run(*WINDOWS.emulator, program).decode().split() == expected


def test_a_c_program_gets_the_desktops_bits_from_the_dll(runs_the_cnn):
    assert "rt.dll" in imports(WINDOWS.programs / "run_in_c.exe")
    assert runs_the_cnn(WINDOWS.programs / "run_in_c.exe")


def test_the_dll_exports_the_c_api_and_needs_only_the_system():
    dll = WINDOWS.programs / "rt.dll"
    table = describe(dll).partition("[Ordinal/Name Pointer] Table")[2].partition("\n\n")[0]
    archives = [*BUILD.glob("runtime/librt_runtime.a"), *BUILD.glob("runtime/tasks/*/*.a")]
    defined = re.findall(r" T (rt_\w+)", run(f"{MINGW}nm", *archives).decode())
    assert {"rt_model_open", "rt_session_set_image"} <= set(defined)
    assert sorted(re.findall(r"\] (\S+)", table)) == sorted(defined)
    assert imports(dll) == {"kernel32.dll", "msvcrt.dll"}


def test_the_headers_have_no_gnu_extension():
    for header in HEADERS:
        found = re.findall(r"\b__(?!cplusplus|VA_ARGS__)\w+|gnu::|pragma GCC", header.read_text())
        assert not found, header
    for language in (("-xc", "-std=c99"), ("-xc++", "-std=c++11")):
        run(*MSVC, *STRICT, *language, "-fsyntax-only", "-", stdin=including(C_HEADERS))


@pytest.mark.long
def test_the_headers_are_standard_and_may_follow_windows_h():
    """It has macros such as RT_VERSION and `near`."""
    source = b"#include <windows.h>\n" + including(HEADERS)
    run(f"{MINGW}g++-posix", *STRICT, "-xc++", "-std=c++20", "-fsyntax-only", "-", stdin=source)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder


@pytest.mark.long
@pytest.mark.parametrize("library", ["rt.lib", "rt.def"])
def test_a_program_for_msvcs_abi_uses_the_installed_dll(library, prefix, runs_the_cnn, tmp_path):
    """Microsoft's headers and start-up code are not here, so a few lines stand in for them."""
    (tmp_path / "stdio.h").write_text("int printf(const char*, ...);\n")
    (tmp_path / "msvcrt.def").write_text("LIBRARY msvcrt.dll\nEXPORTS\nprintf\nmemset\nexit\n")
    (tmp_path / "start.c").write_text(
        "int _fltused, main(void); void exit(int); void start(void) { exit(main()); }\n"
    )
    inputs = []
    for source in (ROOT / "tests/programs/run_in_c.c", tmp_path / "start.c"):
        inputs.append(tmp_path / f"{source.stem}.obj")
        run(*MSVC, f"-I{prefix}/include", f"-I{tmp_path}", "-c", source, "-o", inputs[-1])
    link = (f"lld-link-{LLVM}", "-machine:x64")
    for file in (tmp_path / "msvcrt.def", prefix / "lib/rt" / library):
        inputs.append(tmp_path / f"{file.stem}.lib" if file.suffix == ".def" else file)
        if file.suffix == ".def":
            run(*link, f"-def:{file}", f"-out:{inputs[-1]}")
    run(*link, "-entry:start", "-subsystem:console", f"-out:{tmp_path}/app.exe", *inputs)
    shutil.copy(prefix / "bin/rt.dll", tmp_path)
    assert runs_the_cnn(tmp_path / "app.exe")


@pytest.mark.long
def test_an_app_finds_the_installed_package(prefix, runs_the_cnn, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(app C)
        find_package(rt 0.1 REQUIRED COMPONENTS dll)
        foreach(library rt dll)
          add_executable(with_${{library}} {ROOT}/tests/programs/run_in_c.c)
          target_link_libraries(with_${{library}} PRIVATE rt::${{library}})
        endforeach()
    """)
    toolchain = ("--toolchain", ROOT / "toolchains/windows.cmake")
    run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path, *toolchain, f"-Drt_ROOT={prefix}")
    run("cmake", "--build", tmp_path)
    package = prefix / "lib/pkgconfig/rt.pc"
    flags = run("pkg-config", "--cflags", "--libs", package).decode().split()
    source, program = ROOT / "tests/programs/run_in_c.c", tmp_path / "with_pkg_config.exe"
    run(f"{MINGW}gcc-posix", "-static", source, *flags, "-o", program)
    assert runs_the_cnn(program)
    assert runs_the_cnn(tmp_path / "with_rt.exe")
    shutil.copy(prefix / "bin/rt.dll", tmp_path)
    assert runs_the_cnn(tmp_path / "with_dll.exe")
    assert imports(prefix / "bin/rt.exe") == {"kernel32.dll", "msvcrt.dll", "shell32.dll"}


@pytest.mark.long
@pytest.mark.parametrize("suite", ["windows_tests", "thread_tests", "compatibility_tests"])
def test_suite(suite):
    assert "Status: SUCCESS" in WINDOWS.call(suite)


@pytest.mark.long
def test_no_text_becomes_a_path_but_through_path_of():
    """Wherever it did, libstdc++'s conversion from the code page would be compiled in."""
    objects = [*BUILD.glob("runtime/tool/**/*.obj"), *BUILD.glob("runtime/files/**/*.obj")]
    # CLI11 has checks on files, which rt does not use.
    objects = [file for file in objects if file.name != "main.cpp.obj"]
    symbols = run(f"{MINGW}nm", "--print-file-name", *objects).decode()
    assert "4path10_S_convertIDu" in symbols
    assert not re.findall(r".*4path10_S_convertIc.*", symbols)


@pytest.fixture
def deep(tmp_path):
    folder = tmp_path / FOREIGN / ("a" * 150) / ("b" * 150)
    folder.mkdir(parents=True)
    return folder


@pytest.mark.long
def test_paths_may_be_foreign_and_long(cnn, deep):
    folder, _ = cnn
    model = shutil.copy(folder / "modèle-模型.rtm", deep)
    x = np.random.default_rng(0).normal(size=(1, 3, 30, 26)).astype(np.float32)
    np.save(deep / "é.npy", x)
    arguments = ("run", model, "--input", deep / "é.npy", "--output-dir")
    programs.call("rt", *arguments, deep / "here")
    there = deep / FOREIGN / "new"
    rt_exe(*arguments, there)
    assert outputs_in(there) == outputs_in(deep / "here")

    (there / "output_0.npy").write_bytes(b"old")
    rt_exe("run", model, "-i", "/dev/stdin", "-o", there, stdin=(deep / "é.npy").read_bytes())
    assert outputs_in(there) == outputs_in(deep / "here")

    result = WINDOWS.attempt("rt", "run", model, "-i", deep / "ß.npy", "-o", there)
    assert result.returncode == 1
    assert f"cannot read '{deep}/ß.npy': No such file" in result.stderr


@pytest.mark.long
def test_a_folder_of_photos_with_foreign_names(deep, tmp_path):
    graph = Graph([node("Neg", ["x"], ["y"])], {"x": normal(1, 3, 24, 32)})
    model = graph.convert(tmp_path, "--camera-input")
    names = ["é.jpg", "模.png", "😀.bmp", "ü/ß.webp"]
    (deep / "ü").mkdir()
    for name in names:
        pixels = np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8)
        Image.fromarray(pixels).save(deep / name)
    programs.call("rt", "run", model, "-i", deep, "-o", tmp_path / "here")
    printed = rt_exe("run", model, "-i", deep, "-o", tmp_path / "there").decode()
    for name in names:
        assert f"{deep}/{name}\n" in printed.replace("\\", "/")
        assert outputs_in(tmp_path / "there" / name) == outputs_in(tmp_path / "here" / name)


@pytest.mark.long
def test_text_passes_unchanged(deep, tmp_path):
    (tmp_path / "chat_template.jinja").write_text(CHATML)
    model = programs.convert(write_tiny_decoder(tmp_path), deep / "model.rtm", "--context", 256)
    text = f'{FOREIGN} "quoted" \\'
    (deep / "ü.txt").write_text(text)
    for source in (("--text", text), ("--text-file", deep / "ü.txt")):
        arguments = ("tokenize", model, *source, "--json")
        printed = rt_exe(*arguments)
        assert printed == run(programs.BIN / "rt", *arguments)
        assert text in json.loads(printed)["text"]
    arguments = ("chat", model, "--max-tokens", 8)
    lines = f"{FOREIGN}\r\nA\x1aB\n".encode()
    assert rt_exe(*arguments, stdin=lines) == run(programs.BIN / "rt", *arguments, stdin=lines)


@pytest.mark.long
@pytest.mark.parametrize("isa", WINDOWS.sets)
def test_hard_floats_give_the_desktops_bits(isa, tmp_path):
    """MinGW has a C library of its own, and any pattern of bits may meet its faults."""
    unary = ["Exp", "Log", "Sqrt", "Round", "Floor", "Ceil", "Sin", "Tanh", "Erf", "Sigmoid"]
    nodes = [node(kind, ["x"], [kind]) for kind in unary]
    nodes += [node("Mod", ["x", "y"], ["Mod"], fmod=1), node("Pow", ["x", "y"], ["Pow"])]
    random = np.random.default_rng(0)
    edges = np.float32([0, -0.0, 1e-45, 0.5, -0.5, 1.5, 2.5, 2**23 - 0.5, np.inf, -np.inf, np.nan])
    inputs = {}
    for name, pairs in zip("xy", np.meshgrid(edges, edges), strict=True):
        patterns = random.integers(0, 2**32, 50_000, np.uint32).view(np.float32)
        usual = random.normal(0, 4, 50_000).astype(np.float32)
        inputs[name] = np.concatenate([pairs.ravel(), patterns, usual])
    graph = Graph(nodes, inputs, outputs=[*unary, "Mod", "Pow"])
    model = graph.convert(tmp_path, "--quantize", "none")
    arguments = ("run", model, *programs.input_flags(inputs, tmp_path), "--output-dir")
    programs.call("rt", *arguments, tmp_path / "here")
    rt_exe(*arguments, tmp_path / "there", "--isa", isa)
    here, there = outputs_in(tmp_path / "here"), outputs_in(tmp_path / "there")
    assert len(here) == len(nodes)
    assert [name for name in here if here[name] != there[name]] == []
