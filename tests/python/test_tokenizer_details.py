"""Offsets, pairs, Unigram and rarer stages of rt::Tokenizer, beside the `tokenizers` package."""

import itertools
import json

import pytest
import seeds
from test_tokenizer import BPE_TEXTS, BPES, from_hub, mixtures, small_bytes, split_bytes, stage
from tokenizers import Tokenizer

from benchmarks import programs

XLM_R = "FacebookAI/xlm-roberta-base"
TEXTS = (
    BPE_TEXTS + mixtures("".join(BPE_TEXTS))[:300] + mixtures(" ".join(BPE_TEXTS).split(" "))[:50]
)


@pytest.fixture
def encode(tmp_path):
    """Gives id, segment, text, word, begin and end for each token of each text or pair."""

    def run(config, inputs, *options):
        def packed(each):
            return b"\xfe".join(map(str.encode, [each] if isinstance(each, str) else each))

        (tmp_path / "tokenizer.json").write_text(json.dumps(config))
        (tmp_path / "texts").write_bytes(b"".join(packed(each) + b"\xff" for each in inputs))
        if len(config["model"]["vocab"]) < 300:
            seeds.keep("tokenizer", json.dumps(config).encode() + b"\xff" + packed(inputs[-1]))
        files = (tmp_path / "tokenizer.json", tmp_path / "texts")
        lines = programs.call("encode_text", *files, "details", *options).splitlines()
        return [[tuple(map(int, token.split(","))) for token in line.split()] for line in lines]

    return run


def expected_tokens(reference, each):
    texts = [each] if isinstance(each, str) else each
    found = reference.encode(*texts)
    columns = (found.ids, found.type_ids, found.sequence_ids, found.word_ids, found.offsets)
    return [
        (token, segment, -1, 0, 0, 0)
        if text is None
        else (token, segment, text, word, *(len(texts[text][:at].encode()) for at in offsets))
        for token, segment, text, word, offsets in zip(*columns, strict=True)
    ]


def assert_same(encode, config, inputs, *options, ids_alone=lambda _: False):
    reference = Tokenizer.from_str(json.dumps(config))
    found = encode(config, inputs, "parse-special", *options)
    different = [
        (ascii(each), tokens, expected)
        for each, tokens in zip(inputs, found, strict=True)
        if tokens != (expected := expected_tokens(reference, each))
        and not (ids_alone(each) and [t[0] for t in tokens] == [t[0] for t in expected])
    ]
    assert not different, (
        f"{len(different)} differ, such as {min(different, key=lambda d: len(d[0]))}"
    )


def hub(repository):
    return from_hub(repository) | {"padding": None, "truncation": None}


@pytest.mark.parametrize(
    "repository", ["sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base"]
)
def test_offsets_and_pairs(encode, repository):
    assert_same(encode, hub(repository), TEXTS + list(itertools.pairwise(TEXTS[:40])))


@pytest.mark.parametrize("name", ["llama2", "mistral", "metaspace", "prefix_space"])
def test_offsets_of_other_byte_pairs(encode, name):
    assert_same(encode, BPES[name](), TEXTS)


def test_xlm_roberta(encode, data):
    lines = (data / "text/stsb-dev.csv").read_text(encoding="utf-8").splitlines()[:500]
    # The same pieces in another order have sums that differ only by rounding.
    repeats = [
        start + letter * n for start in ("", "x") for letter in "a0.=ー" for n in range(1, 30)
    ]
    texts = [*TEXTS, "\uff46\uff55 ㍿ ™ ①\r\nx <s>", *lines, *repeats, ("a b", "c")]
    # The package's offsets may slip beside a character that the normalizer drops.
    assert_same(encode, hub(XLM_R), texts, ids_alone=lambda text: "\x0b" in text)


def small_unigram(*, byte_fallback):
    pieces = ["<unk>", "<s>", "▁", "▁a", "x", "xx", "é", "e", "it", "<", "s", ">", "a", "東京"]
    pieces += [f"<0x{byte:02X}>" for byte in range(0xF0)] * byte_fallback
    vocab = [[piece, -1 - len(piece) % 3 / 3] for piece in pieces]
    model = stage("Unigram", unk_id=0, vocab=vocab, byte_fallback=byte_fallback)
    return BPES["metaspace"]() | {"model": model, "added_tokens": []}


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_unknown_characters_of_unigram(encode, byte_fallback):
    assert_same(encode, small_unigram(byte_fallback=byte_fallback), TEXTS)


def test_special_tokens_are_text_by_default(encode):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [{"id": 1, "content": "<s>", "special": True, **flags}]
    vocab = {"<unk>": 0, "<s>": 1, "<": 2, "s": 3, ">": 4, "<s": 5, "##s>": 6}
    models = [
        stage("BPE", vocab=vocab, merges=["< s", "<s >"], ignore_merges=True),
        stage("WordLevel", vocab=vocab, unk_token="<unk>"),
        stage(
            "WordPiece",
            vocab=vocab,
            unk_token="<unk>",
            continuing_subword_prefix="",
            max_input_chars_per_word=9,
        ),
        stage("Unigram", vocab=[[piece, -1.0] for piece in vocab], unk_id=0),
    ]
    for model in models:
        config = {"model": model, "added_tokens": added}
        [parsed], [plain] = encode(config, ["<s>"], "parse-special"), encode(config, ["<s>"])
        assert [token[0] for token in parsed] == [1]
        assert [token[0] for token in plain] == ([0] if model["type"] == "WordLevel" else [5, 4])


@pytest.mark.parametrize("direction", ["Right", "Left"])
def test_truncation_of_pairs(encode, direction):
    config = small_bytes() | {"post_processor": stage("BertProcessing", cls=["a", 1], sep=["b", 2])}
    pairs = [("0123456789"[:a], "qwrzpkjvyb"[:b]) for a in range(1, 10) for b in range(1, 10)]
    for most, strategy in [(9, "LongestFirst"), (10, "LongestFirst"), (13, "OnlySecond")]:
        limit = {"direction": direction, "max_length": most, "strategy": strategy, "stride": 0}
        options = [most, "only-second"] if strategy == "OnlySecond" else [most]
        assert_same(encode, config | {"truncation": limit}, pairs, *options)


def test_other_stages(encode):
    base = small_bytes()
    normalizers = [
        stage(kind) for kind in ("Nmt", "StripAccents", "Lowercase", "ByteLevel", "NFC", "NFKD")
    ]
    normalizers += [stage("Strip", strip_left=left, strip_right=not left) for left in (False, True)]
    normalizers += [stage("Replace", pattern={"Regex": " {2,}|x"}, content="__")]
    for normalizer in normalizers:
        assert_same(encode, base | {"normalizer": normalizer}, TEXTS)
    splits = [stage("Whitespace"), stage("WhitespaceSplit"), stage("FixedLength", length=3)]
    splits += [stage("Punctuation", behavior=each) for each in ("Isolated", "Contiguous")]
    splits += [stage("CharDelimiterSplit", delimiter="x"), stage("Digits", individual_digits=False)]
    for split in splits:
        both = stage("Sequence", pretokenizers=[split, base["pre_tokenizer"]])
        assert_same(encode, base | {"pre_tokenizer": both}, TEXTS)


def test_patterns_mean_what_they_do_in_oniguruma(encode):
    patterns = [
        r"\p{N}{1,3}+|x{2}?|e{,2}",
        r" ?[^(\s|[.,!?…。])]+",
        r"[a-z&&[^aeiou]]+|[]+|*]|[[:upper:]]+",
        r"\p{Han}+|\w+|\h",
        r"(?m)a.+?e|(?i)STRASSE|'S",
        r"(?<=a|the)\b|(?<!x)x++|(?>e*)r|(?<name>\x{3000}|\()\s*",
        r"\d{1,3}(?=(?:\d{3})*\b)|\X",
    ]
    base = small_bytes()
    for pattern in patterns:
        assert_same(encode, base | split_bytes(pattern), TEXTS)
