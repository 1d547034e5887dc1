"""Clips of synthetic speech with pauses, cut into the frames that Silero takes."""

import io
import subprocess
import wave
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

RATE = 16000
# A frame is HOP new samples after the last few of the frame before.
FRAME = 576
HOP = 512
CLIP_FRAMES = 300
VOICES = ("en-us", "en-gb+f3", "en-gb-scotland+m3", "en-us+f2", "en-029+m1", "en-gb-x-rp+f4")
NOISE_LEVELS = (0, 0.001, 0.003, 0.01)


def speak(sentence: str, voice: str, words_per_minute: int) -> NDArray[np.float64]:
    """At RATE, with a peak of 1."""
    command = ["espeak-ng", "--stdout", "-v", voice, "-s", str(words_per_minute)]
    sound = subprocess.run(command, input=sentence.encode(), capture_output=True, check=True).stdout
    with wave.open(io.BytesIO(sound)) as file:
        samples = np.frombuffer(file.readframes(len(sound)), np.int16)
        length = len(samples) * RATE // file.getframerate()
    resampled = np.fft.irfft(np.fft.rfft(samples), length)
    return np.asarray(resampled / np.abs(resampled).max())


def clip(sentences: Sequence[str], seed: int) -> NDArray[np.float32]:
    """[CLIP_FRAMES, 1, FRAME]. The seed chooses sentences, voice, pace, levels and noise."""
    random = np.random.default_rng(seed)
    length = (CLIP_FRAMES - 1) * HOP + FRAME
    sound = np.zeros(0)
    while len(sound) < length:
        pause = np.zeros(random.integers(RATE // 4, 3 * RATE // 2))
        sentence = sentences[int(random.integers(len(sentences)))]
        words = speak(sentence, VOICES[seed % len(VOICES)], int(random.integers(130, 200)))
        sound = np.concatenate([sound, pause, words * 10 ** random.uniform(-1.3, -0.1)])
    sound = sound[:length] + random.normal(0, NOISE_LEVELS[seed % len(NOISE_LEVELS)], length)
    frames = np.lib.stride_tricks.sliding_window_view(sound, FRAME)[::HOP]
    return frames[:, None].astype(np.float32)
