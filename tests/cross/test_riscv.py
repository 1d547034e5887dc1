"""The RISC-V build: its smoke test, where its vector instructions are, and how many it needs."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import riscv
from benchmarks.arm import tools
from tests.cross.machines import BUILD, RISCV


@pytest.mark.parametrize("vlen", [None, 256])
def test_every_operator(vlen, examples):
    """The rows of these machines are long, since they need rt and the kernel suite."""
    machine = RISCV[vlen]
    expected = [f"same {isa} {example}" for example in examples for isa in machine.sets]
    assert machine.call("replay_examples", *examples).splitlines() == expected


def test_only_the_vector_sets_and_their_probe_have_vector_instructions():
    """A run without vectors shows that only for the code that it reaches."""
    archives = [
        BUILD / "riscv64/kernels/librt_kernels.a",
        BUILD / "riscv64/runtime/librt_runtime.a",
    ]
    listing = tools.llvm("objdump", "-d", "--mattr=+v", "--no-show-raw-insn", *archives)
    users, function = set(), ""
    for line in listing.splitlines():
        if label := re.fullmatch(r"\w+ <([^.].*)>:", line):
            function = label[1]
        elif re.match(r" *\w+:\s+(v|csr\w*\s.*\bv)", line):
            users.add(function)
    outside = {name for name in users if not re.search(r"2rt7kernels6rvv\d{3}", name)}
    assert outside == {"_ZN2rt7kernels11vector_bitsEv"}


@pytest.mark.long
def test_no_access_is_misaligned(examples, tmp_path):
    """QEMU allows them, but a core may trap."""
    source, plugin = Path(__file__).with_name("count_misaligned.c"), tmp_path / "plugin.so"
    tools.call("cc", "-O2", "-shared", "-fPIC", source, "-o", plugin)
    machine = replace(RISCV[1024], emulator=(*RISCV[1024].emulator, "-plugin", plugin))
    for command in (
        ("replay_examples", *examples),
        ("kernel_tests", "--test-case=first layers*,depthwise tiles take*,*height of strip"),
    ):
        result = machine.attempt(*command)
        assert result.returncode == 0
        assert re.fullmatch(r"\d{7,} accesses, 0 misaligned\n", result.stderr)


@pytest.mark.long
@pytest.mark.parametrize("name", riscv.MODELS)
def test_vectors_of_256_bits_need_an_eighth_of_the_instructions(name, tmp_path):
    case = riscv.MODELS[name]()
    if case is None:
        pytest.skip("needs RT_TEST_DATA")
    counter = riscv.InstructionCounter(tmp_path)
    model = counter.convert(case)
    inputs = case.inputs_for(model)
    counter.check(model, inputs, 256)
    scalar, vectors = (counter.count(model, inputs, vlen).total() for vlen in (None, 256))
    assert 0 < 8 * vectors <= scalar
