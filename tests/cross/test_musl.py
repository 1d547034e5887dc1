"""The static programs hold musl and need nothing. As machines, they get the shared tests too."""

import re
import subprocess

import numpy as np
import pytest
from PIL import Image

from benchmarks import programs
from tests.cross.machines import BUILD, MUSL, on_machines
from tests.python.onnx_graphs import Graph, node, normal

CHECKED = BUILD.parent / "toolchains/musl/checked_symbols.txt"
pytestmark = on_machines(MUSL)


def packed(machine):
    return BUILD / "packages" / f"rt-{machine.name.removesuffix('-musl')}"


def link_map(machine):
    return (machine.programs.parent / "rt_tool.map").read_text()


def test_the_package_is_the_program_and_needs_no_other_file(machine, examples):
    listing = subprocess.check_output(["readelf", "-Wld", packed(machine)], text=True)
    assert "LOAD" in listing
    assert "INTERP" not in listing and "NEEDED" not in listing
    arguments = ["inspect", examples[0] / "model.rtm", "--json"]
    printed = subprocess.check_output([*machine.emulator, packed(machine), *arguments], text=True)
    assert printed == programs.call("rt", *arguments)


def test_no_glibc_is_inside(machine):
    inputs = re.findall(
        r"^LOAD (.*/(?:lib(?:c|m|pthread)\.a|crt[1in]\.o))$", link_map(machine), re.M
    )
    assert len(inputs) >= 4
    assert [path for path in inputs if "-musl" not in path] == []
    assert b"GLIBC_" not in packed(machine).read_bytes()


def test_only_checked_symbols_come_from_musl(machine):
    checked = set(re.sub("#.*", "", CHECKED.read_text()).split())
    if "aarch64" in machine.name:
        checked |= {name.removesuffix("64") for name in checked}
    # The table also has the symbols that only discarded code uses.
    kept = set(subprocess.check_output(["nm", "-j", machine.programs / "rt"], text=True).split())
    table = link_map(machine).split("Cross Reference Table")[1]
    taken = {
        name
        for name, source, users in re.findall(r"^(\S+) +(.*)\n((?: .*\n)*)", table, re.M)
        if name in kept and "/libc.a(" in source and re.search(r"^(?!.*-musl) ", users, re.M)
    }
    assert {"malloc", "pthread_create"} <= taken
    assert taken - checked == set(), f"see {CHECKED}"


@pytest.mark.parametrize("suite", ["musl_tests", "io_tests"])
def test_suite(machine, suite):
    assert "Status: SUCCESS" in machine.call(suite)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_damaged_photo_gets_the_desktop_s_message(machine, name, tmp_path):
    """The decoders fail by longjmp(), and the tool by an exception."""
    graph = Graph([node("Neg", ["x"], ["y"])], {"x": normal(1, 3, 24, 32)})
    photo = tmp_path / name
    Image.fromarray(np.zeros((24, 32, 3), np.uint8)).save(photo)
    photo.write_bytes(photo.read_bytes()[:30])
    arguments = ("run", graph.convert(tmp_path, "--camera-input"), "-i", photo)
    here, there = programs.attempt("rt", *arguments), machine.attempt("rt", *arguments)
    assert (there.returncode, there.stderr) == (1, here.stderr)
