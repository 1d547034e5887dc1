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
# Random weights say nothing of accuracy. Their score only shows that a runtime computes the model.
UNTRAINED_PHOTOS = 4
CLIP_LENGTH = 4 * speech.RATE
SCORED_CLIPS = 32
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
        data, name, "x", normalized(side), CALIBRATION_SAMPLES, UNTRAINED_PHOTOS
    )
    source = vision.lraspp(side, calibration)
    return Task(name, source, calibration, samples, partial(scores.top_channels, 0), target=0)


def yolo11n(side: int, data: Path) -> Task:
    name = f"yolo11n-{side}"
    prepare = partial(tasks.stretched, side, side, 0, 255)
    calibration, samples = tasks.photo_inputs(
        data, name, "images", prepare, CALIBRATION_SAMPLES, UNTRAINED_PHOTOS
    )
    source = vision.yolo11n(side, calibration)
    return Task(name, source, calibration, samples, partial(scores.top_channels, 4), target=0)


def spoken_clips(data: Path, numbers: range) -> list[sources.Sound]:
    """Each number has sentences of its own, and the voices take turns."""
    sentences = tasks.stsb_sentences(data)

    def clip(number: int) -> sources.Sound:
        text = " ".join(sentences[number * SENTENCES_IN_A_CLIP :][:SENTENCES_IN_A_CLIP])
        voice = speech.VOICES[number % len(speech.VOICES)]
        return speech.speak(text, voice, 150)[:CLIP_LENGTH].astype(np.float32)

    return list(map(clip, numbers))


def recorded_clips() -> list[sources.Sound]:
    sound = np.concatenate(sources.recorded_speech())
    return list(sound[: len(sound) - len(sound) % CLIP_LENGTH].reshape(-1, CLIP_LENGTH))


def wav2vec2(data: Path) -> Task:
    """Clips have one length, so that the peers may fix their shapes."""

    def save_calibration(path: Path) -> None:
        clips = spoken_clips(data, range(CALIBRATION_SAMPLES))
        np.savez(path, input_values=list(map(sources.standardized, clips)))

    def save_samples(path: Path) -> None:
        clips = recorded_clips()
        end = CALIBRATION_SAMPLES + SCORED_CLIPS - len(clips)
        clips += spoken_clips(data, range(CALIBRATION_SAMPLES, end))
        np.save(path, list(map(sources.standardized, clips)))

    clips = np.load(models.cached("wav2vec2_clips.npy", save_samples))
    return Task(
        "wav2vec2",
        sources.wav2vec2(),
        models.cached("wav2vec2_calibration.npz", save_calibration),
        [{"input_values": clip[None]} for clip in clips],
        scores.words,
        TARGET,
        shape_flags=sources.WAV2VEC2_FLAGS,
    )
