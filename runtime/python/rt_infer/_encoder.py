"""Embeddings, classes, entities and answers from a text encoder such as BERT."""

import threading
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ArgumentError, TruncationWarning
from ._model import Model, ModelSource, to_model
from ._values import to_count

TextTask: TypeAlias = Literal["embed", "classify", "find_entities", "answer", "fill_masks"]
# In the order of rt::TextTask.
_TASKS: tuple[TextTask, ...] = ("embed", "classify", "find_entities", "answer", "fill_masks")


@dataclass(frozen=True)
class TextLabel:
    """A class, or a token of the vocabulary."""

    index: int
    label: str
    score: float


@dataclass(frozen=True)
class TextSpan:
    """An entity or an answer. `text` is the given text's [start:end]."""

    text: str
    start: int
    end: int
    # An entity's type, such as "PER". Empty for an answer.
    label: str
    score: float


@dataclass(frozen=True)
class RankedText:
    # Among the documents that were given.
    index: int
    score: float
    text: str


def _spans(text: str, rows: Sequence[tuple[int, int, str, float]]) -> list[TextSpan]:
    """The rows count bytes, and Python counts characters."""
    starts = np.flatnonzero(np.frombuffer(text.encode(), np.uint8) & 0xC0 != 0x80)
    spans = []
    for first_byte, end_byte, label, score in rows:
        start, end = np.searchsorted(starts, [first_byte, end_byte]).tolist()
        spans.append(TextSpan(text[start:end], start, end, label, score))
    return spans


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise ArgumentError(f"{name} must be a str, not {type(value).__name__}")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise ArgumentError(f"{name} has a lone surrogate at {error.start}; remove it") from None
    return value


class Encoder:
    """A session of a text encoder. Calls from several Python threads take turns.

    embed(), classify() and rerank() leave out the tokens beyond `max_tokens`, with a
    TruncationWarning. The other calls read a text of any length.
    """

    def __init__(
        self, model: Model | ModelSource, *, threads: int = 1, isa: str | None = None
    ) -> None:
        self._native = _native.create_encoder(
            to_model(model)._native, to_count("threads", threads), isa or ""
        )
        self._lock = threading.Lock()

    @property
    def task(self) -> TextTask:
        """The name of the call that the model is made for."""
        return _TASKS[self._native.task()]

    @property
    def max_tokens(self) -> int:
        return self._native.max_tokens()

    def embed(self, texts: str | Iterable[str], *, prompt_name: str = "") -> NDArray[np.float32]:
        """A vector for one text, or a row for each of several.

        The model's prompt of that name goes before each text; without a name, its default one.
        """
        rows, truncated = [], []
        for text in [texts] if isinstance(texts, str) else texts:
            with self._lock:
                values, lost = self._native.embed(_text("a text", text), prompt_name)
            rows.append(np.array(values, np.float32))
            truncated.append(lost)
        self._warn(truncated)
        if not rows:
            return np.empty((0, self.embed(".").size), np.float32)
        return rows[0] if isinstance(texts, str) else np.stack(rows)

    def classify(self, text: str, pair: str | None = None) -> list[TextLabel]:
        """All classes, the best first."""
        with self._lock:
            rows, lost = self._native.classify(
                _text("text", text), None if pair is None else _text("pair", pair)
            )
        self._warn([lost])
        return [TextLabel(*row) for row in rows]

    def rerank(self, query: str, documents: Iterable[str]) -> list[RankedText]:
        """All documents, the best match first, by a cross-encoder or by their embeddings."""
        if isinstance(documents, str):
            raise ArgumentError("documents must be several texts; put a single one in a list")
        texts = [_text("a document", text) for text in documents]
        with self._lock:
            rows = self._native.rerank(_text("query", query), texts)
        self._warn([lost for _, _, lost in sorted(rows)])
        return [RankedText(index, score, texts[index]) for index, score, _ in rows]

    def find_entities(self, text: str) -> list[TextSpan]:
        with self._lock:
            return _spans(text, self._native.find_entities(_text("text", text)))

    def answer(self, question: str, context: str, *, top: int = 1) -> list[TextSpan]:
        """Up to `top` places in the context that answer the question, the best first."""
        with self._lock:
            rows = self._native.answer(
                _text("question", question), _text("context", context), to_count("top", top)
            )
        return _spans(context, rows)

    def fill_masks(self, text: str, *, top: int = 5) -> list[list[TextLabel]]:
        """The likeliest tokens for each place where the text spells the mask token."""
        with self._lock:
            masks = self._native.fill_masks(_text("text", text), to_count("top", top))
        return [[TextLabel(*row) for row in rows] for rows in masks]

    def _warn(self, truncated: Sequence[int]) -> None:
        if long := [index for index, lost in enumerate(truncated) if lost]:
            others = f" and of {len(long) - 1} more" if len(long) > 1 else ""
            warnings.warn(
                f"the model reads {self.max_tokens} tokens, so a part of text {long[0]}{others} "
                "is left out; split a long text to have all of it read",
                TruncationWarning,
                stacklevel=3,
            )
