"""Tokenizer against Hugging Face's, and Generator against a loop over a session."""

import json

import pytest
import tokenizers

from tests.python.tiny_decoder import write_tiny_decoder

CHATML = (
    "{% for message in messages %}{{ '<|im_start|>' + message['role'] + '\n' + message['content']"
    " + '<|im_end|>' + '\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = write_tiny_decoder(tmp_path_factory.mktemp("decoder"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": CHATML}))
    return folder


@pytest.fixture(scope="module")
def model(rt, folder):
    return rt.convert(folder, context=128, quantize="none")


def test_tokenizer(rt, model, folder):
    text = "Grüße, 世界"
    ids = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids
    tokenizer = rt.Tokenizer(model)
    assert tokenizer.encode(text) == ids
    assert tokenizer.encode(text, max_tokens=3) == ids[:3]
    assert tokenizer.decode(iter(ids)) == text


def test_offsets_count_characters(rt, model, folder):
    texts = ("Grüße", "世界")
    expected = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode(*texts)
    found = rt.Tokenizer(model).tokenize(*texts)
    assert (found.ids, found.segment_ids) == (expected.ids, expected.type_ids)
    assert (found.offsets, found.word_ids) == (expected.offsets, expected.word_ids)
    shortened = rt.Tokenizer(model).tokenize(*texts, max_tokens=8, truncation="only_second")
    assert (shortened.sequence_ids, shortened.truncated) == ([0] * 7 + [1], 5)


def test_a_chat_takes_variables_and_tool_calls(rt, tmp_path):
    template = "{{ eos_token }}{{ messages[0].tool_calls | default([]) | tojson }}{{ note }}"
    config = {"chat_template": template, "eos_token": "<end>"}
    (write_tiny_decoder(tmp_path) / "tokenizer_config.json").write_text(json.dumps(config))
    chat = rt.ChatFormat(rt.convert(tmp_path, context=128, quantize="none"))
    messages, variables = [{"role": "assistant", "tool_calls": [{"é": 1}]}], {"note": "<end>"}
    assert chat.prompt(messages, variables=variables) == '<end>[{"é": 1}]<end>'
    end = chat.tokenizer.encode("<end>", parse_special_tokens=True)
    assert chat.encode(messages, variables=variables) == end + chat.tokenizer.encode(
        '[{"é": 1}]<end>'
    )
    assert len(end) == 1
    with pytest.raises(rt.ArgumentError, match="JSON"):
        chat.prompt(messages, variables={"note": object()})


def test_generation_follows_the_logits(rt, model):
    tokenizer, session = rt.Tokenizer(model), rt.Session(model)
    session.set_dimension("logit_rows", 1)
    expected, ids = [], tokenizer.encode("Once")
    for _ in range(8):
        ids = [session.run([ids])["logits"].argmax()]
        expected += ids
    assert (model.context, session.position) == (128, 11)
    session.rewind(4)
    assert session.run([expected[:1]])["logits"].argmax() == expected[1]

    pieces = []
    result = rt.Generator(model).generate("Once", max_tokens=8, on_text=pieces.append)
    assert list(result.tokens) == expected
    assert result.text == "".join(pieces) == tokenizer.decode(expected)
    assert (result.stop_reason, result.prompt_tokens) == ("max_tokens", 4)


def test_chat_and_sampling(rt, model):
    generator, options = rt.Generator(model), {"max_tokens": 8, "temperature": 2, "seed": 5}
    prompt = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
    answer = generator.generate([{"role": "user", "content": "Hi"}], **options)
    assert answer.tokens == generator.generate(prompt, **options).tokens
    assert answer.tokens != generator.generate(prompt, **options | {"seed": 6}).tokens


def test_on_text_may_stop_or_raise(rt, model):
    generator = rt.Generator(model)
    expected = generator.generate("Once")
    assert expected.stop_reason == "context_full"
    assert generator.generate("Once", on_text=lambda _: False).stop_reason == "cancelled"
    with pytest.raises(ZeroDivisionError):
        generator.generate("Once", on_text=lambda _: 1 / 0)
    with pytest.raises(rt.Error, match="on_text"):
        generator.generate("Once", on_text=generator.generate)
    assert generator.generate("Once").tokens == expected.tokens


def test_a_cancel_stops_one_generation(rt, model):
    generator = rt.Generator(model)
    expected = generator.generate("Once", max_tokens=8)
    generator.cancel()
    stopped = generator.generate("Twice")
    assert (stopped.stop_reason, stopped.tokens) == ("cancelled", ())
    stopped = generator.generate("Once", on_text=lambda _: generator.cancel())
    assert stopped.stop_reason == "cancelled"
    assert stopped.tokens == expected.tokens[: len(stopped.tokens)]
    generator.cancel()
    generator.clear_cancel()
    assert generator.generate("Once", max_tokens=8).tokens == expected.tokens


def test_the_folder_gives_the_sampling_settings(rt, model, tmp_path):
    settings = {"temperature": 2, "top_k": 9, "top_p": 0.9, "repetition_penalty": 1.5}
    config = json.dumps({"do_sample": True} | settings)
    (write_tiny_decoder(tmp_path) / "generation_config.json").write_text(config)
    own = rt.Generator(rt.convert(tmp_path, context=128, quantize="none"))
    plain = rt.Generator(model)
    assert own.generate("Once").tokens == plain.generate("Once", **settings).tokens
    greedy = own.generate("Once", temperature=0, repetition_penalty=1)
    assert greedy.tokens == plain.generate("Once").tokens != own.generate("Once").tokens


def test_no_part_of_a_stop_string_is_streamed(rt, model):
    generator, pieces = rt.Generator(model), []
    whole = generator.generate("Once").text
    stop = whole[10:14]
    result = generator.generate("Once", stop=stop, on_text=pieces.append)
    assert "".join(pieces) == result.text == whole[: whole.index(stop)]
    assert result.stop_reason == "stop_string"


def test_a_cancel_is_not_late_for_guessed_tokens(rt, model):
    generator, pieces = rt.Generator(model), []

    def cancel_the_fortieth(piece):
        pieces.append(piece)
        if len(pieces) == 40:
            generator.cancel()

    result = generator.generate("Once", repetition_penalty=0.01, on_text=cancel_the_fortieth)
    assert (result.stop_reason, len(pieces)) == ("cancelled", 40)
    assert result.guessed_tokens > 0
