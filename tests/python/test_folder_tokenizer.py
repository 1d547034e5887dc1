"""`rt tokenize` on what `convert` makes of a hub folder's files, beside transformers."""

import json
import shutil

import pytest
from huggingface_hub import hf_hub_download
from test_tokenizer import BPES, small_bytes
from tiny_decoder import CHATML, write_tiny_decoder
from transformers import AutoTokenizer

from benchmarks import programs

TEXT = "Héllo NEW York, 東京 <b>x [MASK] <s> it's 1234 <extra> a <mask><|endoftext|>"
BERT = {"tokenizer_class": "BertTokenizer"}
WORDS = ("dslim/bert-base-NER", "vocab.txt")
MINILM = ("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json")
NEW = {
    "added_tokens_decoder": {
        "30523": {"content": "<extra>", "special": True},
        "30522": {"content": "<b>", "lstrip": True},
    }
}


def small_vocabulary():
    model = small_bytes()["model"]
    merges = "".join(f"{left} {right}\n" for left, right in model["merges"])
    return {"vocab.json": model["vocab"], "merges.txt": "#version: 0.2\n" + merges}


CASES = {
    "word_list": lambda: ({"vocab.txt": WORDS}, BERT | {"do_lower_case": False}),
    "older_files": lambda: (
        {
            "vocab.txt": WORDS,
            "added_tokens.json": {"<b>": 28996},
            "special_tokens_map.json": {"additional_special_tokens": ["<extra>"]},
        },
        BERT | {"strip_accents": False, "tokenize_chinese_chars": False},
    ),
    "overruled": lambda: (
        {"tokenizer.json": MINILM},
        BERT | NEW | {"do_lower_case": False, "truncation_side": "left"},
    ),
    "roberta": lambda: (
        small_vocabulary(),
        {"tokenizer_class": "RobertaTokenizer", "add_prefix_space": True},
    ),
    "gpt2": lambda: (
        small_vocabulary(),
        {"tokenizer_class": "GPT2Tokenizer", "add_bos_token": True},
    ),
    "qwen2": lambda: (small_vocabulary(), {"tokenizer_class": "Qwen2Tokenizer"}),
    "llama2": lambda: (
        {"tokenizer.json": BPES["llama2"]() | {"post_processor": None}},
        {"tokenizer_class": "LlamaTokenizer", "legacy": False},
    ),
}


def convert(folder):
    return programs.convert(folder, folder / "model.rtm", "--quantize", "none", "--context", 256)


def tokenize(model, *flags):
    return json.loads(programs.call("rt", "tokenize", model, "--json", *flags))


@pytest.mark.parametrize("name", CASES)
def test_a_folder_gives_the_tokenizer_of_transformers(name, tmp_path):
    files, config = CASES[name]()
    own = tmp_path / "tokenizer"
    own.mkdir()
    for file, content in (files | {"tokenizer_config.json": config}).items():
        if isinstance(content, tuple):
            shutil.copy(hf_hub_download(*content), own / file)
        else:
            (own / file).write_text(content if isinstance(content, str) else json.dumps(content))
    reference = AutoTokenizer.from_pretrained(own)
    (write_tiny_decoder(tmp_path) / "tokenizer.json").unlink()
    model = convert(shutil.copytree(own, tmp_path, dirs_exist_ok=True))

    found = tokenize(model, "--text", TEXT, "--pair", "It is.", "--parse-special")
    expected = reference(TEXT, "It is.", return_offsets_mapping=True, return_token_type_ids=True)
    assert found["ids"] == expected["input_ids"]
    assert found["segment_ids"] == expected["token_type_ids"]
    assert [*map(tuple, found["offsets"])] == expected["offset_mapping"]
    assert found["text"] == reference.backend_tokenizer.decode(found["ids"], False)
    shortened = tokenize(model, "--text", TEXT, "--max-tokens", 6, "--parse-special")
    assert shortened["ids"] == reference.encode(TEXT, truncation=True, max_length=6)
    plain = "a <extra> [MASK]<|endoftext|>"
    assert tokenize(model, "--text", plain)["ids"] == reference.encode(
        plain, split_special_tokens=True
    )


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_sentence_transformers_may_ask_for_lower_case(kind, tmp_path):
    config = write_tiny_decoder(tmp_path) / f"sentence_{kind}_config.json"
    config.write_text('{"do_lower_case": true}')
    assert tokenize(convert(tmp_path), "--text", "ÉA")["text"] == "éa"


@pytest.mark.parametrize("stated", [1e38, 257.5, 2**64 - 1])
def test_the_id_of_an_added_token_may_be_any_number(stated, tmp_path):
    """Added tokens follow the 256 of the vocabulary, whatever the file says."""
    file = write_tiny_decoder(tmp_path) / "tokenizer.json"
    added = {"added_tokens": [{"id": stated, "content": "<a>"}]}
    file.write_text(json.dumps(json.loads(file.read_text()) | added))
    config = {"added_tokens_decoder": {"257": {"content": "<b>"}}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert tokenize(convert(tmp_path), "--text", "<a><b>")["ids"] == [256, 257]


@pytest.mark.parametrize("file", ["tokenizer.model", "vocab.txt"])
def test_a_vocabulary_that_gives_no_tokenizer_is_named(file, tmp_path):
    (write_tiny_decoder(tmp_path) / "tokenizer.json").rename(tmp_path / file)
    command = ("convert", tmp_path, "-o", tmp_path / "model.rtm", "--quantize", "none")
    result = programs.attempt(*command)
    assert result.returncode == 0
    assert all(words in result.stderr for words in ("no tokenizer", file, "save_pretrained"))
    assert programs.attempt(*command, "--no-tokenizer").stderr == ""


def test_texts_that_came_from_a_windows_file(tmp_path):
    model = convert(write_tiny_decoder(tmp_path))
    (tmp_path / "a.txt").write_text("é\nb\n", "utf-16", newline="\r\n")
    for first in (("--text", "\ufeffé\nb"), ("--text-file", tmp_path / "a.txt")):
        assert tokenize(model, *first, "--pair", "\ufeffc")["text"] == "é\nbc"


def test_a_chat_takes_variables_and_the_template_for_tools(tmp_path):
    with_tools = "\n{{ tools[0].name }}{{ pad_token }}\n  \n"
    templates = [
        {"name": "default", "template": CHATML},
        {"name": "tool_use", "template": with_tools},
    ]
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "pad_token": "<pad>",
        "chat_template": templates,
    }
    (write_tiny_decoder(tmp_path) / "tokenizer_config.json").write_text(json.dumps(config))
    model, reference = convert(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    for variables in ({}, {"tools": [{"name": "f"}]}):
        flags = ("--system", "Be brief.", "--text", "Hi", "--variables", json.dumps(variables))
        ids = reference.apply_chat_template(messages, return_dict=False, **variables)
        assert tokenize(model, "--chat", *flags) == {"ids": ids, "text": reference.decode(ids)}
    refused = programs.attempt("rt", "tokenize", model, "--chat", "-t", "", "--variables", "[1]")
    assert (refused.returncode, "JSON object" in refused.stderr) == (1, True)
