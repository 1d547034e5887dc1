"""The parts of the ARM estimates and of the board's table that need neither QEMU nor a clock."""

import argparse
import dataclasses
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from benchmarks import cases, programs
from benchmarks.arm import comparison, cycles, language, traces
from benchmarks.arm.cores import CORES, system_files
from benchmarks.arm.cycles import Estimate
from benchmarks.arm.traces import Block, Loop, Mapping
from benchmarks.board import machine, peers

TRACE = """\
map 1000-2000 r--p 00000000 00:00 0
block a 0x1000 1 2
loop 3 a b
block b 0x1008 3 4 5
loop 100 b
elsewhere {}
"""


def costing(cycle_count, instructions=0):
    return Estimate(Counter(f=instructions), Counter(f=cycle_count), "")


def test_a_trace_gives_its_loops_with_the_hottest_first():
    loops = traces.parse(TRACE.format(3))
    assert [(loop.instructions, loop.words) for loop in loops] == [
        (300, [3, 4, 5]),
        (15, [1, 2, 3, 4, 5]),
    ]


@pytest.mark.parametrize("trace", [TRACE.format(4), "elsewhere 0\n", ""])
def test_a_trace_that_missed_the_work_is_refused(trace):
    with pytest.raises(RuntimeError, match="main thread"):
        traces.parse(trace)


@pytest.mark.parametrize("linked_at", [0, 0x400000])
def test_an_address_is_named_in_a_fixed_or_a_relocated_file(monkeypatch, linked_at):
    names = ["first()", "void rt::kernels::neon::(anonymous namespace)::second<4>(int)"]
    monkeypatch.setattr(traces, "symbols", lambda _: ([linked_at + 16, linked_at + 64], names))
    mappings = [Mapping(0x400000, 0x400020, __file__), Mapping(0x400020, 0x401000, __file__)]
    found = [traces.function_at(0x400000 + offset, mappings) for offset in (16, 60, 64, 0x1000)]
    assert found == ["first", "first", "neon::second<4>", "unknown"]


def test_cold_loops_get_the_mean_rate_of_the_simulated_ones(monkeypatch):
    monkeypatch.setattr(cycles, "disassemble", lambda words: dict.fromkeys(words, "nop"))
    monkeypatch.setattr(cycles, "simulate", lambda loops, _, count: [7 + 4 * count for _ in loops])
    two, four = Block("two", (1, 2)), Block("four", (1, 2, 3, 4))
    loops = [Loop(1000, (two,)), Loop(500, (four,)), Loop(1, (Block("cold", (9,) * 10),))]
    estimate = cycles.estimate(loops, CORES["a76"])
    assert estimate.instructions == {"two": 2000, "four": 2000, "cold": 10}
    assert estimate.cycles == {"two": 4000, "four": 2000, "cold": 15}


@pytest.mark.parametrize(
    ("instruction", "in_order", "out_of_order"),
    [
        ("ldr\tq0, [x1], #16", "ldr\tq0, [x1]", None),
        ("ld1\t{ v0.s }[1], [sp], x2", "ld1\t{ v0.s }[1], [sp]", None),
        ("ldr\tq0, [x1, #16]!", None, None),
        ("mov\tv0.d[1], x3", None, None),
        ("blr\tx3", "b #0", "b #0"),
        ("b.lt\t#-8", None, None),
    ],
)
def test_only_calls_and_post_indexing_are_rewritten(instruction, in_order, out_of_order):
    assert cycles.for_simulation(instruction, CORES["a53"]) == (in_order or instruction)
    assert cycles.for_simulation(instruction, CORES["a72"]) == (out_of_order or instruction)


def test_an_a55_is_described_as_one_though_qemu_runs_an_a76():
    files = system_files(CORES["a55"])
    assert files["proc/cpuinfo"].count("CPU part\t: 0xd05\n") == 4
    caches = "sys/devices/system/cpu/cpu2/cache"
    assert [files[f"{caches}/index{i}/shared_cpu_list"] for i in (2, 3)] == ["2\n", "0-3\n"]


def test_the_ratio_is_the_peers_cycles_over_librts():
    case = cases.Case("Net", Path("net.tflite"), Path("net.tflite"))
    plain = comparison.Comparison(CORES["a55"], costing(3e6), costing(2e6), None)
    targeted = dataclasses.replace(plain, targeted=costing(1e6))
    ratios, millions = comparison.tables([(case, [plain, targeted])])
    assert ratios[1] == ["Net", "LiteRT", "1.50", "1.50 (3.00)"]
    assert millions[1][2:] == ["2.00 / 3.00", "2.00 (1.00) / 3.00"]


def test_a_decoder_is_set_against_the_peak_and_its_weights():
    decoder = language.Decoder(8, 1000, prompt=costing(1250), token=costing(0, instructions=140))
    assert language.table([decoder])[1] == ["8 bits", "80.0%", "0.140"]


@pytest.fixture
def given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.onnx", "b.tflite", "a.rtm", "empty.npy"):
        Path(name).touch()
    np.save("x.npy", np.arange(3))

    def parse(*arguments):
        parser = argparse.ArgumentParser()
        cases.add_options(parser)
        return cases.given(parser, parser.parse_args(arguments))

    return parse


def test_a_users_model_keeps_its_precision_unless_asked(given):
    [case] = given("a.onnx", "--flags=--dim n=4", "--input", "a=b=x.npy")
    assert case.flags == ["--quantize", "none", "--dim", "n=4"]
    assert case.inputs["a=b"].tolist() == [0, 1, 2]
    assert given("a.onnx", "--flags=--quantize auto")[0].flags == ["--quantize", "auto"]
    assert given("a.onnx", "--rtm", "a.rtm")[0].is_converted


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("c.onnx", "there is no file c.onnx"),
        ("a.rtm", "must be a .tflite or .onnx file"),
        ("a.onnx b.tflite --rtm a.rtm", "--rtm needs the one"),
        ("a.onnx --input x.npy", "name the input"),
        ("a.onnx --input x=empty.npy", "cannot read empty.npy"),
        ("--input x=x.npy", "need a .tflite or .onnx file"),
    ],
)
def test_a_mistake_in_the_options_is_named(given, capsys, arguments, message):
    with pytest.raises(SystemExit):
        given(*arguments.split())
    assert message in capsys.readouterr().err


def test_installed_programs_fill_in_for_the_build_and_imagemagick_never_does(tmp_path, monkeypatch):
    for name in ("build/rt", "path/rt", "path/convert", "path/rt-convert"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o755)
    monkeypatch.setattr(programs, "BIN", tmp_path / "build")
    monkeypatch.setattr(programs, "INSTALLED", {})
    monkeypatch.setattr(programs.sysconfig, "get_path", lambda _: os.devnull)
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    programs.use_installed()
    assert programs.path("rt") == tmp_path / "build/rt"
    assert programs.path("convert") == tmp_path / "path/rt-convert"


def test_a_hot_raspberry_pi_is_described(tmp_path):
    assert list(machine.describe(tmp_path, "")) == ["CPU", "System"]
    for name, text in {
        "firmware/devicetree/base/model": "Raspberry Pi 4 Model B Rev 1.4\0",
        "devices/system/cpu/cpufreq/policy0/scaling_governor": "ondemand\n",
        "devices/system/cpu/cpufreq/policy0/scaling_max_freq": "1800000\n",
        "class/thermal/thermal_zone0/temp": "81300\n",
        "class/thermal/thermal_zone1/temp": "9000\n",
        "devices/platform/soc/soc:firmware/get_throttled": "50004\n",
    }.items():
        (tmp_path / "sys" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "sys" / name).write_text(text)
    facts = machine.describe(tmp_path, "50 C")
    assert facts["Board"] == "Raspberry Pi 4 Model B Rev 1.4"
    assert facts["Governor"] == "ondemand, up to 1800 MHz"
    assert facts["Temperature"] == "50 C before, 81 C after"
    assert facts["Throttling"] == "low voltage since boot, throttled now"


def test_outputs_agree_by_their_worst_cosine_around_the_zero_point():
    first, second = (np.array(scores, np.int8) for scores in ([127, -128], [-128, 127]))
    ports = [{}, {"zero_point": -128}]
    floats, turned = np.array([1.0, 0]), np.array([0.6, 0.8])
    assert peers.agreement([floats, first], [turned, first], ports) == pytest.approx(0.6)
    assert peers.agreement([floats, first], [floats, second], ports) == 0
    assert peers.agreement([floats, first], [floats], ports) == 0
    assert peers.cosine(np.zeros(2), np.zeros(2), 0) == 1
    assert peers.cosine(floats, np.array([np.nan, 0]), 0) == 0


def test_a_peer_under_its_earlier_name_needs_no_hint(monkeypatch):
    monkeypatch.setattr(peers, "is_installed", lambda kind: kind.package != "ai-edge-litert")
    assert peers.hints() == []
    monkeypatch.setattr(peers, "is_installed", lambda kind: kind.package != "onnxruntime")
    assert peers.hints() == ["ONNX Runtime is not installed: `pip install onnxruntime`"]
