"""Where relaxed SIMD behaves otherwise, the probes choose other sets, with the same bits."""

import platform
import re

import pytest
import wasmtime

from tests.cross.machines import BUILD

PLAIN = ["scalar", "simd128"]


def deterministic():
    """Its dot products take signed inputs, as those of ARM hosts do."""
    config = wasmtime.Config()
    config.wasm_relaxed_simd_deterministic = True
    return config


def without_fma():
    """It rounds the product of a multiply-add, as an x86 CPU before Haswell does."""
    if platform.machine() != "x86_64":
        pytest.skip("only Cranelift's x86 target can do without FMA")
    config = wasmtime.Config()
    config.cranelift_flag_set("has_fma", "false")
    return config


def call(config, program, arguments, folder):
    """What the program prints. It must succeed."""
    engine = wasmtime.Engine(config)
    system = wasmtime.WasiConfig()
    system.argv = [program, *map(str, arguments)]
    system.preopen_dir("/", "/")
    system.stdout_file = str(folder / "printed")
    store, linker = wasmtime.Store(engine), wasmtime.Linker(engine)
    store.set_wasi(system)
    linker.define_wasi()
    module = wasmtime.Module.from_file(engine, BUILD / f"wasm/bin/{program}.wasm")
    try:
        linker.instantiate(store, module).exports(store)["_start"](store)
    except wasmtime.ExitTrap as ending:
        pytest.fail(f"status {ending.code}:\n{(folder / 'printed').read_text()[-4000:]}")
    return (folder / "printed").read_text()


def test_the_compiler_adds_no_relaxed_instruction_of_its_own():
    """Their opcodes are 0x100 to 0x113, as LEB128 after the prefix of SIMD."""
    code = (BUILD / "wasm/bin/replay_examples.wasm").read_bytes()
    found = {0x80 + low[0] for low in re.findall(rb"\xfd([\x80-\x93])\x02", code)}
    truncate, multiply_add, dot_of_two, dot_of_four = 0x101, 0x105, 0x112, 0x113
    assert found == {truncate, multiply_add, dot_of_two, dot_of_four}


@pytest.mark.long
@pytest.mark.parametrize(
    ("host", "sets"),
    [(deterministic, [*PLAIN, "relaxed", "relaxed-smull", "relaxed-sdot"]), (without_fma, PLAIN)],
    ids=["deterministic", "without_fma"],
)
def test_every_operator_on_the_sets_that_the_probes_allow(host, sets, examples, tmp_path):
    expected = [f"same {isa} {example}" for example in examples for isa in sets]
    assert call(host(), "replay_examples", examples, tmp_path).splitlines() == expected


@pytest.mark.long
def test_kernel_suite_with_signed_dot_products(tmp_path):
    assert "Status: SUCCESS" in call(deterministic(), "kernel_tests", [], tmp_path)
