"""rt::Tokenizer beside the `tokenizers` package."""

import json
import random
import unicodedata

import pytest
from tokenizers import Tokenizer

from benchmarks import models, programs

TEXTS = [
    "",
    " \t\r\n",
    "Hello, World! It's 3.14$ + <tax> at a_b@c.org...",
    "Crème brûlée, naïve Ångström; e\u0301 and a\u0323\u0307; İstanbul, Straße, ΟΔΥΣΣΕΥΣ, ǅ, ﬁ",
    "東京タワーは高い。北京欢迎你 한국어 텍스트 مرحبًا بالعالم",
    "नमस्ते दुनिया สวัสดี Привет",
    "👩\u200d👩\u200d👧 🇫🇷 ",
    "«quoted» — ¿qué? no\u00a0break\u2028soft\u00adhyphen\0nul\ufffd\x85\x0b.",
    "[CLS] a[MASK]b [mask] [SEP][SEP] [UNK [PAD]",
    "x" * 100 + " " + "x" * 101 + " " + "é" * 100,
]
ADDED = [
    {"content": "New York", "normalized": True},
    {"content": "New", "normalized": False},
    {"content": "qz", "single_word": True},
    {"content": "<l>", "lstrip": True},
    {"content": "<r>", "rstrip": True},
    {"content": "<r>>"},
]


@pytest.fixture
def config():
    config = json.loads(models.minilm("tokenizer.json").read_text(encoding="utf-8"))
    return config | {"padding": None, "truncation": None}


@pytest.fixture
def assert_same_ids(config, tmp_path):
    def check(texts, *max_tokens):
        (tmp_path / "tokenizer.json").write_text(json.dumps(config))
        (tmp_path / "texts").write_bytes(b"".join(text.encode() + b"\xff" for text in texts))
        files = (tmp_path / "tokenizer.json", tmp_path / "texts")
        lines = programs.call("encode_text", *files, *max_tokens).splitlines()
        reference = Tokenizer.from_file(str(files[0]))
        different = [
            ascii(text)
            for text, line in zip(texts, lines, strict=True)
            if list(map(int, line.split())) != list(reference.encode(text).ids)
        ]
        assert not different, f"{len(different)} texts differ, such as {different[:5]}"

    return check


def mixtures(parts):
    generator = random.Random(0)
    return ["".join(generator.choices(parts, k=generator.randrange(12))) for _ in range(2000)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"lowercase": False},
        {"strip_accents": False},
        {"lowercase": False, "strip_accents": True},
        {"clean_text": False, "handle_chinese_chars": False},
    ],
)
def test_unicode_text(config, assert_same_ids, settings):
    config["normalizer"] |= settings
    assert_same_ids(TEXTS + mixtures("".join(TEXTS)))


def is_settled(character):
    """Whether all tables agree on it. The reference's marks and format characters are those of
    Unicode 8, and its punctuation may be newer than utf8proc's; Python knows 3.2 and its own."""
    old, new = unicodedata.ucd_3_2_0.category(character), unicodedata.category(character)
    disputed = any(category in ("Mn", "Cf") or category[0] == "P" for category in (old, new))
    return new not in ("Cn", "Co", "Cs") and (old == new or not disputed)


def test_every_settled_character(assert_same_ids):
    characters = [*filter(is_settled, map(chr, range(0x110000))), "\ue000", "\u0378", "\U0010ffff"]
    assert_same_ids([f"a{character}b" for character in characters])


def test_added_tokens(config, assert_same_ids):
    off = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized", "special"], False)
    for index, token in enumerate(ADDED, len(config["model"]["vocab"])):
        config["added_tokens"].append({"id": index, **off, **token})
    parts = [token["content"] for token in ADDED] + ["NÉW YORK", " ", "\u3000", "s", "_", ">", "é"]
    assert_same_ids(mixtures(parts))


def test_truncation(config, assert_same_ids):
    limit = {"direction": "Right", "max_length": 9, "strategy": "LongestFirst", "stride": 0}
    config["truncation"] = limit
    assert_same_ids(TEXTS, 9)


def test_real_text(data, assert_same_ids):
    for name in ("stsb-dev.csv", "wikitext2-test.txt"):
        assert_same_ids((data / "text" / name).read_text(encoding="utf-8").splitlines()[:1500])
