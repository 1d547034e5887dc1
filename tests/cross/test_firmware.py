"""Builds models into programs with rt_embed_model(), for a Cortex-M4 and for this machine."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks import models, programs
from benchmarks.arm.cortex_m4_timing import Instruction, cycles
from tests.cross.keyword_model import keyword_model
from tests.cross.machines import WASMTIME, WINDOWS
from tests.python.onnx_graphs import Graph, node, normal

ROOT = Path(__file__).parents[2]
QEMU = ["qemu-system-arm", "-machine", "mps2-an386", "-nographic", "-semihosting", "-kernel"]
FLASH_BYTES = 56 * 1024
MEMORY_BYTES = 23 * 1024


def attempt(*command):
    return subprocess.run(
        command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, timeout=900, check=False
    )


def call(*command):
    result = attempt(*command)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
    return result.stdout


def build(preset, target, **variables):
    """In a folder of its own, which leaves the preset's settings as they were."""
    folder = ROOT / "build" / f"{preset}-embedded"
    settings = [f"-D{name}={value}" for name, value in variables.items()]
    call("cmake", "--preset", preset, "-B", folder, "-DRT_WERROR=ON", *settings)
    call("cmake", "--build", folder, "--target", target)
    return folder / "bin" / target


def sections(size, program):
    """The bytes of code and constants, of data, and of data that starts as zeros."""
    return [int(field) for field in call(size, program).splitlines()[1].split()[:3]]


class Case:
    def __init__(self, graph, folder, *flags):
        self.graph = graph
        self.model = graph.convert(folder, *flags)
        self.input = folder / "input.bin"
        self.input.write_bytes(b"".join(x.tobytes() for x in graph.inputs.values()))

    def firmware(self, preset="cortex-m4"):
        return build(preset, "firmware", RT_FIRMWARE_MODEL=self.model, RT_FIRMWARE_INPUT=self.input)

    def check(self, *command):
        printed = [line.split(": ")[1] for line in call(*command).decode().splitlines()]
        assert printed == [y.tobytes().hex() for y in programs.run(self.model, self.graph.inputs)]

    def output_for_zeros(self):
        zeros = {name: np.zeros_like(x) for name, x in self.graph.inputs.items()}
        return programs.run(self.model, zeros)[0].tobytes()


@pytest.fixture
def keywords(tmp_path_factory):
    return Case(keyword_model(quantized=True), tmp_path_factory.mktemp("keywords"))


def ragged_model():
    """Sizes that fill no tile, a broadcast, and functions that are made of multiply-adds."""
    nodes = [
        node("Conv", ["x", "w", "b"], ["a"], pads=[1, 1, 1, 1]),
        node("Gelu", ["a"], ["c"]),
        node("Conv", ["c", "d"], ["e"], group=19, strides=[2, 1]),
        node("Mul", ["e", "gain"], ["f"]),
        node("LayerNormalization", ["f", "gain"], ["g"]),
        node("Sin", ["g"], ["y"]),
    ]
    constants = {"w": normal(19, 9, 3, 3), "b": normal(19), "d": normal(19, 1, 3, 3)}
    return Graph(nodes, {"x": normal(1, 9, 7, 7), "gain": normal(5)}, constants, ["y", "e"])


def test_the_keyword_model_agrees_with_onnxruntime():
    keyword_model(quantized=True).check(steps=2)


def assert_fits(firmware, *embedded):
    code, data, zeros = sections("arm-none-eabi-size", firmware)
    flash = code + data - sum(file.stat().st_size for file in embedded)
    print(f"flash {flash}, memory {data + zeros}")
    assert flash <= FLASH_BYTES
    assert 2 * 8000 < data + zeros <= MEMORY_BYTES


def test_the_keyword_model_fits_and_gives_the_desktops_bytes(keywords):
    firmware = keywords.firmware()
    keywords.check(*QEMU, firmware)
    assert_fits(firmware, keywords.model, keywords.input)


def test_the_trained_model_spots_keywords(tmp_path):
    data = models.data_folder()
    if data is None:
        pytest.skip("RT_TEST_DATA is not set")
    model = programs.convert(data / "tiny/kws_ref_model.tflite", tmp_path / "keywords.rtm")
    samples = np.load(data / "tiny/kws_samples.npz")
    for index in range(2):
        x, file = samples["x"][index : index + 1], tmp_path / f"input_{index}.bin"
        x.tofile(file)
        firmware = build("cortex-m4", "firmware", RT_FIRMWARE_MODEL=model, RT_FIRMWARE_INPUT=file)
        scores = bytes.fromhex(call(*QEMU, firmware).decode().split(": ")[1])
        assert scores == programs.run(model, {"input_1": x})[0].tobytes()
        assert np.frombuffer(scores, np.int8).argmax() == samples["y"][index]
        assert_fits(firmware, model, file)


@pytest.mark.parametrize(
    ("previous", "instruction", "expected"),
    [
        ("nop ", "ldr.w r0, [r1, #4]", 2),
        ("ldr r2, [r1]", "ldrb.w r0, [r1, #4]", 1),
        ("ldr r1, [r2]", "ldr r0, [r1]", 2),
        ("ldr.w r2, [r3], #4", "ldr r0, [r1]", 2),
        ("ldr r2, [r1]", "ldrd r3, r4, [r1]", 3),
        ("nop ", "strhi r0, [r1, #4]", 1),
        ("nop ", "str r0, [r1, r2]", 2),
        ("nop ", "ldmia.w r13!, {r4, r5, r15}", 4),
        ("nop ", "vpush {d8-d9}", 5),
        ("vcvt.f32.s32 s0, s0", "vmul.f32 s1, s0, s2", 2),
        ("vcvt.f32.s32 s0, s0", "vmul.f32 s0, s1, s2", 1),
        ("vmul.f32 s0, s1, s2", "vfma.f32 s0, s1, s2", 4),
        ("nop ", "smlad r0, r1, r2, r0", 1),
    ],
)
def test_instructions_cost_what_the_manual_says(previous, instruction, expected):
    first, second = (Instruction(*text.split(" ", 1)) for text in (previous, instruction))
    assert cycles(second, first) == expected


@pytest.mark.parametrize("quantize", ["none", "dynamic"])
def test_other_models_give_the_desktops_bytes(quantize, tmp_path):
    case = Case(ragged_model(), tmp_path, "--quantize", quantize)
    case.check(*QEMU, case.firmware())


def test_an_input_of_the_wrong_size_is_refused(keywords):
    keywords.input.write_bytes(bytes(491))
    result = attempt(*QEMU, keywords.firmware())
    assert result.returncode == 1
    assert b"RT_FIRMWARE_INPUT has the wrong size" in result.stderr


def test_a_damaged_model_stops_the_build(keywords):
    keywords.model.write_bytes(keywords.model.read_bytes()[:-100])
    with pytest.raises(AssertionError, match=r"Cannot\s+embed[\s\S]*ends\s+after"):
        keywords.firmware()


def test_linux_drops_unused_code_and_gives_the_same_bytes(keywords):
    firmware = keywords.firmware("release")
    keywords.check(firmware)

    # The program that measures the model links the whole runtime, and little else.
    whole = firmware.parent / "rt_describe"
    for part in (b"rt::ops::kAttention", b"rt::kernels::scalar::layer_norm_rows"):
        assert part in call("nm", "--demangle", whole)
        assert part not in call("nm", "--demangle", firmware)
    assert sections("size", firmware)[0] < 0.7 * sections("size", whole)[0]


def test_two_models_share_a_program_that_names_what_it_lacks(keywords, tmp_path_factory):
    def case(nodes, **constants):
        return Case(Graph(nodes, {"x": normal(3, 20)}, constants), tmp_path_factory.mktemp("case"))

    product = node("Gemm", ["x", "w", "b"], ["h"])
    weights = {"w": normal(20, 20), "b": normal(20)}
    second = case([product, node("LayerNormalization", ["h", "b"], ["y"])], **weights)
    program = build(
        "release", "two_models", RT_FIRST_MODEL=keywords.model, RT_SECOND_MODEL=second.model
    )
    assert call(program) == keywords.output_for_zeros() + second.output_for_zeros()

    for other, reason in [
        (case([node("Concat", ["x", "x"], ["y"], axis=1)]), "(Concat), which this build lacks"),
        (case([node("Cast", ["x"], ["y"], to=6)]), "lacks casts from float32 to int32"),
        (case([product, node("Gelu", ["h"], ["y"])], **weights), "an activation function"),
    ]:
        result = attempt(program, other.model)
        assert result.returncode == 1
        assert reason in result.stderr.decode()


@pytest.mark.long
@pytest.mark.parametrize(("preset", "machine"), [("windows", WINDOWS), ("wasm", WASMTIME)])
def test_models_are_embedded_in_other_object_formats(preset, machine, keywords, tmp_path):
    second = Case(Graph([node("Exp", ["x"], ["y"])], {"x": normal(3, 20)}), tmp_path)
    program = build(
        preset, "two_models", RT_FIRST_MODEL=keywords.model, RT_SECOND_MODEL=second.model
    )
    expected = keywords.output_for_zeros() + second.output_for_zeros()
    if machine is WINDOWS:
        expected = expected.replace(b"\n", b"\r\n")
    assert call(*machine.emulator, f"{program}{machine.suffix}") == expected
