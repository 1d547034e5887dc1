"""examples/speak, beside ONNX Runtime on the phonemes that espeak-ng's own program gives."""

import json
import subprocess
import wave

import numpy as np
import pytest
from checks import reference_outputs
from test_examples import assert_refused, documented_flags

from benchmarks import programs
from benchmarks.zoo import varying

pytestmark = pytest.mark.skipif(
    not programs.path("speak").exists(), reason="it needs libespeak-ng-dev and libsndfile1-dev"
)


@pytest.fixture(scope="module")
def voice(converted):
    return converted(varying.piper(), *documented_flags("speak/main.cpp"), "--quantize", "none")


@pytest.fixture
def config():
    """Without noise, since each runtime has its own random numbers."""
    config = json.loads(varying.piper(".onnx.json").read_text(encoding="utf-8"))
    config["inference"].update(noise_scale=0, noise_w=0, length_scale=0.8)
    return config


def ipa(words):
    command = ["espeak-ng", "-q", "--ipa", "-v", "en", words]
    return subprocess.check_output(command, encoding="utf-8").strip()


def speak(voice, config, text, folder):
    """The printed lines, and the sound."""
    (folder / "voice.json").write_text(json.dumps(config))
    printed = programs.call("speak", voice, folder / "voice.json", text, folder / "out.wav")
    with wave.open(str(folder / "out.wav")) as file:
        assert (file.getframerate(), file.getnchannels()) == (config["audio"]["sample_rate"], 1)
        return printed.splitlines(), np.frombuffer(file.readframes(-1), np.int16) / 32768


def test_the_sound_is_that_of_the_source_model(voice, config, tmp_path):
    config["phoneme_map"] = {"k": ["t", "s"]}
    lines, sound = speak(voice, config, '"Well, it costs 3.50!" Élan?\r\nGood\r\n\r\nBye', tmp_path)
    assert lines[0] == f"{ipa('Well')}, {ipa('it costs 3.50')}!"
    assert lines[1:] == [ipa("Élan") + "?", ipa("Good") + ".", ipa("Bye")]

    def inputs(line):
        symbols = "_".join(f"^{line.replace('k', 'ts')}$")
        ids = np.array([[config["phoneme_id_map"][symbol][0] for symbol in symbols]])
        scales = np.array([0, 0.8, 0], np.float32)
        return {"input": ids, "input_lengths": np.array([ids.size]), "scales": scales}

    sentences = reference_outputs(varying.piper(), map(inputs, lines))
    pause = np.zeros(config["audio"]["sample_rate"] // 5)
    expected = np.concatenate([part for each in sentences for part in (pause, each.ravel())][1:])
    np.testing.assert_allclose(sound, expected, 0, 1e-3)


def test_a_long_sentence_is_cut_after_a_clause_or_a_word(voice, config, tmp_path):
    config["inference"]["length_scale"] = 0.1
    first, second = "yellow flowers grow " * 3, "seven green bottles " * 9
    lines, _ = speak(voice, config, f"{first.strip()}; {second.strip()}.", tmp_path)
    assert len(lines) == 3
    assert lines[0] == ipa(first) + ";"
    assert lines[1].endswith(" ")
    assert lines[1] + lines[2] == ipa(second) + "."


def test_mistakes_are_explained(voice, config, tmp_path):
    good, sound = varying.piper(".onnx.json"), tmp_path / "out.wav"
    assert_refused("nothing to say", "speak", voice, good, " ", sound)
    assert_refused("not UTF-8", "speak", voice, good, "caf\udce9", sound)
    assert_refused("the voice's .onnx.json", "speak", voice, varying.piper(), "Hi", sound)
    assert_refused("not an .rtm", "speak", good, good, "Hi", sound)
    config["espeak"]["voice"] = "no-such"
    (tmp_path / "voice.json").write_text(json.dumps(config))
    assert_refused("no voice 'no-such'", "speak", voice, tmp_path / "voice.json", "Hi", sound)
    assert not sound.exists()
    assert_refused("cannot write", "speak", voice, good, "Hi", tmp_path / "missing/out.wav")
