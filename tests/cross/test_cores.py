"""Every Cortex-M gives the desktop's bytes, and Helium takes a third of the M4's instructions."""

import functools
import struct
import subprocess

import numpy as np
import pytest

from benchmarks import models, programs
from benchmarks.arm import cortex_m, cortex_m4
from tests.cross.keyword_model import keyword_model

FLASH_BYTES = 56 * 1024
every_model = pytest.mark.parametrize("name", cortex_m.MODELS)


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    """Runs a model of MLPerf Tiny on a core, which fails unless it gives the desktop's bytes."""
    data = models.data_folder()
    if data is None:
        pytest.skip("RT_TEST_DATA is not set")

    @functools.cache
    def measured(core, name):
        model = tmp_path_factory.mktemp("tiny") / "model.rtm"
        return cortex_m.measure(
            core, programs.convert(data / "tiny" / cortex_m.MODELS[name], model)
        )

    return measured


def functions_of(found):
    return {line.function for block in found.blocks for line in block.lines}


def run_test_program(core, name, **variables):
    program = cortex_m.build(core, name, **variables)
    command = [*cortex_m.qemu(core), program]
    return subprocess.run(command, capture_output=True, text=True, timeout=3600, check=False)


def test_helium_gives_the_desktops_bytes(tmp_path):
    found = cortex_m.measure("cortex-m55", keyword_model(quantized=True).convert(tmp_path))
    assert {"rt_helium_trios", "rt_helium_row", "rt_helium_slide_3x3_by_1"} <= functions_of(found)


@pytest.mark.parametrize(
    ("name", "million_cycles", "memory_kibibytes"),
    [
        ("Keywords", 5.2, 23),
        # Its input alone has 27 KB, which a session keeps from run to run.
        ("Wake words", 10.7, 71.9),
        ("Images (ResNet-8)", 19.9, 60),
        ("Anomalies", 0.6, 5),
    ],
)
def test_the_m4_stays_within_its_budgets(name, million_cycles, memory_kibibytes, measure):
    found = measure("cortex-m4", name)
    assert found.instructions < cortex_m4.weigh(found).total() <= million_cycles * 1e6
    assert found.flash_bytes <= FLASH_BYTES
    assert found.memory_bytes <= memory_kibibytes * 1024


@every_model
def test_helium_takes_a_third_of_the_m4s_instructions(name, measure):
    assert 3 * measure("cortex-m55", name).instructions <= measure("cortex-m4", name).instructions


@pytest.mark.long
@every_model
@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m7", "cortex-m33"])
def test_the_other_cores_give_the_desktops_bytes(core, name, measure):
    assert ("rt_dsp_row" in functions_of(measure(core, name))) == (core != "cortex-m0plus")


@pytest.mark.long
@pytest.mark.parametrize(
    ("flags", "folder"),
    [
        ("-mcpu=cortex-m33+nofp -mfloat-abi=soft", "scalar"),
        ("-mcpu=cortex-m33+nodsp -mfloat-abi=hard", "scalar"),
        ("-mcpu=cortex-m55+nomve.fp -mfloat-abi=hard", "dsp"),
        ("-march=armv8.1-m.main+mve.fp+fp.dp -mfloat-abi=softfp", "helium"),
    ],
)
def test_the_compilers_macros_choose_the_kernel_set(flags, folder, tmp_path):
    settings = ("--preset", "cortex-m4", f"-DCMAKE_CXX_FLAGS=-mthumb {flags}")
    cortex_m.call("cmake", "-S", cortex_m.ROOT, "-B", tmp_path, *settings)
    assert f"kernels/{folder}/sets.h" in (tmp_path / "compile_commands.json").read_text()


def read_arrays(path):
    with path.open("rb") as file:
        while file.peek(1):
            yield np.load(file)


@pytest.fixture(scope="module")
def recordings(examples, tmp_path_factory):
    """The file that replay_recordings.cpp takes, and each line to expect, with its example."""
    packed, expected = bytearray(), []

    def add_bytes(data):
        packed.extend(struct.pack("<I", len(data)))
        packed.extend(bytes(-len(packed) % 64) + data)

    for example in examples:
        ports = programs.inspect(example / "model.rtm")
        inputs = len(ports["inputs"])
        per_run = inputs + len(ports["outputs"])
        arrays = list(read_arrays(example / "runs.npy"))
        packed.extend(struct.pack("<I", len(arrays) // per_run))
        add_bytes((example / "model.rtm").read_bytes())
        for index, x in enumerate(arrays):
            if index % per_run < inputs:
                packed.extend(np.array([x.ndim, *x.shape], "<u4").tobytes())
                add_bytes(x.tobytes())
            else:
                shape = np.array(x.shape, "<i8").tobytes()
                expected.append((example.name, f"{shape.hex()} {x.tobytes().hex()}"))
    file = tmp_path_factory.mktemp("recordings") / "recordings.bin"
    file.write_bytes(packed)
    return file, expected


@pytest.mark.long
@pytest.mark.parametrize("core", cortex_m.CORES)
def test_every_operator_gives_the_desktops_bytes(core, recordings):
    file, expected = recordings
    result = run_test_program(core, "replay_recordings", RT_RECORDINGS=file)
    assert result.returncode == 0, result.stdout[-300:] + result.stderr
    pairs = zip(expected, result.stdout.splitlines(), strict=True)
    assert [name for (name, line), printed in pairs if printed != line] == []


@pytest.mark.long
@pytest.mark.parametrize(("core", "faults"), [("cortex-m0plus", True), ("cortex-m4", False)])
def test_the_emulator_faults_on_an_unaligned_load_where_the_core_would(core, faults):
    result = run_test_program(core, "load_unaligned")
    assert (result.returncode, "faulted" in result.stderr) == (int(faults), faults)


@pytest.mark.long
def test_helium_passes_the_kernel_suite():
    result = run_test_program("cortex-m55", "kernel_tests", RT_BUILD_TESTS="ON")
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr
    assert "Status: SUCCESS" in result.stdout
