"""Text from language models."""

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from . import _native
from ._errors import Error
from ._model import Model, ModelSource, to_model
from ._tokenizer import to_json, to_turns
from ._values import to_count

StopReason: TypeAlias = Literal[
    "end_token", "max_tokens", "context_full", "cancelled", "stop_string"
]
# In the order of rt::StopReason.
_STOP_REASONS: tuple[StopReason, ...] = (
    "end_token",
    "max_tokens",
    "context_full",
    "cancelled",
    "stop_string",
)


@dataclass(frozen=True)
class Generation:
    text: str
    # With the end token, or those of the stop string, if one came.
    tokens: tuple[int, ...]
    stop_reason: StopReason
    # The prompt's length, and how much of that was in the cache already.
    prompt_tokens: int
    cached_tokens: int
    # The time until the first token was chosen, and the time for the others.
    prompt_seconds: float
    generation_seconds: float
    # How many of the tokens were guessed, each of which saved a run.
    guessed_tokens: int = 0


class Generator:
    """A session of a language model. Calls from several Python threads take turns."""

    def __init__(
        self, model: Model | ModelSource, *, threads: int = 1, isa: str | None = None
    ) -> None:
        self._native = _native.create_generator(
            to_model(model)._native, to_count("threads", threads), isa or ""
        )
        # Reentrant, so that a call from inside on_text gets an error instead of waiting forever.
        self._lock = threading.RLock()
        self._busy = False

    def generate(
        self,
        prompt: str | Iterable[Mapping[str, object]],
        *,
        variables: Mapping[str, object] | None = None,
        parse_special_tokens: bool = False,
        max_tokens: int = 256,
        ignore_eos: bool = False,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        repetition_penalty: float | None = None,
        seed: int = 0,
        stop: str | Iterable[str] = (),
        prompt_lookup: bool = True,
        on_text: Callable[[str], object] | None = None,
    ) -> Generation:
        """Continues a text, or answers a list of messages, each with a "role" and a "content".

        It computes only from where the prompt departs from that of the last call and its answer.
        `variables` are as for ChatFormat, and `parse_special_tokens` as for Tokenizer.encode().
        Sampling settings that are None are as the model's generation_config.json has them. The text
        ends before the first `stop` string. `prompt_lookup` changes only the speed.
        `on_text` is given the text as it comes, and may return False to stop.
        """
        options = _native.generate_options(
            self._native,
            to_count("max_tokens", max_tokens),
            bool(ignore_eos),
            temperature,
            None if top_k is None else to_count("top_k", top_k),
            top_p,
            repetition_penalty,
            seed % 2**64,
            [stop] if isinstance(stop, str) else list(stop),
            bool(prompt_lookup),
        )

        # Even without on_text, Python code must run now and then for Ctrl-C to be noticed.
        def go_on(piece: str) -> bool:
            return on_text is None or on_text(piece) is not False

        with self._lock:
            if self._busy:
                raise Error("on_text cannot use the generator that calls it; make a second one")
            try:
                self._busy = True
                if isinstance(prompt, str):
                    row = self._native.complete(prompt, bool(parse_special_tokens), options, go_on)
                else:
                    turns, given = to_turns(prompt), to_json("variables", variables)
                    row = self._native.chat(turns, given, options, go_on)
            finally:
                self._busy = False
        return Generation(row[0], tuple(row[1]), _STOP_REASONS[row[2]], *row[3:])

    def cancel(self) -> None:
        """From any thread: makes generate() return what it has, even amid a long prompt.

        If it comes too late for that, or between calls, it stops the next one.
        """
        self._native.cancel()

    def clear_cancel(self) -> None:
        """Withdraws a cancel() that has stopped no call yet."""
        self._native.clear_cancel()
