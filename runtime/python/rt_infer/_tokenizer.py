"""Turns texts and conversations into a model's token ids, and ids into text."""

import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, SupportsIndex, TypeAlias

from . import _native
from ._errors import ArgumentError
from ._model import Model, ModelSource, to_model
from ._values import to_count

Truncation: TypeAlias = Literal["longest_first", "only_first", "only_second"]
# In the order of rt::Truncation.
_TRUNCATIONS: tuple[Truncation, ...] = ("longest_first", "only_first", "only_second")


@dataclass(frozen=True)
class Encoding:
    """The lists have an entry for each token."""

    ids: list[int]
    # What a model takes as token_type_ids.
    segment_ids: list[int]
    # The characters of its text that a token stands for, and (0, 0) for a marker such as [CLS].
    offsets: list[tuple[int, int]]
    # Which text of a pair it is from, and which word of that. They are None for a marker.
    sequence_ids: list[int | None]
    word_ids: list[int | None]
    # How many tokens were cut off to meet max_tokens.
    truncated: int


def _limit(max_tokens: int | None) -> int:
    return sys.maxsize if max_tokens is None else to_count("max_tokens", max_tokens)


class Tokenizer:
    """The tokenizer that a model carries. Any number of threads may share one."""

    def __init__(self, model: Model | ModelSource) -> None:
        text = to_model(model).metadata.get("tokenizer.json")
        if text is None:
            raise ArgumentError('the model has no tokenizer; convert it with tokenizer="FILE.json"')
        self._native = _native.read_tokenizer(text)

    def encode(
        self,
        text: str,
        *,
        add_special_tokens: bool = True,
        max_tokens: int | None = None,
        parse_special_tokens: bool = False,
    ) -> list[int]:
        """A text of more than `max_tokens` is truncated. The model's markers count, and are kept.

        A special token that the text spells is ordinary characters, unless `parse_special_tokens`
        is set. Set it only for text that your program wrote.
        """
        return self._native.encode(
            text, bool(add_special_tokens), _limit(max_tokens), bool(parse_special_tokens)
        )

    def tokenize(
        self,
        text: str,
        pair: str | None = None,
        *,
        add_special_tokens: bool = True,
        max_tokens: int | None = None,
        parse_special_tokens: bool = False,
        truncation: Truncation = "longest_first",
    ) -> Encoding:
        """As encode(), for one text or for two that a model reads together, and with offsets."""
        if truncation not in _TRUNCATIONS:
            raise ArgumentError(f"truncation is {truncation!r}; use {', '.join(_TRUNCATIONS)}")
        ids, segment_ids, sources, truncated = self._native.tokenize(
            text,
            pair,
            bool(add_special_tokens),
            _limit(max_tokens),
            bool(parse_special_tokens),
            _TRUNCATIONS.index(truncation),
        )
        return Encoding(
            ids,
            segment_ids,
            [(begin, end) for _, _, begin, end in sources],
            [None if which < 0 else which for which, _, _, _ in sources],
            [None if which < 0 else word for which, word, _, _ in sources],
            truncated,
        )

    def decode(self, ids: Iterable[SupportsIndex], *, skip_special_tokens: bool = True) -> str:
        return self._native.decode([int(token) for token in ids], bool(skip_special_tokens))


def to_json(name: str, values: Mapping[str, object] | None) -> str:
    try:
        return json.dumps(dict(values), allow_nan=False) if values else ""
    except (TypeError, ValueError) as error:
        raise ArgumentError(f"{name} must be what JSON can hold: {error}") from None


def to_turns(messages: Iterable[Mapping[str, object]]) -> list[tuple[str, str, str]]:
    """The role, the content and the further fields of each message."""
    turns = []
    for message in messages:
        fields = dict(message)
        role, content = fields.pop("role", None), fields.pop("content", None)
        if not isinstance(role, str) or (content is None and not fields):
            raise ArgumentError('a message needs a "role" that is a string, and a "content"')
        if not isinstance(content, str):
            fields, content = {"content": content, **fields}, ""
        turns.append((role, content, to_json("the fields of a message", fields)))
    return turns


class ChatFormat:
    """The chat template that a model carries. Any number of threads may share one.

    Messages are as in transformers: each has a "role", and a "content" or fields such as
    "tool_calls". `variables` go to the template, as in {"enable_thinking": False, "tools": [...]}.
    """

    def __init__(self, model: Model | ModelSource) -> None:
        loaded = to_model(model)
        self._native = _native.read_chat_format(loaded._native)
        self.tokenizer = Tokenizer(loaded)

    def encode(
        self,
        messages: Iterable[Mapping[str, object]],
        *,
        variables: Mapping[str, object] | None = None,
        add_generation_prompt: bool = True,
    ) -> list[int]:
        """The ids of the prompt. Only the template's own text gives special tokens."""
        return self._native.encode(
            self.tokenizer._native,
            to_turns(messages),
            to_json("variables", variables),
            bool(add_generation_prompt),
        )

    def prompt(
        self,
        messages: Iterable[Mapping[str, object]],
        *,
        variables: Mapping[str, object] | None = None,
        add_generation_prompt: bool = True,
    ) -> str:
        """The prompt as text, to show or to log: it no longer says who wrote a special token."""
        return self._native.prompt(
            to_turns(messages), to_json("variables", variables), bool(add_generation_prompt)
        )
