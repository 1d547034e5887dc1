"""Compares the memory that the desktop works out for a target with what the target reports."""

import re
from pathlib import Path

import numpy as np
import pytest

from benchmarks import models, programs
from tests.cross.bundles import PROGRAMS, ROOT, Core, call, to_measure
from tests.cross.keyword_model import keyword_model
from tests.cross.machines import ARMV7, aarch64
from tests.python.onnx_graphs import Graph, node, normal

TINY = ["kws_ref_model", "vww_96_int8", "pretrainedResnet_quant", "ad01_int8"]
THREADS = (1, 3)
LONG = pytest.mark.long


def convolution(channels: int, side: int, taps: int, groups: int = 1) -> Graph:
    layer = node("Conv", ["x", "w"], ["y"], group=groups, pads=[taps // 2] * 4)
    weights = normal(channels, channels // groups, taps, taps)
    return Graph([layer], {"x": normal(1, channels, side, side)}, {"w": weights})


@pytest.fixture(scope="module")
def files(examples: list[Path], tmp_path_factory: pytest.TempPathFactory) -> list[Path]:
    """Every operator's examples, layers that fill the largest tiles, and MLPerf Tiny's models."""
    found = [example / "model.rtm" for example in examples]
    graphs = [
        convolution(32, 56, 3),
        convolution(144, 10, 3),
        convolution(208, 40, 7, groups=208),
        convolution(24, 9, 3, groups=24),
        Graph(
            [node("MatMul", ["x", "w"], ["y"])], {"x": normal(110, 5000)}, {"w": normal(5000, 16)}
        ),
    ]
    for graph in graphs:
        for precision in ("none", "dynamic"):
            found.append(graph.convert(tmp_path_factory.mktemp("layer"), "--quantize", precision))
    found.append(keyword_model(quantized=True).convert(tmp_path_factory.mktemp("keywords")))
    if data := models.data_folder():
        folder = tmp_path_factory.mktemp("tiny")
        found += [programs.convert(data / f"tiny/{n}.tflite", folder / f"{n}.rtm") for n in TINY]
    return found


def build(preset: str, target: str, *settings: str) -> Path:
    """With no emulator."""
    folder = ROOT / "build" / f"{preset}-embedded"
    addition = f"-DCMAKE_PROJECT_rt_INCLUDE={PROGRAMS}/replay_bundle.cmake"
    call("cmake", "--preset", preset, "-B", folder, "-DRT_WERROR=ON", addition, *settings)
    call("cmake", "--build", folder, "--target", target)
    return folder / "bin" / target


def reported(preset: str, emulator: list[str], files: list[Path], sets: list[str]) -> np.ndarray:
    """[file][threads][usual, tight], for whichever set takes the most."""
    folder = ROOT / "build" / f"{preset}-embedded"
    folder.mkdir(parents=True, exist_ok=True)
    sessions = [(isa, threads) for isa in sets for threads in THREADS]
    (folder / "bundle").write_bytes(b"".join(to_measure(file, sessions) for file in files))
    program = build(preset, "replay_bundle", "-DRT_FIRMWARE_MODEL=")
    numbers = np.array(call(*emulator, program).split(), np.int64)
    return numbers.reshape(len(files), len(sets), len(THREADS), 2).max(axis=1)


def planned(files: list[Path], folder: str, system: str, bits: int) -> np.ndarray:
    def memory(file: Path, threads: int) -> list[int]:
        text = programs.call("rt_describe", file, folder, system, threads)
        return [int(pair[bits == 64]) for pair in re.findall(r"\? (\d+) : (\d+)", text)]

    return np.array([[memory(file, threads) for threads in THREADS] for file in files])


@pytest.mark.parametrize(
    ("preset", "isa"),
    [
        ("cortex-m4", "dsp"),
        pytest.param("cortex-m55", "helium", marks=LONG),
        pytest.param("cortex-m0plus", "scalar", marks=LONG),
    ],
)
def test_a_microcontroller_takes_what_was_planned(preset: str, isa: str, files: list[Path]) -> None:
    taken = reported(preset, Core.of(preset).emulator, files, ["scalar", isa])
    spare = planned(files, isa, "bare", 32) - taken
    print(f"exact for {(spare == 0).all(axis=(1, 2)).sum()} of {len(files)}; {spare[:, 0].max()}")
    assert spare.min() == 0
    # The desktop counts 8 bytes for each of the pointers to 4 pixels under a 7x7 window.
    assert (spare.max(axis=(0, 2)) <= np.array(THREADS) * (4 * 4 * 7 * 7 + 64)).all()
    assert np.median(spare) == 0


@LONG
@pytest.mark.parametrize(("preset", "bits"), [("aarch64", 64), ("armv7", 32)])
def test_a_board_takes_no_more_than_was_planned(preset: str, bits: int, files: list[Path]) -> None:
    machine = ARMV7 if preset == "armv7" else aarch64("max", "dotprod", "i8mm")
    taken = reported(preset, list(machine.emulator), files, list(machine.sets))
    spare = planned(files, "arm", "hosted", bits) - taken
    print(f"spare bytes with one thread: median {np.median(spare[:, 0])}, {spare[:, 0].max()}")
    assert spare.min() >= 0
    assert spare[:, 0].max() < 1 << 20


def test_this_machine_takes_no_more_than_was_planned(files: list[Path]) -> None:
    def memory(file: Path, threads: int) -> int:
        text = programs.call("rt", "verify", file, "--threads", threads)
        return int(text.split("A session takes ")[1].split()[0])

    taken = np.array([[memory(file, threads) for threads in THREADS] for file in files])
    own = planned(files, "native", "hosted", 64)[..., 0]
    assert (taken <= own).all()
    assert (own <= planned(files, "any other folder", "hosted", 64)[..., 0]).all()


@pytest.mark.parametrize("preset", ["cortex-m4", pytest.param("armv7", marks=LONG)])
def test_a_model_is_embedded_without_an_emulator(preset: str, tmp_path: Path) -> None:
    graph = keyword_model(quantized=True)
    model = graph.convert(tmp_path)
    settings = [f"-DRT_FIRMWARE_MODEL={model}", "-DRT_FIRMWARE_INPUT=", "-DRT_BUILD_EXAMPLES=ON"]
    emulator = ARMV7.emulator if preset == "armv7" else Core.of(preset).emulator
    printed = call(*emulator, build(preset, "firmware", *settings))
    zeros = {name: np.zeros_like(x) for name, x in graph.inputs.items()}
    assert printed.split()[-1] == programs.run(model, zeros)[0].tobytes().hex()


def test_a_model_beyond_32_bits_does_not_compile_there(tmp_path: Path) -> None:
    expand = node("Expand", ["x", "shape"], ["y"])
    shape = {"shape": np.array([(1 << 14) + 1, 1 << 14])}
    model = Graph([expand], {"x": np.zeros((1, 1), np.uint8)}, shape).convert(tmp_path)
    source = tmp_path / "header.cpp"
    description = programs.call("rt_describe", model, "dsp", "bare", 1)
    source.write_text("#include <string_view>\nusing std::size_t;\n" + description)
    call("c++", "-std=c++20", "-fsyntax-only", source)
    result = programs.capture(["arm-none-eabi-g++", "-std=c++20", "-fsyntax-only", str(source)])
    assert "too large for this target" in result.stderr


@pytest.mark.parametrize("threads", ["0", "1025", "two"])
def test_a_wrong_count_of_threads_is_refused(threads: str, examples: list[Path]) -> None:
    result = programs.attempt("rt_describe", examples[0] / "model.rtm", "dsp", "bare", threads)
    assert result.returncode == 1
    assert f"cannot use {threads} threads" in result.stderr
