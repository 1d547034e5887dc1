"""Builds the folders of `rt export` with a bare Makefile, and runs them."""

import json
import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks import programs
from tests.cross.bundles import PROGRAMS, ROOT, Core, arrays_in, call, to_measure, to_run
from tests.cross.keyword_model import keyword_model

BOARD = ROOT / "toolchains/qemu-board"
LONG = pytest.mark.long

# As a firmware's own build would: every source alike, with GCC's default of fusing multiply-adds.
MAKEFILE = """
OBJECTS := $(notdir $(patsubst %.cpp,%.o,$(wildcard library/src/librt/*.cpp) $(OWN)))
WARNINGS := -Wall -Wextra -Werror -Wno-psabi
$(notdir $(OWN:.cpp=.o)): WARNINGS += -Wno-missing-field-initializers
VPATH := library/src/librt $(dir $(OWN))
program: $(OBJECTS)
\t$(CXX) $(CXXFLAGS) $^ $(LDFLAGS) -o $@
%.o: %.cpp
\tccache $(CXX) -std=gnu++20 $(WARNINGS) $(CXXFLAGS) -Ilibrary/src -c $< -o $@
"""


@pytest.fixture(scope="module")
def keywords(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return keyword_model(quantized=True).convert(tmp_path_factory.mktemp("keywords"))


@pytest.fixture(scope="module")
def library(keywords: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("export") / "library"
    programs.call("rt", "export", keywords, "--name", "network", "-o", folder)
    return folder


def make(folder: Path, preset: str, flags: str, main: Path, data: tuple[str, bytes]) -> str:
    """Builds `folder`/library into a program with some named data, and gives what it prints."""
    name, contents = data
    (folder / "data.bin").write_bytes(contents)
    assembly = (ROOT / "runtime/tool/embed/bytes.cpp.in").read_text()
    (folder / "data.cpp").write_text(assembly.replace("@name@", name).replace("@file@", "data.bin"))
    (folder / "Makefile").write_text(MAKEFILE)
    own = f"OWN=data.cpp {main}"
    if preset == "host":
        settings, emulator = [own, f"CXXFLAGS={flags}"], []
    else:
        core = Core.of(preset)
        origins = " ".join(f"-Wl,--defsym={address}" for address in core.addresses)
        emulator = core.emulator
        settings = [
            f"{own} {BOARD}/startup.cpp",
            "CXX=arm-none-eabi-g++",
            f"CXXFLAGS={' '.join(core.flags)} {flags} -fno-exceptions -fno-rtti"
            " -ffunction-sections -fdata-sections",
            f"LDFLAGS=-nostartfiles --specs=nano.specs -Wl,--gc-sections {origins}"
            f" -T{BOARD}/memory.ld",
        ]
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count()
    call("make", "--silent", "--keep-going", f"-j{jobs}", *settings, folder=folder)
    return call(*emulator, folder / "program")


@LONG
def test_a_cortex_m4_gives_the_desktops_bytes(
    keywords: Path, library: Path, tmp_path: Path
) -> None:
    shutil.copytree(library, tmp_path / "library")
    inputs = keyword_model(quantized=True).inputs
    data = ("input", b"".join(x.tobytes() for x in inputs.values()))
    main = ROOT / "examples/firmware/main.cpp"
    printed = make(tmp_path, "cortex-m4", "-Os -DRT_FIRMWARE_RUNS=1", main, data)
    assert printed.split()[-1] == programs.run(keywords, inputs)[0].tobytes().hex()

    assert "rt_dsp_slide" in call("arm-none-eabi-nm", tmp_path / "program")
    code, constants = call("arm-none-eabi-size", tmp_path / "program").splitlines()[1].split()[:2]
    flash = int(code) + int(constants) - keywords.stat().st_size - len(data[1])
    print(f"flash {flash}")
    assert flash <= 61 * 1024


@LONG
@pytest.mark.parametrize(
    ("preset", "flags", "isa"),
    [
        ("cortex-m55", "-O2", "helium"),
        ("cortex-m0plus", "-Os", "scalar"),
        ("host", "-O2 -march=native", "scalar"),
    ],
)
def test_every_operator_gives_the_desktops_bytes(
    preset: str, flags: str, isa: str, examples: list[Path], keywords: Path, tmp_path: Path
) -> None:
    files = [keywords, *(example / "model.rtm" for example in examples)]
    names = [word for i in range(len(files)) for word in ("--name", f"m{i}")]
    programs.call("rt", "export", *files, *names, "-o", tmp_path / "library")
    # The program takes the models from its bundle, so one array is enough to compile.
    for source in (tmp_path / "library/src/librt").glob("rt_model_m[1-9]*.cpp"):
        source.unlink()

    inputs = keyword_model(quantized=True).inputs
    bundle = to_measure(keywords, [(isa, 1)]) + to_run(inputs.values())
    expected = programs.run(keywords, inputs)
    for example in examples:
        ports = json.loads(programs.call("rt", "inspect", example / "model.rtm", "--json"))
        count, each = len(ports["inputs"]), len(ports["inputs"]) + len(ports["outputs"])
        arrays = arrays_in(example / "runs.npy")
        bundle += to_measure(example / "model.rtm", [])
        for first in range(0, len(arrays), each):
            bundle += to_run(arrays[first : first + count])
            expected += arrays[first + count : first + each]

    printed = make(tmp_path, preset, flags, PROGRAMS / "replay_bundle.cpp", ("bundle", bundle))
    memory, *outputs = printed.splitlines()
    assert outputs == [y.tobytes().hex() for y in expected]

    # The header's sizes include the handle of the C API.
    usual, tight = memory.split()
    check = tmp_path / "check.c"
    check.write_text(
        f'#include "m0.h"\n_Static_assert(M0_MEMORY_BYTES - {usual}U < 256, "");\n'
        f'_Static_assert(M0_TIGHT_MEMORY_BYTES - {tight}U < 256, "");\n'
    )
    compiler = ["cc"] if preset == "host" else ["arm-none-eabi-gcc", *Core.of(preset).flags]
    call(*compiler, "-fsyntax-only", "-Ilibrary/src", check, folder=tmp_path)


@LONG
def test_the_folders_own_makefile_and_examples_work(
    keywords: Path, library: Path, tmp_path: Path
) -> None:
    folder = shutil.copytree(library, tmp_path / "library")
    zeros = {name: np.zeros_like(x) for name, x in keyword_model(quantized=True).inputs.items()}
    expected = programs.run(keywords, zeros)[0].tobytes()
    # Without optimization or --gc-sections, every symbol that a source names must be there.
    strict = "CFLAGS=-std=c99 -pedantic -Wall -Wextra -Wundef -Werror"
    printed = call("make", "-s", "example", "CXXFLAGS=-O0 -DARDUINO=10819", strict, folder=folder)
    assert printed.strip() == expected.hex()

    sketch = ["-include", PROGRAMS / "arduino.h", "-x", "c++", "examples/RunModel/RunModel.ino"]
    call("c++", "-std=gnu++11", "-Isrc", *sketch, "-x", "none", "build/libnetwork.a", folder=folder)
    assert bytes(map(int, call(folder / "a.out").split())) == expected


def test_the_folder_has_only_the_models_operators_and_unique_names(library: Path) -> None:
    sources = [file.name for file in library.glob("src/**/*.cpp")]
    assert len(sources) == len(set(sources))
    assert "rt_runtime_core_ops_conv.cpp" in sources
    assert "rt_runtime_core_ops_attention.cpp" not in sources
    assert "Apache License" in (library / "LICENSE-flatbuffers.txt").read_text()
    assert json.loads((library / "library.json").read_text())["name"] == "network"
    assert not [file for file in library.rglob("*.*") if "@name@" in file.read_text()]


def compile_for_m4(library: Path, source: str, *flags: str) -> tuple[int, str]:
    command = ["arm-none-eabi-g++", "-std=gnu++20", "-O2", *Core.of("cortex-m4").flags, *flags]
    result = programs.capture([*command, "-Isrc", "-S", "-o", "-", source], cwd=library)
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("-std=gnu++17", "librt needs C++20"),
        ("-ffast-math", "-fno-fast-math"),
        ("-ffinite-math-only", "-fno-fast-math"),
        ("-funsafe-math-optimizations", "-fno-fast-math"),
        ("-fsingle-precision-constant", "remove -fsingle-precision-constant"),
    ],
)
def test_flags_that_change_results_are_refused(flag: str, words: str, library: Path) -> None:
    status, text = compile_for_m4(library, "src/librt/rt_runtime_core_base_version.cpp", flag)
    assert status != 0
    assert words in text


def test_the_sources_turn_contraction_off(library: Path, tmp_path: Path) -> None:
    source = tmp_path / "sum.cpp"
    source.write_text("float f(float a, float b, float c) { return a * b + c; }")
    assert "vfma" in compile_for_m4(library, str(source))[1]
    status, text = compile_for_m4(library, str(source), "-include", "src/librt/rt_config.h")
    assert status == 0
    assert "vfma" not in text
    assert all('#include "rt_config.h"' in f.read_text() for f in library.glob("src/**/*.cpp"))


def refusal(*arguments: str | Path) -> str:
    result = programs.attempt("rt", "export", *arguments)
    assert result.returncode == 1
    return result.stderr


def test_an_empty_folder_is_filled_and_any_other_is_kept(keywords: Path, tmp_path: Path) -> None:
    call(programs.path("rt"), "export", keywords, "-o", ".", folder=tmp_path)
    (tmp_path / "README.md").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    assert not [path for path in before if path.name.startswith(".")]
    for target in (tmp_path, tmp_path / "README.md"):
        assert "is not an empty folder" in refusal(keywords, "-o", target)
    assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize("name", ["", "new"])
def test_a_full_disk_leaves_nothing(name: str, keywords: Path, tmp_path: Path) -> None:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    command = [str(programs.path("rt")), "export", str(keywords), "-o", str(tmp_path / name)]
    result = programs.capture(command, preexec_fn=limit)
    assert result.returncode == 1
    assert "File too large" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_damaged_model_is_refused(keywords: Path, tmp_path: Path) -> None:
    damaged = bytearray(keywords.read_bytes())
    damaged[-200] ^= 1
    (tmp_path / "damaged.rtm").write_bytes(damaged)
    assert "damaged.rtm" in refusal(keywords, tmp_path / "damaged.rtm", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_names_come_from_the_files_and_must_be_usable(keywords: Path, tmp_path: Path) -> None:
    files = [shutil.copy(keywords, tmp_path / name) for name in ("wake word.v2.rtm", "2d.rtm")]
    programs.call("rt", "export", *files, "-o", f"{tmp_path}/a/b/")
    headers = {file.name for file in tmp_path.glob("a/b/src/*.h")}
    assert headers == {"wake_word_v2.h", "model_2d.h"}

    for name in ("class", "signal", "rt_config", "a-b", "../x"):
        assert f"'{name}'" in refusal(keywords, "--name", name, "-o", tmp_path / "out")
    assert "another model has that name" in refusal(keywords, keywords, "-o", tmp_path / "out")
    files = (keywords, keywords, "--name", "k", "--name", "k_tight")
    assert "another model has that name" in refusal(*files, "-o", tmp_path / "out")


def test_the_folders_makefile_compiles_again_for_other_flags(library: Path, tmp_path: Path) -> None:
    folder = shutil.copytree(library, tmp_path / "library")
    target = "build/rt_runtime_core_base_version.o"
    printed = [call("make", target, f"CXXFLAGS=-O{level}", folder=folder) for level in "001"]
    assert [f"-o {target}" in text for text in printed] == [True, False, True]
