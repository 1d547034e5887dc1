"""The hub folders of BERT and of sentence-transformers against transformers."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from hub_folders import (
    FLOAT,
    TINY,
    TOKENS,
    add_modules,
    assert_close,
    assert_refused,
    edit_json,
    edit_weights,
    randomized,
)
from safetensors.torch import save_file

from benchmarks import models, programs

LENGTHS = (11, 6)
BATCH = {
    "input_ids": torch.tensor(TOKENS[0, :22]).reshape(2, 11),
    "attention_mask": (torch.arange(11) < torch.tensor(LENGTHS)[:, None]).long(),
    "token_type_ids": (torch.arange(22) % 3 == 0).long().reshape(2, 11),
}
# Each takes the states of one sentence, without its padding.
POOLINGS = {
    "cls_token": lambda x: x[0],
    "max_tokens": lambda x: x.amax(0),
    "mean_tokens": lambda x: x.mean(0),
    "mean_sqrt_len_tokens": lambda x: x.sum(0) / len(x) ** 0.5,
    "weightedmean_tokens": lambda x: (w := torch.arange(1.0, len(x) + 1)) @ x / w.sum(),
    "lasttoken": lambda x: x[-1],
}


def encode(folder):
    model = programs.convert(folder, folder / "model.rtm", *FLOAT, "--dim", "batch_size=1:2")
    return programs.run(model, BATCH)


@pytest.fixture
def states(tmp_path):
    """Saves a BERT in tmp_path, and gives its states for BATCH."""
    model = randomized(transformers.BertModel(transformers.BertConfig(**TINY)))
    model.save_pretrained(tmp_path)
    return model(**BATCH).last_hidden_state


def test_an_encoder_knows_only_its_positions(states, tmp_path):
    (actual,) = encode(tmp_path)
    assert_close(actual, states)
    assert_refused(tmp_path, ["256 positions"], tmp_path, "--dim", "sequence_length=1:257")


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("head", ["BertForMaskedLM", "BertForPreTraining"])
def test_heads_of_pretraining(head, tied, tmp_path):
    config = transformers.BertConfig(**TINY, tie_word_embeddings=tied)
    model = randomized(getattr(transformers, head)(config))
    model.save_pretrained(tmp_path)
    expected = model(**BATCH)
    for actual, wanted in zip(encode(tmp_path), expected.values(), strict=True):
        assert_close(actual, wanted)
    assert [port["name"] for port in programs.inspect(tmp_path / "model.rtm")["outputs"]] == [
        *expected
    ]


def test_a_masked_lm_as_google_published_it(tmp_path):
    """It has TensorFlow's names, and the second head of pre-training."""

    def old(name):
        return name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    model = randomized(transformers.BertForPreTraining(transformers.BertConfig(**TINY)))
    model.save_pretrained(tmp_path)
    edit_weights(tmp_path, lambda weights: {old(name): t for name, t in weights.items()})
    edit_json(tmp_path / "config.json", architectures=["BertForMaskedLM"])
    (actual,) = encode(tmp_path)
    assert_close(actual, model(**BATCH).prediction_logits)

    add_modules(tmp_path, Pooling={"pooling_mode": "cls"})
    assert_close(encode(tmp_path)[1], model.bert(**BATCH).last_hidden_state[:, 0])


@pytest.mark.parametrize(
    ("head", "tensor"),
    [
        ("BertForSequenceClassification", "classifier.weight"),
        ("BertForMaskedLM", "cls.predictions"),
    ],
)
def test_a_head_that_the_config_does_not_name_is_refused(head, tensor, tmp_path):
    getattr(transformers, head)(transformers.BertConfig(**TINY)).save_pretrained(tmp_path)
    for architectures in (None, ["BertModel"]):
        edit_json(tmp_path / "config.json", architectures=architectures)
        assert_refused(tmp_path, [tensor, "does not use"], tmp_path)


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("config.json", {"is_causal": True}),
        ("config.json", {"is_decoder": True}),
        ("config.json", {"position_embedding_type": "relative_key"}),
        ("sentence_bert_config.json", {"transformer_task": "fill-mask"}),
        ("sentence_bert_config.json", {"config_args": {"layer_norm_eps": 0.1}}),
        ("config_sentence_transformers.json", {"default_prompt_name": "q", "prompts": {"p": "P:"}}),
        ("Pooling/config.json", {"include_prompt": False, "pooling_mode": "cls"}),
        ("Normalize/config.json", {"module_input_name": "token_embeddings"}),
    ],
)
@pytest.mark.usefixtures("states")
def test_an_encoder_s_setting_is_not_dropped(file, settings, tmp_path):
    add_modules(tmp_path, Pooling={}, Normalize={})
    if not (tmp_path / file).exists():
        (tmp_path / file).write_text("{}")
    edit_json(tmp_path / file, **settings)
    assert_refused(tmp_path, [file, f"'{next(iter(settings))}' is"], tmp_path)


@pytest.mark.usefixtures("states")
def test_a_sentence_model_s_length_may_be_its_tokenizer_s(tmp_path):
    add_modules(tmp_path, Pooling={})
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"model_max_length": 10**30}))
    encode(tmp_path)
    edit_json(tmp_path / "tokenizer_config.json", model_max_length=10)
    with pytest.raises(RuntimeError, match="10"):
        encode(tmp_path)


@pytest.mark.parametrize(
    ("file", "key"),
    [
        ("sentence_bert_config.json", "max_seq_length"),
        ("sentence_roberta_config.json", "max_seq_length"),
        ("tokenizer_config.json", "max_len"),
    ],
)
@pytest.mark.usefixtures("states")
def test_each_place_for_the_longest_text(file, key, tmp_path):
    (tmp_path / file).write_text(json.dumps({key: 10}))
    model = programs.convert(tmp_path, tmp_path / "model.rtm", *FLOAT)
    assert programs.inspect(model)["inputs"][0]["shape"] == [1, 10]


def test_the_size_of_a_head_is_ignored_as_in_transformers(tmp_path):
    model = randomized(transformers.BertModel(transformers.BertConfig(**TINY, head_dim=20)))
    model.save_pretrained(tmp_path)
    assert programs.attempt("convert", tmp_path, "-o", tmp_path / "m.rtm", *FLOAT).stderr == ""
    assert_close(encode(tmp_path)[0], model(**BATCH).last_hidden_state)


def test_one_flag_gives_one_pooling(states, tmp_path):
    add_modules(tmp_path, Pooling={"pooling_mode_cls_token": True})
    assert_close(encode(tmp_path)[1], states[:, 0])


@pytest.mark.parametrize("width", [48, 10])
def test_a_dense_module_with_a_residual(width, states, tmp_path):
    dense = {"out_features": width, "use_residual": True}
    add_modules(tmp_path, Pooling={"pooling_mode": "cls"}, Dense=dense)
    residual = torch.nn.Identity() if width == 48 else torch.nn.Linear(48, width, bias=False)
    layers = torch.nn.ModuleDict({"linear": torch.nn.Linear(48, width), "residual": residual})
    save_file(layers.state_dict(), tmp_path / "Dense/model.safetensors")
    assert_close(encode(tmp_path)[1], layers.linear(states[:, 0]).tanh() + residual(states[:, 0]))

    edit_json(tmp_path / "Dense/config.json", bias=False)
    assert_refused(tmp_path, ["'linear.bias'", "does not use"], tmp_path)


@pytest.mark.parametrize("pooling", ["cls_token", "max_tokens"])
def test_the_search_example_follows_the_model_s_pooling(pooling, tmp_path):
    source = models.hub_folder("sentence-transformers/all-MiniLM-L6-v2")
    folder = shutil.copytree(source, tmp_path / "model")
    (folder / "1_Pooling/config.json").write_text(json.dumps({f"pooling_mode_{pooling}": True}))
    query, *sentences = texts = ["sleeping cat", "Shares fell today.", "A kitten naps."]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    encoder = transformers.AutoModel.from_pretrained(folder)
    wanted, *found = (
        POOLINGS[pooling](encoder(**tokenizer(text, return_tensors="pt")).last_hidden_state[0])
        for text in texts
    )
    expected = [torch.cosine_similarity(wanted, vector, 0).item() for vector in found]

    (tmp_path / "sentences.txt").write_text("\n".join(sentences))
    model = programs.convert(folder, tmp_path / "model.rtm", *FLOAT)
    flags = ("--query", query, "--sentences", tmp_path / "sentences.txt")
    lines = programs.call("semantic_search", model, *flags).splitlines()[-2:]
    scores = {text: float(score) for score, text in (line.split(None, 1) for line in lines)}
    assert scores == pytest.approx(dict(zip(sentences, expected, strict=True)), abs=1e-3)


def test_every_pooling(states, tmp_path):
    add_modules(tmp_path, Pooling={f"pooling_mode_{name}": True for name in POOLINGS})
    sentences = [x[:length] for x, length in zip(states, LENGTHS, strict=True)]
    expected = [torch.cat([pool(x) for pool in POOLINGS.values()]) for x in sentences]
    assert_close(encode(tmp_path)[1], torch.stack(expected))


def test_modules_after_the_pooling(states, tmp_path):
    dense = {"out_features": 10, "activation_function": "torch.nn.modules.activation.Tanh"}
    add_modules(tmp_path, Pooling={"pooling_mode": "cls"}, Dense=dense, Normalize={})
    layer = torch.nn.Linear(TINY["hidden_size"], 10)
    save_file(layer.state_dict(prefix="linear."), tmp_path / "Dense/model.safetensors")
    assert_close(encode(tmp_path)[1], torch.nn.functional.normalize(layer(states[:, 0]).tanh()))

    shutil.rmtree(tmp_path / "Pooling")
    assert_refused(tmp_path, ["Pooling/config.json is missing"], tmp_path)
    add_modules(tmp_path, LSTM={})
    assert_refused(tmp_path, ["LSTM", "torch.export"], tmp_path)


def test_minilm(converted):
    folder = models.hub_folder("sentence-transformers/all-MiniLM-L6-v2")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = dict(tokenizer("Tomatoes need six hours of sun a day.", return_tensors="pt"))
    expected = transformers.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state
    unit = torch.nn.functional.normalize(expected.mean(1))

    states, sentence = programs.run(converted(folder, *FLOAT), inputs)
    assert_close(states, expected)
    assert_close(sentence, unit)
    _, quantized = programs.run(converted(folder), inputs)
    assert np.vdot(quantized, unit.detach()) > 0.99
