"""Text from speech."""

import itertools
import operator
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._errors import ArgumentError, Error
from ._model import Model, ModelSource, to_model
from ._values import Array, is_tensor, to_array, to_count

# Python code runs between two pieces, which lets Ctrl-C and the segments through.
_PIECE_FRAMES = 1 << 15
_MOST_CHANNELS = 64


@dataclass(frozen=True)
class SpeechSegment:
    # In seconds from the start of the recording.
    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Transcript:
    text: str
    # The code of the spoken language. None if it was to be detected, and nobody spoke.
    language: str | None
    segments: tuple[SpeechSegment, ...]
    # With the timestamps, and without the prompts and the end tokens.
    tokens: tuple[int, ...]
    # Whether it stops short of the recording's end.
    cancelled: bool


def _to_rate(rate: int) -> int:
    if not 0 < (hertz := operator.index(rate)) < 2**32:
        raise ArgumentError(f"the rate cannot be {rate}; give it in hertz, such as 16000")
    return hertz


def _to_frames(sound: ArrayLike) -> Array:
    """With a row for each instant, and a column for each channel."""
    array = to_array(sound)
    if array.dtype.kind != "f" and array.dtype not in (np.uint8, np.int16, np.int32):
        raise ArgumentError(f"samples cannot be {array.dtype}; give floats, uint8, int16 or int32")
    frames = array[:, None] if array.ndim == 1 else array
    if frames.ndim != 2 or frames.shape[1] > _MOST_CHANNELS:
        raise ArgumentError(
            f"sound must have the shape (samples,) or (samples, channels), not {array.shape}; "
            "transpose it if the channels come first"
        )
    return frames


def _to_floats(frames: Array) -> Array:
    """Interleaved, from -1 to 1."""
    floats = np.ascontiguousarray(frames, np.float32).reshape(-1)
    if frames.dtype.kind == "f":
        return floats
    scaled: Array = floats / np.float32(2 ** (8 * frames.itemsize - 1))
    return scaled - np.float32(frames.dtype == np.uint8)


def _pieces(sound: ArrayLike | Iterable[ArrayLike]) -> Iterator[Array]:
    if isinstance(sound, str | bytes | os.PathLike):
        raise ArgumentError("give samples, such as soundfile.read() returns, and not a file")
    numbers = isinstance(sound, list | tuple) and not any(map(is_tensor, sound[:1]))
    whole = is_tensor(sound) or numbers or not isinstance(sound, Iterable)
    for part in [sound] if whole else sound:  # type: ignore[union-attr]
        frames = _to_frames(part)  # type: ignore[arg-type]
        for start in range(0, len(frames), _PIECE_FRAMES):
            yield frames[start : start + _PIECE_FRAMES]


def resample(sound: ArrayLike, rate: int, new_rate: int) -> Array:
    """The mean of the channels at another rate, as float32. It takes what transcribe() takes."""
    frames = _to_frames(sound)
    raw = _native.resample(_to_floats(frames), _to_rate(rate), frames.shape[1], _to_rate(new_rate))
    return np.frombuffer(raw, np.float32).copy()


class Transcriber:
    """A session of a Whisper model. Calls from several Python threads take turns."""

    def __init__(
        self, model: Model | ModelSource, *, threads: int = 1, isa: str | None = None
    ) -> None:
        self._native = _native.create_transcriber(
            to_model(model)._native, to_count("threads", threads), isa or ""
        )
        # Reentrant, so that a call from inside on_segment gets an error instead of waiting forever.
        self._lock = threading.RLock()
        self._busy = False

    @property
    def sampling_rate(self) -> int:
        """Sound at this rate needs no resampling."""
        return self._native.sampling_rate()

    def transcribe(
        self,
        sound: ArrayLike | Iterable[ArrayLike],
        rate: int,
        *,
        language: str | None = None,
        translate: bool = False,
        timestamps: bool = False,
        no_speech_threshold: float = 0.6,
        keep_repetition: bool = False,
        collect: bool = True,
        on_segment: Callable[[SpeechSegment], object] | None = None,
    ) -> Transcript:
        """`sound` is an array, or for a stream any iterable of arrays, with `rate` in hertz.

        An array has the shape (samples,) or (samples, channels). Floats go from -1 to 1, and
        uint8, int16 and int32 span their types. `on_segment` is given each segment once its window
        is decoded, and may return False to cancel. The other options are those of rt/audio.h.
        """
        options = (bool(translate), bool(timestamps), no_speech_threshold, bool(keep_repetition))
        segments: list[SpeechSegment] = []

        def deliver() -> bool:
            fresh = [SpeechSegment(*row) for row in self._native.take_segments()]
            segments.extend(fresh if collect else ())
            return on_segment is None or all(on_segment(each) is not False for each in fresh)

        with self._lock:
            if self._busy:
                raise Error("the transcriber is in the middle of a recording; make a second one")
            try:
                self._busy = True
                pieces = _pieces(sound)
                first = next(pieces, np.zeros((0, 1), np.float32))
                channels = first.shape[1]
                self._native.start(_to_rate(rate), channels, language or "", *options, collect)
                go_on = True
                for piece in itertools.chain([first], pieces):
                    if piece.shape[1] != channels:
                        raise ArgumentError("all pieces of a stream must have the same channels")
                    fed = self._native.feed(_to_floats(piece))
                    if not (go_on := deliver()) or not fed:
                        break
                text, code, tokens, cancelled = self._finish(go_on)
                if go_on:
                    go_on = deliver()
            finally:
                self._busy = False
        return Transcript(
            text, code or None, tuple(segments), tuple(tokens), cancelled or not go_on
        )

    def _finish(self, decode_rest: bool) -> tuple[str, str, list[int], bool]:
        if decode_rest:
            return self._native.finish()
        self.cancel()
        try:
            return self._native.finish()
        finally:
            self.clear_cancel()

    def cancel(self) -> None:
        """From any thread: makes transcribe() return what it has, at the model's next operator.

        If none follows, it stops the next call.
        """
        self._native.cancel()

    def clear_cancel(self) -> None:
        """Withdraws a cancel() that has stopped no call yet."""
        self._native.clear_cancel()
