"""Today's vision and speech models as tasks for the timing, each with 32 calibration samples."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import models, vision
from benchmarks.accuracy import scores, speech, tasks
from benchmarks.accuracy.tasks import Task
from benchmarks.no_data import sources

CALIBRATION_SAMPLES = 32
# The share of float's decisions that a trained model should keep.
TARGET = 0.97
DETR_PHOTOS = 128
CLIP_LENGTH = 4 * speech.RATE
CLIP_HOP = speech.RATE
# A sentence lasts well over a second, so this many fill a clip.
SENTENCES_IN_A_CLIP = 4


def normalized(side: int) -> Callable[[Path], models.Images]:
    mean, deviation = 255 * np.array([models.IMAGENET_MEAN, models.IMAGENET_DEVIATION])
    return partial(tasks.stretched, side, side, mean, deviation)


def classifier(name: str, weights: str, data: Path) -> Task:
    """One of timm's that take the same input as its ResNets."""
    inputs = tasks.photo_inputs(
        data, "imagenet", models.RESNET_INPUT, models.preprocess, CALIBRATION_SAMPLES
    )
    return Task(name, models.timm_classifier(name, weights), *inputs, scores.top_classes, TARGET)


def detr(side: int, data: Path) -> Task:
    name = f"detr-{side}"
    inputs = tasks.photo_inputs(
        data, name, "pixel_values", normalized(side), CALIBRATION_SAMPLES, DETR_PHOTOS
    )
    return Task(name, vision.detr(side), *inputs, scores.detr_objects, TARGET)


def lraspp(side: int, data: Path) -> Task:
    name = f"lraspp-{side}"
    calibration, samples = tasks.photo_inputs(
        data, name, "x", normalized(side), CALIBRATION_SAMPLES, scored=1
    )
    return Task(
        name, vision.lraspp(side, calibration), calibration, samples, scores.no_decisions, 0
    )


def yolo11n(side: int, data: Path) -> Task:
    name = f"yolo11n-{side}"
    prepare = partial(tasks.stretched, side, side, 0, 255)
    calibration, samples = tasks.photo_inputs(
        data, name, "images", prepare, CALIBRATION_SAMPLES, scored=1
    )
    return Task(
        name, vision.yolo11n(side, calibration), calibration, samples, scores.no_decisions, 0
    )


def spoken_clips(data: Path) -> list[sources.Sound]:
    """Each has sentences of its own, and the voices take turns."""
    sentences = tasks.stsb_sentences(data)

    def clip(number: int) -> sources.Sound:
        text = " ".join(sentences[number * SENTENCES_IN_A_CLIP :][:SENTENCES_IN_A_CLIP])
        voice = speech.VOICES[number % len(speech.VOICES)]
        return speech.speak(text, voice, 150)[:CLIP_LENGTH].astype(np.float32)

    return list(map(clip, range(CALIBRATION_SAMPLES)))


def recorded_clips() -> list[sources.Sound]:
    """They overlap, because the recordings are short."""
    sound = np.concatenate(sources.recorded_speech())
    return list(np.lib.stride_tricks.sliding_window_view(sound, CLIP_LENGTH)[::CLIP_HOP])


def wav2vec2(data: Path) -> Task:
    """Clips have one length, so that the peers may fix their shapes.

    Only recordings are scored. Of synthetic speech, the float model already garbles many words, and
    the least error changes their spelling.
    """

    def save_calibration(path: Path) -> None:
        np.savez(path, input_values=list(map(sources.standardized, spoken_clips(data))))

    return Task(
        "wav2vec2",
        sources.wav2vec2(),
        models.cached("wav2vec2_calibration.npz", save_calibration),
        [{"input_values": sources.standardized(clip)[None]} for clip in recorded_clips()],
        scores.words,
        TARGET,
        shape_flags=sources.WAV2VEC2_FLAGS,
    )
