"""Default conversions keep the decisions of models that plain static quantization ruins."""

import shutil

import numpy as np
import pytest

from benchmarks import programs
from benchmarks.accuracy import outputs, scores, speech
from benchmarks.accuracy.scores import Score
from benchmarks.accuracy.tasks import TASKS

needs_speech = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is missing")


@pytest.mark.parametrize(
    ("name", "with_data", "count", "least_int8"),
    [
        ("ultraface", True, 874, 0.3),
        pytest.param("silero", True, 24, 0.3, marks=needs_speech),
        # Without data no layer of it is quantized, so only its decisions are checked.
        pytest.param("silero", False, 24, None, marks=needs_speech),
        ("distilbert", True, 288, 4 / 9),
        ("distilbert", False, 288, 4 / 9),
    ],
)
def test_decisions_are_kept(name, with_data, count, least_int8, data, tmp_path):
    task = TASKS[name](data)
    model = programs.convert(task.source, tmp_path / "model.rtm", *task.flags(with_data))
    actual = outputs.librt_outputs(task, model, count)
    score = task.score(actual, outputs.float_outputs(task, count))
    share = programs.int8_share(model)
    print(f"{name}: {score.kept} of {score.total} are kept, with {share:.1%} in int8")
    assert score.total >= 40
    assert score.share >= task.target
    # A conversion that left everything in float would keep every decision too.
    if least_int8 is not None:
        assert share >= least_int8
    model.unlink()


@needs_speech
def test_clips_hold_speech_and_pauses(data):
    task = TASKS["silero"](data)
    speaking = outputs.float_outputs(task, len(task.samples))[0] > scores.SPEECH_THRESHOLD
    assert 0.3 < speaking.mean() < 0.8
    frames = task.samples[0]["input"][:, 0]
    assert np.array_equal(frames[1:, : speech.FRAME - speech.HOP], frames[:-1, speech.HOP :])


def photo(*boxes):
    """A detector's outputs for one photo, from rows of confidence, left and right."""
    confidence, left, right = np.array(boxes, np.float32).T
    corners = np.stack([left, np.zeros_like(left), right, np.ones_like(left)], -1)
    return [np.stack([1 - confidence, confidence], -1)[None, None], corners[None, None]]


def test_detections_are_suppressed_and_then_matched():
    expected = photo((0.9, 0, 10), (0.8, 1, 11), (0.8, 20, 30), (0.8, 40, 50), (0.6, 60, 70))
    # The first face is found by its other box, the second fades, and the third moves away.
    actual = photo((0.6, 0, 10), (0.8, 1, 11), (0.6, 20, 30), (0.8, 45, 55), (0.9, 60, 70))
    assert scores.detections(actual, expected) == Score(kept=1, total=3)
    assert scores.confident_boxes(actual, expected) == Score(kept=2, total=4)
    assert scores.detections(photo((0.1, 0, 10)), expected) == Score(kept=0, total=3)
