"""rt_infer.Transcriber and resample(), held to the rt tool and to NumPy."""

import json

import numpy as np
import pytest

from benchmarks import programs
from tests.python.sound_files import babble, save
from tests.python.tiny_whisper import write_tiny_whisper

RATE = 22050
STEREO = babble(7, RATE)[:, None] * [1, 1]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_tiny_whisper(tmp_path_factory.mktemp("whisper"), seconds=2)
    return programs.convert(folder, folder / "model.rtm", "--quantize", "none")


def test_arrays_and_streams_give_the_tool_s_transcript(rt, model, tmp_path):
    file = save(tmp_path / "a.wav", STEREO, RATE)
    flags = ["--json", "--language", "fr", "--translate"]
    expected = json.loads(programs.call("rt", "transcribe", model, file, *flags))
    transcriber = rt.Transcriber(model, threads=2)
    assert transcriber.sampling_rate == 16000
    whole = (STEREO * 32768).astype(np.int16)
    for sound in (STEREO, whole, STEREO[:, 0].tolist(), iter(np.array_split(whole, 99))):
        seen = []
        options = {"language": "French", "translate": True, "on_segment": seen.append}
        actual = transcriber.transcribe(sound, RATE, **options)
        assert (actual.text, actual.language, actual.cancelled) == (expected["text"], "fr", False)
        assert list(actual.tokens) == expected["tokens"]
        assert seen == list(actual.segments)
        assert seen == [rt.SpeechSegment(**each) for each in expected["segments"]]


def test_cancelling(rt, model):
    transcriber = rt.Transcriber(model)
    whole = transcriber.transcribe(STEREO, RATE)
    cut = transcriber.transcribe(STEREO, RATE, on_segment=lambda segment: False)
    assert cut.cancelled and 0 < len(cut.segments) < len(whole.segments)
    transcriber.cancel()
    assert transcriber.transcribe(STEREO, RATE) == rt.Transcript("", None, (), (), True)
    with pytest.raises(ZeroDivisionError):
        transcriber.transcribe(STEREO, RATE, on_segment=lambda segment: 1 / 0)
    with pytest.raises(rt.Error, match="middle of a recording"):
        transcriber.transcribe(STEREO, RATE, on_segment=lambda _: transcriber.transcribe([], 8000))
    assert transcriber.transcribe(STEREO, RATE) == whole


@pytest.mark.parametrize(
    ("sound", "rate", "words"),
    [
        (STEREO.T, RATE, "transpose"),
        (STEREO, 0, "in hertz"),
        (STEREO, 16, "in hertz"),
        ([0.0, np.nan], RATE, "NaN"),
        (np.arange(9, dtype=np.int64), RATE, "int64"),
        ("talk.wav", RATE, "not a file"),
        ([STEREO, STEREO[:, 0]], RATE, "same channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_sound_is_refused(rt, model, sound, rate, words):
    with pytest.raises(rt.ArgumentError, match=words):
        rt.Transcriber(model).transcribe(sound, rate)


def test_resample(rt):
    np.testing.assert_allclose(rt.resample(STEREO, RATE, 16000), babble(7), 0, 2e-4)
    np.testing.assert_array_equal(rt.resample(np.uint8([0, 128, 192]), 8000, 8000), [-1, 0, 0.5])
