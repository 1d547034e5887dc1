"""Silero's voice activity detector, which carries its state from frame to frame."""

import checks
import numpy as np
import onnxruntime
import pytest

from benchmarks import programs

RATE = 16000
FRAME = 576
FLAGS = ("--fix", f"sr={RATE}", "--state", "state=stateN", "--dim", f"sequence={FRAME}")


@pytest.fixture(scope="module")
def source(data):
    return data / "models/silero_vad_16k_op15.onnx"


@pytest.fixture(scope="module")
def frames():
    """Faint noise, with a vowel in the middle: harmonics of a gliding pitch under formants."""
    time = np.arange(60 * FRAME) / RATE
    pitch = 130 + 30 * np.sin(9 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    voice = sum(
        np.sin(k * phase) / (1 + ((k * pitch - formant) / 90) ** 2)
        for k in range(1, 25)
        for formant in (700, 1200, 2600)
    )
    noise = np.random.default_rng(0).standard_normal(time.size)
    sound = 0.1 * voice * (np.abs(time - 1) < 0.4) + 0.002 * noise
    return sound.astype(np.float32).reshape(-1, 1, FRAME)


def test_a_stream_matches_onnx_runtime(source, frames, converted):
    session = onnxruntime.InferenceSession(source, providers=["CPUExecutionProvider"])
    state = np.zeros((2, 1, 128), np.float32)
    expected = []
    for frame in frames:
        speech, state = session.run(None, {"input": frame, "state": state, "sr": np.array(RATE)})
        expected.append(speech)
    assert np.ptp(expected) > 0.5

    model = converted(source, "--quantize", "none", *FLAGS)
    actual = programs.run(model, {"input": frames}, "--stream")[0]
    np.testing.assert_allclose(actual, expected, 0, 1e-4 * np.ptp(expected), strict=True)


def test_a_frame_gives_the_same_bits_everywhere(source, frames, converted):
    checks.assert_same_bits_everywhere(converted(source, *FLAGS), {"input": frames[30]})


def test_a_stream_needs_an_axis_of_frames(source, frames, converted):
    model = converted(source, *FLAGS)
    with pytest.raises(RuntimeError, match="each frame of"):
        programs.run(model, {"input": frames[0]}, "--stream")
    with pytest.raises(RuntimeError, match="at least one"):
        programs.run(model, {"input": frames[:0]}, "--stream")
