"""`rt generate`, examples/chat and the C API, beside transformers."""

import json
import re
import subprocess

import pytest
import torch
import transformers

from benchmarks import models, programs
from tests.python.onnx_graphs import Graph, node, normal
from tests.python.tiny_decoder import write_tiny_decoder

CONTEXT = 700


def generate(model, prompt, *flags):
    return json.loads(programs.call("rt", "generate", model, "--prompt", prompt, "--json", *flags))


class Reference:
    def __init__(self, folder):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self.model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    def complete(self, prompt, count):
        ids = self.tokenizer(prompt, return_tensors="pt").input_ids
        tokens = self.model.generate(ids, max_new_tokens=count, do_sample=False)[0, ids.shape[1] :]
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def answer(self, *turns):
        messages = [{"role": role, "content": content} for role, content in turns]
        prompt = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False
        )
        return self.complete(prompt, 64)


@pytest.fixture(scope="module")
def smollm2(converted):
    folder = models.hub_folder("HuggingFaceTB/SmolLM2-135M-Instruct")
    return converted(folder, "--quantize", "none"), Reference(folder)


@pytest.fixture(scope="module")
def tiny_folder(tmp_path_factory):
    return write_tiny_decoder(tmp_path_factory.mktemp("decoder"))


@pytest.fixture
def tiny(tiny_folder, converted):
    return converted(tiny_folder, "--quantize", "none", "--context", CONTEXT)


def test_greedy_text(smollm2):
    model, reference = smollm2
    prompt = "In Japanese, Tokyo is written 東"
    report = generate(model, prompt, "--max-tokens", 12)
    assert report["text"] == reference.complete(prompt, 12)
    assert report["prompt_tokens"] == len(reference.tokenizer(prompt).input_ids)
    assert (report["generated_tokens"], report["stop_reason"]) == (12, "max_tokens")
    assert min(report["prompt_tokens_per_s"], report["tokens_per_s"], report["load_ms"]) > 0


def test_an_answer_ends_by_itself(smollm2):
    model, reference = smollm2
    system, question = "Be brief.", "What is the capital of France?"
    report = generate(model, question, "--chat", "--system", system)
    assert report["text"] == reference.answer(("system", system), ("user", question))
    assert report["stop_reason"] == "end_token"

    count = report["generated_tokens"] + 3
    flags = ("--chat", "--system", system, "--ignore-eos", "--max-tokens", count)
    assert generate(model, question, *flags)["generated_tokens"] == count


def test_a_conversation(smollm2):
    model, reference = smollm2
    first, second = ("user", "What is the capital of Spain?"), ("user", "And of Italy?")
    answer = reference.answer(first)
    expected = f"> {answer}\n> {reference.answer(first, ('assistant', answer), second)}\n> \n"
    lines = f"{first[1]}\n{second[1]}\n"
    printed = subprocess.check_output([programs.BIN / "chat", model], input=lines, text=True)
    assert printed == expected


def test_the_c_api_chats_and_completes(smollm2):
    model, reference = smollm2
    question, text = "What is the capital of Peru?", "The longest river in South America is"
    answer, rest = reference.answer(("user", question)), reference.complete(text, 4)
    count = len(reference.tokenizer(text).input_ids)
    assert programs.call("generate_in_c", model, question, text).split("\0") == [
        *(answer, answer, rest, rest, reference.complete(text, 1)),
        f"{count} tokens, {count - 1} cached, {count} held, 3 threads",
    ]


def test_a_prompt_of_several_chunks(tiny_folder, tiny):
    prompt = " ".join(map(str, range(180)))
    expected = Reference(tiny_folder).complete(prompt, 24)
    assert generate(tiny, prompt, "--max-tokens", 24)["text"] == expected


def test_the_seed_alone_decides(tiny):
    def text(*flags):
        return generate(tiny, "Once", "--temperature", 1, "--top-p", 0.9, *flags)["text"]

    assert text("--seed", 7) == text("--seed", 7, "--threads", 2, "--isa", "scalar")
    assert text("--seed", 7) != text("--seed", 8)
    assert text("--top-k", 1) == generate(tiny, "Once")["text"]


def test_streamed_text_is_the_reported_text(tiny):
    flags = ("--temperature", "2")
    command = [programs.BIN / "rt", "generate", tiny, "--prompt", "Once", *flags]
    assert (
        subprocess.check_output(command).decode() == generate(tiny, "Once", *flags)["text"] + "\n"
    )


def test_a_full_cache_keeps_the_text_and_fails(tiny):
    prompt = "x" * (CONTEXT - 4)
    result = programs.attempt("rt", "generate", tiny, "--prompt", prompt, "--json")
    assert result.returncode == 1
    assert f"context of {CONTEXT} tokens is full" in result.stderr
    report = json.loads(result.stdout)
    assert report["stop_reason"] == "context_full"
    assert report["text"] == generate(tiny, prompt, "--max-tokens", 5)["text"]


@pytest.mark.parametrize(
    ("flags", "code", "reason"),
    [
        (("--prompt", "x" * (CONTEXT + 1)), 1, "larger --context"),
        (("--prompt", ""), 1, "the prompt is empty"),
        (("--prompt", "caf\udce9"), 1, "not UTF-8 at byte 3"),
        (("--prompt", "x", "--chat"), 1, "no chat template"),
        (("--prompt", "x", "--isa", "none"), 1, "none"),
        (("--prompt", "x", "--system", "y"), 2, "--chat"),
        (("--prompt", "x", "--temperature", -1), 2, "--temperature"),
        (("--prompt", "x", "--top-p", 1.5), 2, "--top-p"),
        (("--prompt", "x", "--max-tokens", -1), 2, "--max-tokens"),
        ((), 2, "--prompt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_errors(tiny, flags, code, reason):
    result = programs.attempt("rt", "generate", tiny, *flags)
    assert (result.returncode, result.stdout) == (code, "")
    assert reason in result.stderr


def test_a_huge_prompt_is_refused_by_its_start(tiny, tmp_path):
    (tmp_path / "prompt.txt").write_text("wörd " * 4_000_000)
    result = programs.attempt("rt", "generate", tiny, "--prompt-file", tmp_path / "prompt.txt")
    assert (result.returncode, result.stdout) == (1, "")
    read = re.search(r"in the first (\d+) of its 24000000 bytes.*larger --context", result.stderr)
    assert read and int(read[1]) < 100_000


def test_a_long_text_of_few_tokens_is_not_refused(smollm2):
    model, reference = smollm2
    prompt = "#" * 120_000
    tokens = len(reference.tokenizer(prompt).input_ids)
    assert generate(model, prompt, "--max-tokens", 1)["prompt_tokens"] == tokens


def test_another_kind_of_model_is_refused(tmp_path):
    model = Graph([node("Relu", ["x"], ["y"])], {"x": normal(2, 3)}, {}).convert(tmp_path)
    result = programs.attempt("rt", "generate", model, "--prompt", "x")
    assert result.returncode == 1
    assert "not a decoder" in result.stderr
