"""rt::Tokenizer beside the `tokenizers` package."""

import itertools
import json
import random
import subprocess
import unicodedata
from pathlib import Path

import pytest
import seeds
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, pre_tokenizers, trainers
from tokenizers.models import BPE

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
        seeds.keep_tokenizer(config, "".join(text[:6] for text in texts[:16]))
        (tmp_path / "tokenizer.json").write_text(json.dumps(config))
        (tmp_path / "texts").write_bytes(b"".join(text.encode() + b"\xff" for text in texts))
        files = (tmp_path / "tokenizer.json", tmp_path / "texts")
        lines = programs.call("encode_text", *files, "parse-special", *max_tokens).splitlines()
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


BPE_TEXTS = [
    *TEXTS,
    "I'LL say it's 1234567 or ٣٤٥ ½ Ⅷ, we'Re sure'\u017f",
    "def f(x):\r\n\n\tif x:   \n        return  x  \u180e \u180e\u3000a   ",
    " <s> a</s>b <|endoftext|><|im_start|>user\n <mask> ▁ ▁▁a <unk>",
    "\u1100\u1161\u11a8 가\u11a7 \u212b \u0958 a\u0307\u0323\u0301 \ufdfa",
]
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


def stage(kind, **settings):
    return {"type": kind, **settings}


def byte_level(*, space=False, regex=False):
    return stage("ByteLevel", add_prefix_space=space, trim_offsets=True, use_regex=regex)


def split_bytes(pattern, behavior="Isolated", *, invert=False):
    split = stage("Split", pattern={"Regex": pattern}, behavior=behavior, invert=invert)
    return {"pre_tokenizer": stage("Sequence", pretokenizers=[split, byte_level()])}


def metaspace(scheme, *, split):
    return stage("Metaspace", replacement="▁", prepend_scheme=scheme, split=split)


def replace(old, new):
    return stage("Replace", pattern={"String": old}, content=new)


def starting_with(token, index):
    single = [
        {"SpecialToken": {"id": token, "type_id": 0}},
        {"Sequence": {"id": "A", "type_id": 0}},
    ]
    tokens = {token: {"id": token, "ids": [index], "tokens": [token]}}
    return stage("TemplateProcessing", single=single, pair=single, special_tokens=tokens)


def from_hub(repository):
    return json.loads(Path(hf_hub_download(repository, "tokenizer.json")).read_bytes())


def trained(pre_tokenizer, *, alphabet=(), byte_fallback=False, **marks):
    """A small vocabulary that lacks many characters. Its merges are written as pairs."""
    tokenizer = Tokenizer(BPE(unk_token="<unk>", fuse_unk=byte_fallback, **marks))
    tokenizer.pre_tokenizer = pre_tokenizer
    special = ["<unk>", "<s>", "</s>"]
    trainer = trainers.BpeTrainer(
        vocab_size=700, special_tokens=special, initial_alphabet=list(alphabet), **marks
    )
    tokenizer.train_from_iterator(
        [text[::-1] + text for text in BPE_TEXTS[2:4] + BPE_TEXTS[9:]], trainer
    )
    config = json.loads(tokenizer.to_str())
    if byte_fallback:
        vocabulary = config["model"]["vocab"]
        vocabulary |= {f"<0x{byte:02X}>": len(vocabulary) + byte for byte in range(256)}
        config["model"]["byte_fallback"] = True
    return config


def small_bytes():
    config = trained(
        pre_tokenizers.ByteLevel(use_regex=False), alphabet=pre_tokenizers.ByteLevel.alphabet()
    )
    return config | {"decoder": byte_level()}


def llama3():
    config = from_hub(SMOLLM2) | split_bytes(LLAMA3_WORDS)
    config["model"] |= {"ignore_merges": True, "merges": config["model"]["merges"][:3000]}
    processors = [byte_level(), starting_with("<|endoftext|>", 0)]
    return config | {"post_processor": stage("Sequence", processors=processors)}


def sentence_piece(**stages):
    strip = stage("Strip", content=" ", start=1, stop=0)
    decoders = [replace("▁", " "), stage("ByteFallback"), stage("Fuse"), strip]
    return trained(pre_tokenizers.Metaspace(split=False), byte_fallback=True) | {
        "decoder": stage("Sequence", decoders=decoders),
        "post_processor": starting_with("<s>", 1),
        **stages,
    }


BPES = {
    "gpt2": lambda: from_hub("openai-community/gpt2"),
    "roberta": lambda: from_hub("FacebookAI/roberta-base"),
    "smollm2": lambda: from_hub(SMOLLM2),
    "llama3": llama3,
    "qwen2": lambda: (
        from_hub(SMOLLM2)
        | split_bytes(LLAMA3_WORDS.replace("{1,3}", ""))
        | {"normalizer": stage("NFC")}
    ),
    "llama2": lambda: sentence_piece(
        normalizer=stage(
            "Sequence", normalizers=[stage("Prepend", prepend="▁"), replace(" ", "▁")]
        ),
        pre_tokenizer=None,
    ),
    "mistral": lambda: sentence_piece(pre_tokenizer=metaspace("first", split=False)),
    "metaspace": lambda: (
        trained(pre_tokenizers.Metaspace()) | {"decoder": metaspace("always", split=True)}
    ),
    "marked_pieces": lambda: trained(
        pre_tokenizers.BertPreTokenizer(), continuing_subword_prefix="##", end_of_word_suffix="</w>"
    ),
    "prefix_space": lambda: small_bytes() | {"pre_tokenizer": byte_level(space=True, regex=True)},
    "nfkc": lambda: small_bytes() | {"normalizer": stage("NFKC")},
}


@pytest.fixture
def assert_same_text(config, tmp_path):
    """The pieces of a stream must be whole characters, and add up to the reference's text."""

    def check(sequences):
        (tmp_path / "tokenizer.json").write_text(json.dumps(config))
        (tmp_path / "ids").write_text("".join(" ".join(map(str, ids)) + "\n" for ids in sequences))
        command = [programs.BIN / "decode_ids", tmp_path / "tokenizer.json", tmp_path / "ids"]
        streams = subprocess.run(command, capture_output=True, check=True).stdout.split(b"\xff")
        texts = ["".join(piece.decode() for piece in s.split(b"\xfe")) for s in streams[:-1]]
        assert texts == Tokenizer.from_str(json.dumps(config)).decode_batch(sequences)

    return check


def become(config, other):
    config.clear()
    config |= other


def ids_of(config, texts):
    return [each.ids for each in Tokenizer.from_str(json.dumps(config)).encode_batch(texts)]


@pytest.mark.parametrize("name", BPES)
def test_bpe(config, assert_same_ids, assert_same_text, name):
    become(config, BPES[name]())
    words = [word for text in BPE_TEXTS for word in text.split(" ")] + [" "] * 40
    texts = BPE_TEXTS + mixtures("".join(BPE_TEXTS)) + mixtures(words)
    assert_same_ids(texts)
    assert_same_text(ids_of(config, texts))


@pytest.mark.parametrize(
    "behavior", ["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
)
def test_splits(config, assert_same_ids, behavior):
    base = small_bytes()
    for pattern, invert in itertools.product([r"[\sx]", "x*", "^x|t$"], [False, True]):
        become(config, base | split_bytes(pattern, behavior, invert=invert))
        assert_same_ids(mixtures(["x", "xx", " ", "it", "\n", "é"])[:300])


def test_bpe_on_every_settled_character(config, assert_same_ids):
    become(config, BPES["qwen2"]())
    known = [c for c in map(chr, range(0x30000)) if unicodedata.ucd_3_2_0.category(c) != "Cn"]
    characters = [
        c for c in known if is_settled(c) and "CJK UNIFIED" not in unicodedata.name(c, "")
    ]
    assert_same_ids([f"a{character}'s  {character}1" for character in characters])


@pytest.mark.parametrize("name", ["llama3", "llama2"])
def test_long_words(config, assert_same_ids, name):
    become(config, BPES[name]())
    assert_same_ids([part * 100_000 for part in ("x", "the", " ", "\n ", "7", "é")])


def test_bpe_on_real_text(data, config, assert_same_ids):
    become(config, BPES["smollm2"]())
    assert_same_ids([(data / "text/wikitext2-test.txt").read_text(encoding="utf-8")[:300_000]])


def test_bytes_that_form_no_character(config, assert_same_text):
    become(config, small_bytes())
    vocabulary = config["model"]["vocab"]
    ids = [vocabulary[character] for character in sorted(pre_tokenizers.ByteLevel.alphabet())[90:]]
    generator = random.Random(0)
    assert_same_text([generator.choices(ids, k=generator.randrange(9)) for _ in range(20_000)])


def test_word_piece_decoding(config, assert_same_text):
    assert_same_text(ids_of(config, TEXTS + mixtures("".join(TEXTS))))
