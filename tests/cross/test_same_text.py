"""A language model generates the same text here and on every emulated CPU."""

import json

import pytest

from benchmarks import programs
from tests.cross.machines import on_machines_with
from tests.python.tiny_decoder import write_tiny_decoder

GREEDY = ("--prompt", "Cafe\u0301 東京, 12 o'clock", "--max-tokens", 32, "--json")
SAMPLED = (*GREEDY, "--temperature", 0.9, "--top-k", 50, "--top-p", 0.9, "--seed", 2**40)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_tiny_decoder(tmp_path_factory.mktemp("decoder"))
    return programs.convert(folder, folder / "model.rtm", "--context", 64)


@on_machines_with("text")
@pytest.mark.parametrize("flags", [GREEDY, SAMPLED], ids=["greedy", "sampled"])
def test_text(machine, model, flags):
    result = machine.attempt("rt", "generate", model, *flags)
    if "this build cannot generate text" in result.stderr:
        pytest.skip("Oniguruma and utf8proc were not found for this CPU")
    assert result.returncode == 0, result.stderr
    expected = json.loads(programs.call("rt", "generate", model, *flags))["text"]
    assert len(set(expected)) > 4
    assert json.loads(result.stdout)["text"] == expected
