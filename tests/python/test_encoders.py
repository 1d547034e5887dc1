"""Encoders against transformers, as tiny random models: their graphs, and the tasks on text."""

import json

import numpy as np
import pytest
import torch
import transformers
from tiny_decoder import write_tiny_decoder
from tiny_encoder import VOCABULARY, WORDS, tiny_tokenizer, write_tiny_encoder
from tokenizers import AddedToken, Tokenizer
from tokenizers.models import Unigram
from tokenizers.pre_tokenizers import Metaspace

from benchmarks import programs

FLOAT = ("--quantize", "none")
TEXT = "The réd fox, 東 runs zigzag and sleeps."
LONG = " ".join(np.random.default_rng(0).choice(WORDS, 90))
TAGS = dict(enumerate(["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]))
HEADS = [
    *("", "ForMaskedLM", "ForSequenceClassification"),
    *("ForTokenClassification", "ForQuestionAnswering"),
]


def convert(folder, *flags):
    return programs.convert(folder, folder / "model.rtm", *FLOAT, *flags)


def ask(command, model, *flags):
    return json.loads(programs.call("rt", command, model, *flags, "--json"))


def classify(model, *flags):
    return ask("classify", model, *flags)["results"][0]


def tokens(*texts, **options):
    return tiny_tokenizer()(*texts, return_tensors="pt", split_special_tokens=True, **options)


def write_json(folder, name, value):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(json.dumps(value))


def add_pooling(folder, **pooling):
    kinds = {"": "Transformer", "pool": "Pooling"}
    write_json(folder, "modules.json", [{"path": k, "type": v} for k, v in kinds.items()])
    write_json(folder, "pool/config.json", pooling)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4)


def assert_fails(words, program, *arguments, code=1):
    result = programs.attempt(program, *arguments)
    assert result.returncode == code
    assert [word for word in words if word not in result.stderr] == [], result.stderr
    return result


@pytest.mark.parametrize(
    ("kind", "head"),
    [(kind, head) for kind in ("bert", "distilbert", "roberta", "mpnet") for head in HEADS]
    + [("xlm-roberta", "ForMaskedLM"), ("camembert", "ForTokenClassification")],
)
def test_graphs(kind, head, tmp_path):
    # The activation function of the layers is not that of every head.
    settings = {"activation" if kind == "distilbert" else "hidden_act": "relu"}
    model = write_tiny_encoder(tmp_path, head, kind, positions=152, **settings)
    (tmp_path / "config.json").write_text(model.config.to_json_string(use_diff=False))
    # Longer than MPNet's farthest bucket, with padding on either side.
    ids = torch.tensor(np.random.default_rng(0).integers(2, len(VOCABULARY), (2, 150)))
    ids[0, :3] = ids[1, 100:] = 1
    inputs = {"input_ids": ids, "attention_mask": (ids != 1).long()}
    if kind == "bert":
        inputs["token_type_ids"] = ids % 2
    target = tmp_path / "model.rtm"
    result = programs.attempt("convert", tmp_path, "-o", target, *FLOAT, "--dim", "batch_size=1:2")
    assert (result.returncode, result.stderr) == (0, "")
    expected = [x for name, x in model(**inputs).items() if name != "pooler_output"]
    if head == "ForMaskedLM" and kind != "bert":
        expected.append(model.base_model(**inputs)[0])
    for actual, wanted in zip(programs.run(target, inputs), expected, strict=True):
        assert_close(actual, wanted)


def test_roberta_s_positions_start_after_its_padding(tmp_path):
    write_tiny_encoder(tmp_path, kind="roberta")
    flags = ("-o", tmp_path / "model.rtm", "--dim", "sequence_length=1:39")
    assert_fails(["38 positions"], "convert", tmp_path, *flags)


@pytest.mark.parametrize("flags", [(), ("--dim", "sequence_length=40", "--dim", "batch_size=2")])
def test_embeddings_are_the_mean_without_a_pooling(flags, tmp_path):
    model = write_tiny_encoder(tmp_path)
    texts = [TEXT, "[a, [SEP] fox]", "", "-fox", LONG]
    arguments = [part for text in texts for part in ("--text", text)]
    result = programs.attempt("rt", "embed", convert(tmp_path, *flags), *arguments, "--json")
    answer = json.loads(result.stdout)
    expected = [model(**tokens(x, truncation=True, max_length=40))[0][0].mean(0) for x in texts]
    assert_close(answer["embeddings"], torch.stack(expected))
    assert answer["truncated_tokens"] == [0, 0, 0, 0, 52]
    assert result.stderr.count("warning") == 1
    assert "text 5 is too long" in result.stderr


@pytest.mark.parametrize("include_prompt", [True, False])
def test_prompts(include_prompt, tmp_path):
    model = write_tiny_encoder(tmp_path)
    add_pooling(tmp_path, pooling_mode="mean", include_prompt=include_prompt)
    settings = {
        "prompts": {"query": "query: ", "passage": "a passage: "},
        "default_prompt_name": "passage",
        "truncate_dim": 20,
        "similarity_fn_name": "dot",
    }
    write_json(tmp_path, "config_sentence_transformers.json", settings)

    def expected(prompt, count):
        return model(**tokens(prompt + TEXT))[0][0, 0 if include_prompt else count :, :20].mean(0)

    query, passage = expected("query: ", 3), expected("a passage: ", 4)
    file = convert(tmp_path)
    assert_close(ask("embed", file, "-t", TEXT)["embeddings"][0], passage)
    assert_close(ask("embed", file, "-t", TEXT, "--prompt-name", "query")["embeddings"][0], query)
    assert_close(
        ask("rerank", file, "-t", TEXT, "-q", TEXT)["results"][0]["score"], query @ passage
    )
    assert_fails(["'x'", "passage, query"], "rt", "embed", file, "-t", TEXT, "--prompt-name", "x")


def test_texts_from_files(tmp_path):
    write_tiny_encoder(tmp_path)
    file = convert(tmp_path)
    (tmp_path / "a.txt").write_text("réd fox\n\n den \n", "utf-16", newline="\r\n")
    assert ask("embed", file, "--lines", tmp_path / "a.txt", "--text-file", tmp_path / "a.txt") == (
        ask("embed", file, "-t", "réd fox", "-t", "den", "-t", "réd fox den")
    )
    (tmp_path / "a.txt").write_text("\n")
    assert_fails(["is blank"], "rt", "embed", file, "--lines", tmp_path / "a.txt")
    assert_fails(["--text"], "rt", "embed", file, code=2)
    assert assert_fails(["UTF-8"], "rt", "embed", file, "-t", "a", "-t", "\udcff").stdout == ""


@pytest.mark.parametrize(
    ("classes", "problem"),
    [(3, None), (1, None), (3, "multi_label_classification"), (1, "regression")],
)
def test_classes(classes, problem, tmp_path):
    names = dict(enumerate(["bad", "so so", "good"][:classes]))
    model = write_tiny_encoder(
        tmp_path, "ForSequenceClassification", id2label=names, problem_type=problem
    )
    pipeline = transformers.pipeline("text-classification", model, tokenizer=tiny_tokenizer())
    expected = pipeline(
        {"text": TEXT, "text_pair": LONG}, top_k=None, truncation=True, max_length=40
    )
    result = classify(convert(tmp_path), "--text", TEXT, "--pair", LONG)
    assert [x["label"] for x in result["labels"]] == [x["label"] for x in expected]
    assert_close([x["score"] for x in result["labels"]], [x["score"] for x in expected])
    assert result["truncated_tokens"] == tokens(TEXT, LONG).input_ids.numel() - 40


@pytest.mark.parametrize(
    ("settings", "function"),
    [
        ({}, torch.sigmoid),
        ({"sbert_ce_default_activation_function": "torch.nn.modules.linear.Identity"}, torch.clone),
        ({"sentence_transformers": {"activation_fn": "torch.nn.Tanh"}}, torch.tanh),
    ],
)
def test_a_cross_encoder(settings, function, tmp_path):
    model = write_tiny_encoder(tmp_path, "ForSequenceClassification", num_labels=1, **settings)
    documents = [TEXT, LONG, "a den [SEP] who"]
    pairs = [tokens("where fox", text, truncation=True, max_length=40) for text in documents]
    scores = [function(model(**pair).logits).item() for pair in pairs]
    flags = [part for text in documents for part in ("--document", text)]
    results = ask("rerank", convert(tmp_path), "--query", "where fox", *flags)["results"]
    assert [x["index"] for x in results] == np.argsort(scores)[::-1].tolist()
    assert_close([x["score"] for x in results], sorted(scores, reverse=True))
    result = programs.attempt("rt", "rerank", tmp_path / "model.rtm", "-q", LONG, "-t", "fox")
    assert "text 1 or the query is too long" in result.stderr


def test_entities(tmp_path):
    model = write_tiny_encoder(tmp_path, "ForTokenClassification", id2label=TAGS)
    # Otherwise one label wins everywhere.
    model.classifier.bias -= model(**tokens(TEXT)).logits[0].mean(0)
    model.save_pretrained(tmp_path)
    pipeline = transformers.pipeline(
        "token-classification", model, tokenizer=tiny_tokenizer(), aggregation_strategy="first"
    )
    expected = pipeline(TEXT)
    entities = classify(convert(tmp_path), "--text", TEXT)["entities"]
    assert len(expected) > 2
    assert [(x["label"], x["start"], x["end"], x["text"]) for x in entities] == [
        (x["entity_group"], x["start"], x["end"], TEXT[x["start"] : x["end"]]) for x in expected
    ]
    assert_close([x["score"] for x in entities], [x["score"] for x in expected])
    assert classify(tmp_path / "model.rtm", "--text", " ") == {"entities": []}


def test_each_word_of_a_long_text_is_labelled_where_it_is_most_central(tmp_path):
    names = {index: f"S-{index}" for index in range(4)}
    model = write_tiny_encoder(tmp_path, "ForTokenClassification", positions=42, id2label=names)
    words = LONG.split()
    windows = {
        start: model(**tokens(" ".join(words[start : start + 40]))).logits[0, 1:-1].softmax(-1)
        for start in (0, 20, 40, 60)
    }
    starts = [min(windows, key=lambda start: abs(start + 19.5 - i)) for i in range(len(words))]
    expected = torch.stack([windows[start][i - start] for i, start in enumerate(starts)])
    entities = classify(convert(tmp_path), "--text", LONG)["entities"]
    assert [x["text"] for x in entities] == words
    assert [int(x["label"]) for x in entities] == expected.argmax(1).tolist()
    assert_close([x["score"] for x in entities], expected.amax(1))


def test_answers_come_from_every_window(tmp_path):
    model = write_tiny_encoder(tmp_path, "ForQuestionAnswering", positions=45)
    words, scores = LONG.split(), {}
    for start in (0, 20, 40, 60):
        output = model(**tokens("who runs", " ".join(words[start : start + 40])))
        first, last = (torch.cat([x[0, 4:-1], x[0, :1]]).softmax(0)[:-1] for x in output.values())
        for i in range(len(first)):
            for j in range(i, min(i + 15, len(last))):
                place = (start + i, start + j + 1)
                scores[place] = max(scores.get(place, 0), (first[i] * last[j]).item())
    best = sorted(scores, key=scores.get, reverse=True)[:20]
    file = convert(tmp_path)
    answers = classify(file, "--text", LONG, "--question", "who runs", "--top", 20)["answers"]
    assert [x["text"] for x in answers] == [" ".join(words[i:j]) for i, j in best]
    assert_close([x["score"] for x in answers], [scores[place] for place in best])
    assert classify(file, "--text", "", "--question", "who") == {"answers": []}
    assert_fails(["--question"], "rt", "classify", file, "--text", LONG)
    assert_fails(["shorten the question"], "rt", "classify", file, "-t", "a", "--question", LONG)


def test_masks(tmp_path):
    model = write_tiny_encoder(tmp_path, "ForMaskedLM")
    # Only the mask is a special token.
    inputs = tiny_tokenizer()("東 [MASK] [ sep ] runs [MASK].", return_tensors="pt")
    rows = model(**inputs).logits[inputs.input_ids == VOCABULARY.index("[MASK]")]
    scores, ids = rows.softmax(-1).topk(3)
    file = convert(tmp_path)
    masks = classify(file, "--text", "東 [MASK] [SEP] runs [MASK].", "--top", 3)["masks"]
    assert [(x["start"], x["end"]) for x in masks] == [(2, 8), (20, 26)]
    assert [[x["id"] for x in mask["tokens"]] for mask in masks] == ids.tolist()
    assert [x["text"] for x in masks[0]["tokens"]] == [VOCABULARY[i] for i in ids[0]]
    assert_close([[x["score"] for x in mask["tokens"]] for mask in masks], scores)
    assert len(classify(file, "--text", LONG + " [MASK]")["masks"]) == 1
    assert_fails(["write [MASK]"], "rt", "classify", file, "--text", TEXT)
    assert_fails(["fill masks", "rt classify"], "rt", "embed", file, "--text", TEXT)


def test_the_text_around_a_mask_is_tokenized_as_plain_text(tmp_path):
    def unigram(first):
        pieces = [first, "<unk>", "<mask>", "▁", "▁the", "▁<", *"<s>fox"]
        tokenizer = Tokenizer(Unigram([(piece, -1.0) for piece in pieces], unk_id=1))
        tokenizer.pre_tokenizer = Metaspace()
        tokenizer.add_special_tokens([first, "<unk>", AddedToken("<mask>", lstrip=True)])
        return tokenizer

    model = write_tiny_encoder(tmp_path, "ForMaskedLM")
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "TokenizersBackend"}')
    unigram("<s>").save(str(tmp_path / "tokenizer.json"))
    text = "the <s>fo東x <mask><mask> x<s> the "
    ids = torch.tensor([unigram("<other>").encode(text).ids])
    expected = model(ids).logits[ids == 2].softmax(-1).amax(-1)
    masks = classify(convert(tmp_path), "--text", text)["masks"]
    assert_close([mask["tokens"][0]["score"] for mask in masks], expected)


@pytest.mark.parametrize("head", HEADS)
def test_c_gives_what_the_tool_gives(head, tmp_path):
    write_tiny_encoder(tmp_path, head)
    file, text = convert(tmp_path), "the [MASK] fox [MASK] far"
    lines = [line.split() for line in programs.call("encode_in_c", file, text, "who").splitlines()]
    if head:
        flags = {"ForSequenceClassification": ["--pair"], "ForQuestionAnswering": ["--question"]}
        result = classify(file, "-t", text, *([*flags[head], "who"] if head in flags else []))
        entries = next(iter(result.values()))
        entries = [token for entry in entries for token in entry.get("tokens", [entry])]
        values = []
    else:
        entries = ask("rerank", file, "-q", text, "-t", "who", "-t", text)["results"]
        values = ask("embed", file, "-t", text)["embeddings"][0]
    assert entries
    scores = np.float32(values + [entry["score"] for entry in entries])
    np.testing.assert_array_equal(np.float32([line[0] for line in lines]), scores)
    assert [int(line[1]) for line in lines[len(values) :]] == [
        entry.get("index", entry.get("id", entry.get("start"))) for entry in entries
    ]


def calibrated(folder, data):
    flags = ("--calibration", data, "--quantize", "static")
    return programs.convert(folder, folder / "model.rtm", *flags).read_bytes()


def test_calibration_text_is_the_same_as_its_tokens(tmp_path):
    write_tiny_encoder(tmp_path, "ForSequenceClassification")
    words = LONG.split()
    texts = [(" ".join(words[i : i + 3 + i % 5]), *["réd fox"] * (i % 2)) for i in range(20)]
    (tmp_path / "arrays").mkdir()
    for index, parts in enumerate([*texts, *[(" ".join(words[i : i + 38]),) for i in (0, 38, 76)]]):
        np.savez(tmp_path / f"arrays/{index:02}.npz", **tokens(*parts))
    expected = calibrated(tmp_path, tmp_path / "arrays")
    lines = [*map("\t".join, texts), LONG]
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/a.txt").write_text("\n".join(lines))
    (tmp_path / "notepad").write_text(" \n\n".join(lines) + "\n", "utf-16", newline="\r\n")
    for data in ("texts/a.txt", "texts", "notepad"):
        assert calibrated(tmp_path, tmp_path / data) == expected


def test_mistakes_with_calibration_text(tmp_path):
    write_tiny_encoder(tmp_path)
    for name, text, words, flags in [
        ("blank.txt", " \n", ["holds no text"], []),
        ("table.jsonl", '{"text": "fox"}', [".txt file"], []),
        ("page.txt", "<!DOCTYPE html><html>Sign in</html>", ["HTML page"], []),
        ("good.txt", "fox", ["no tokenizer"], ["--no-tokenizer"]),
    ]:
        (tmp_path / name).write_text(text)
        target = ("-o", tmp_path / "model.rtm", "--calibration", tmp_path / name)
        assert_fails(words, "convert", tmp_path, *target, *flags)


def test_a_decoder_is_calibrated_on_running_text(tmp_path):
    folder = write_tiny_decoder(tmp_path)
    (tmp_path / "story.txt").write_text("\n".join([LONG] * 12))
    flags = ("--calibration", tmp_path / "story.txt", "--context", 128)
    assert "held-out samples" in programs.call("convert", folder, "-o", tmp_path / "m.rtm", *flags)
    assert_fails(["rt generate"], "rt", "embed", tmp_path / "m.rtm", "--text", TEXT)


def test_without_data_an_encoder_is_measured_on_text(tmp_path):
    write_tiny_encoder(tmp_path, "ForSequenceClassification", num_labels=1)
    summary = programs.call("convert", tmp_path, "-o", tmp_path / "m.rtm", "--quantize", "dynamic")
    assert "example texts and random tokens" in summary
