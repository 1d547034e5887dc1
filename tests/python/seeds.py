"""Keeps the small files that the tests make, as seeds for the fuzzers in tests/fuzz."""

import hashlib
import json
import os
from pathlib import Path

import small_seeds

FOLDER = Path(__file__).parents[2] / "build" / "seeds"
MAX_BYTES = 64 * 1024
FUZZERS = {
    ".rtm": "runtime",
    ".onnx": "onnx",
    ".tflite": "tflite",
    ".npz": "array",
}


def keep(fuzzer, content):
    if len(content) > MAX_BYTES:
        return
    test_file = Path(os.environ.get("PYTEST_CURRENT_TEST", "").partition("::")[0]).stem
    seed = FOLDER / fuzzer / f"{test_file}-{hashlib.sha1(content).hexdigest()}"
    seed.parent.mkdir(parents=True, exist_ok=True)
    seed.write_bytes(content)


def keep_files(arguments):
    """Of the arguments to a program, those that are small files of a kind that has a fuzzer."""
    for path in map(Path, map(str, arguments)):
        if path.suffix in FUZZERS and path.is_file() and path.stat().st_size <= MAX_BYTES:
            keep(FUZZERS[path.suffix], path.read_bytes())
    for model in arguments[:1]:
        for fuzzer, seed in small_seeds.of_model(Path(model)):
            keep(fuzzer, seed)


def keep_tokenizer(config, text):
    """With so little of its vocabulary that it loads quickly."""
    model = config["model"]
    merges = model.get("merges", [])[:8]
    prefix = model.get("continuing_subword_prefix") or ""
    tokens = {model.get("unk_token"), "<0xC3>", "<0xA9>", *text, *(prefix + c for c in text)}
    for merge in merges:
        left, right = merge.split(" ") if isinstance(merge, str) else merge
        tokens |= {left, right, left + right.removeprefix(prefix)}
    vocab = {token: index for index, token in enumerate(sorted(tokens & model["vocab"].keys()))}
    added = [t | {"id": len(vocab) + i} for i, t in enumerate(config["added_tokens"][-4:])]
    small = config | {"added_tokens": added, "model": model | {"vocab": vocab, "merges": merges}}
    keep("tokenizer", json.dumps(small, ensure_ascii=False).encode() + b"\xff" + text.encode())
