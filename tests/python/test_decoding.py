"""Stop strings, the repetition penalty, a folder's settings, prompt lookup and `rt chat`."""

import json
import os
import pty
import subprocess

import numpy as np
import pytest
import tokenizers
from safetensors.numpy import load_file, save_file

from benchmarks import programs
from tests.python.tiny_decoder import CHATML, write_tiny_decoder

CONTEXT = 400
FLOAT = ("--quantize", "none", "--context", CONTEXT)
CYCLE = "abcdé"


def generate(model, prompt, *flags):
    return json.loads(programs.call("rt", "generate", model, "--prompt", prompt, "--json", *flags))


def write_chat_decoder(folder):
    write_tiny_decoder(folder)
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": CHATML}))
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_chat_decoder(tmp_path_factory.mktemp("random"))


@pytest.fixture
def model(folder, converted):
    return converted(folder, *FLOAT)


@pytest.fixture(scope="module")
def cycling_folder(tmp_path_factory):
    """Its likeliest text goes round CYCLE, and its layer only stirs the odds a little."""
    folder = write_chat_decoder(tmp_path_factory.mktemp("cycling"))
    ids = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode(CYCLE).ids
    weights = load_file(folder / "model.safetensors")
    table = weights["model.embed_tokens.weight"] = 100 * weights["model.embed_tokens.weight"]
    weights["lm_head.weight"] *= 0.1
    weights["lm_head.weight"][np.roll(ids, -1)] = table[ids] / 100
    save_file(weights, folder / "model.safetensors")
    return folder


@pytest.fixture
def cycling(cycling_folder, converted):
    return converted(cycling_folder, *FLOAT)


@pytest.mark.parametrize(
    ("stops", "text", "reason"),
    [
        (["d"], "bc", "stop_string"),
        (["b"], "", "stop_string"),
        (["éab"], "bcd", "stop_string"),
        (["éa", "cdé"], "b", "stop_string"),
        (["ab"], "bcdé", "stop_string"),
        (["cdx", "éabcX"], "bcdéabc", "max_tokens"),
    ],
)
def test_stop_strings(cycling, stops, text, reason):
    flags = ["--max-tokens", "8", *(f"--stop={stop}" for stop in stops)]
    report = generate(cycling, "a", *flags)
    assert (report["text"], report["stop_reason"]) == (text, reason)
    assert programs.call("rt", "generate", cycling, "--prompt", "a", *flags) == text + "\n"


@pytest.mark.parametrize(
    ("flags", "code", "reason"),
    [
        (("--stop", ""), 1, "a stop string is empty"),
        (("--stop", "\udcc3"), 1, "not UTF-8"),
        (("--repetition-penalty", 0), 2, "--repetition-penalty"),
    ],
)
def test_bad_settings(model, flags, code, reason):
    result = programs.attempt("rt", "generate", model, "--prompt", "x", *flags)
    assert (result.returncode, result.stdout) == (code, "")
    assert reason in result.stderr


def test_the_repetition_penalty_is_that_of_transformers(folder, model):
    import torch
    import transformers

    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    reference = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    prompt = "The quick brown fox jumps over 13 lazy dogs."
    ids = torch.tensor([tokenizer.encode(prompt).ids])
    texts = {generate(model, prompt, "--max-tokens", 40)["text"]}
    for penalty in (0.8, 1.5):
        tokens = reference.generate(ids, max_new_tokens=40, repetition_penalty=penalty)
        text = generate(model, prompt, "--max-tokens", 40, "--repetition-penalty", penalty)["text"]
        assert text == tokenizer.decode(tokens[0, ids.shape[1] :].tolist())
        texts.add(text)
    assert len(texts) == 3


@pytest.mark.parametrize(
    ("config", "flags"),
    [
        ({"do_sample": True}, "--temperature 1 --top-k 50"),
        (
            {"do_sample": True, "temperature": 2, "top_k": 9, "top_p": 0.7},
            "--temperature 2 --top-k 9 --top-p 0.7",
        ),
        ({"temperature": 2, "repetition_penalty": 1.5}, "--repetition-penalty 1.5"),
    ],
)
def test_the_folder_gives_defaults_that_flags_override(model, config, flags, tmp_path):
    (write_tiny_decoder(tmp_path) / "generation_config.json").write_text(json.dumps(config))
    own = programs.convert(tmp_path, tmp_path / "own.rtm", *FLOAT)
    greedy = generate(model, "Once")["text"]
    assert (
        generate(own, "Once")["text"] == generate(model, "Once", *flags.split())["text"] != greedy
    )
    assert generate(own, "Once", "--temperature", 0, "--repetition-penalty", 1)["text"] == greedy


@pytest.mark.parametrize(
    ("config", "code", "message"),
    [
        ({"num_beams": 4, "min_p": 0, "stop_strings": ["a"]}, 0, "sets num_beams, stop_strings,"),
        ({"do_sample": True, "top_p": 2}, 1, "'top_p' is 2"),
    ],
)
def test_settings_that_cannot_be_followed_are_named(config, code, message, tmp_path):
    (write_tiny_decoder(tmp_path) / "generation_config.json").write_text(json.dumps(config))
    result = programs.attempt("convert", tmp_path, "-o", tmp_path / "model.rtm", *FLOAT)
    assert result.returncode == code
    assert message in result.stderr


@pytest.mark.parametrize(
    "conversion",
    [(), ("--quantize", "none"), ("--weight-bits", 4), ("--dim", "sequence_length=1:3")],
)
def test_prompt_lookup_changes_no_text(cycling_folder, converted, conversion):
    model = converted(cycling_folder, "--context", CONTEXT, *conversion)
    for flags in ((), ("--temperature", 1.3), ("--temperature", 1.2, "--repetition-penalty", 1.1)):
        guessing = generate(model, 2 * CYCLE, *flags)
        plain = generate(model, 2 * CYCLE, *flags, "--no-prompt-lookup")
        assert guessing["text"] == plain["text"]
        assert guessing["generated_tokens"] == plain["generated_tokens"] == 256
        assert guessing["guessed_tokens"] > plain["guessed_tokens"] == 0
        # Sampling must leave the cycle now and then, for some guesses to fail.
        assert plain["text"].startswith(40 * CYCLE) == (not flags)


def test_guesses_stop_at_the_end_of_the_context(cycling):
    flags = ("--prompt", 60 * CYCLE, "--json")
    report = json.loads(programs.attempt("rt", "generate", cycling, *flags).stdout)
    assert (report["stop_reason"], report["generated_tokens"]) == ("context_full", 41)
    assert report["text"].startswith(6 * CYCLE)
    assert report["guessed_tokens"] > 30


def chat(model, lines, *flags):
    command = [programs.BIN / "rt", "chat", model, *map(str, flags)]
    return subprocess.run(command, input=lines, capture_output=True, encoding="utf-8", check=False)


def chatml(*turns):
    text = "".join(f"<|im_start|>{role}\n{content}<|im_end|>\n" for role, content in turns)
    return text + "<|im_start|>assistant\n"


def test_a_piped_chat_keeps_its_turns(model):
    result = chat(model, "\ufeffHi\r\n\n Why?", "--system", "Be", "--max-tokens", 9, "--json")
    first, second = map(json.loads, result.stdout.split("\n")[:-1])
    turns = [("system", "Be"), ("user", "Hi"), ("assistant", first["text"]), ("user", " Why?")]
    assert first["text"] == generate(model, chatml(*turns[:2]), "--max-tokens", 9)["text"]
    assert second["text"] == generate(model, chatml(*turns), "--max-tokens", 9)["text"]
    assert second["cached_tokens"] >= first["prompt_tokens"]


def test_a_long_chat_forgets_its_oldest_turns(model):
    lines = [f"Question {i}" for i in range(12)]
    result = chat(model, "\n".join(lines), "--system", "Be", "--max-tokens", 5, "--json")
    reports = [json.loads(line) for line in result.stdout.split("\n")[:-1]]
    assert (result.returncode, len(reports)) == (0, 12)
    assert "forgotten the oldest" in result.stderr
    assert {report["stop_reason"] for report in reports} == {"max_tokens"}
    system = len("<|im_start|>system\nBe<|im_end|>\n")
    assert min(report["cached_tokens"] for report in reports[1:]) >= system


def test_a_piped_message_that_cannot_fit_is_an_error(model):
    result = chat(model, "x" * CONTEXT)
    assert (result.returncode, result.stdout) == (1, "")
    assert "larger --context" in result.stderr


def test_a_chat_at_a_terminal_outlives_an_error(model):
    terminal, its_end = pty.openpty()
    command = [programs.BIN / "rt", "chat", model, "--max-tokens", "3", "--json"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=its_end, stdout=pipe, stderr=pipe) as process:
        os.write(terminal, b"x" * CONTEXT + b"\nHi\n\x04")
        answer, notes = process.communicate()
    os.close(terminal)
    os.close(its_end)
    assert process.returncode == 0
    assert b"larger --context" in notes
    assert json.loads(answer)["prompt_tokens"] == len(chatml(("user", "Hi")))
