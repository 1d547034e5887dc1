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


def calibration_clips() -> list[sources.Sound]:
    """Of other speakers than those that are scored."""
    sound = np.concatenate(sources.recorded_commands())
    windows = np.lib.stride_tricks.sliding_window_view(sound, CLIP_LENGTH)
    return list(windows[np.linspace(0, len(windows) - 1, CALIBRATION_SAMPLES).astype(int)])


def recorded_clips() -> list[sources.Sound]:
    """They overlap, because the recordings are short."""
    sound = np.concatenate(sources.recorded_speech())
    return list(np.lib.stride_tricks.sliding_window_view(sound, CLIP_LENGTH)[::CLIP_HOP])


def wav2vec2(_data: Path) -> Task:
    """Clips have one length, so that the peers may fix their shapes."""

    def save_calibration(path: Path) -> None:
        np.savez(path, input_values=list(map(sources.standardized, calibration_clips())))

    return Task(
        "wav2vec2",
        sources.wav2vec2(),
        models.cached("wav2vec2_commands.npz", save_calibration),
        [{"input_values": sources.standardized(clip)[None]} for clip in recorded_clips()],
        scores.words,
        TARGET,
        shape_flags=sources.WAV2VEC2_FLAGS,
        variant="-commands",
    )
