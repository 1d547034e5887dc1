"""Whisper gives the same transcript here and on every emulated CPU, resampling included."""

import json

import pytest

from benchmarks import programs
from tests.cross.machines import on_machines_with
from tests.python.sound_files import babble, save
from tests.python.tiny_whisper import write_tiny_whisper


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_tiny_whisper(tmp_path_factory.mktemp("whisper"), seconds=1)
    return programs.convert(folder, folder / "model.rtm")


def transcripts(machine, model, file):
    result = machine.attempt("rt", "transcribe", model, file, "--json")
    if "this build cannot transcribe" in result.stderr:
        pytest.skip("the libraries for sound were not found for this CPU")
    assert result.returncode == 0, result.stderr
    expected = json.loads(programs.call("rt", "transcribe", model, file, "--json"))
    return json.loads(result.stdout) | {"run_ms": 0}, expected | {"run_ms": 0}


@on_machines_with("sound")
def test_transcript(machine, model, tmp_path):
    file = save(tmp_path / "talk.flac", babble(1.5, 22050)[:, None] * [1, 0.5], 22050)
    actual, expected = transcripts(machine, model, file)
    assert len(set(expected["tokens"])) > 4
    assert actual == expected


@on_machines_with("sound")
@pytest.mark.parametrize("kind", ["mp3", "ogg", "opus"])
def test_lossy_formats_are_read(machine, model, tmp_path, kind):
    """Their decoders round differently on each CPU, so only silence must give the same."""
    actual, expected = transcripts(machine, model, save(tmp_path / f"a.{kind}", 0 * babble(0.2)))
    assert actual == expected
