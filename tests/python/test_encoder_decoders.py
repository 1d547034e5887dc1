"""Whisper and T5 from their hub folders, against transformers, on tiny random models."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_whisper import CONTEXT, write_tiny_whisper
from tokenizers import Tokenizer, decoders, pre_tokenizers, processors
from tokenizers.models import WordLevel

from benchmarks import programs

FLOAT = ("--quantize", "none")
WORDS = ["<pad>", "</s>", "<unk>", *(f"▁w{index}" for index in range(61))]
T5 = {"vocab_size": len(WORDS), "d_model": 48, "d_kv": 16, "num_heads": 2, "d_ff": 40}
T5 |= {"num_layers": 2, "decoder_start_token_id": 0}
FLAN = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "num_decoder_layers": 1}
PROMPT = "w5 w17 w3 w40 w41 w8 w8 w60"


def sound(seconds):
    """A sweep and noise, and then silence, which reaches the floor of the features."""
    time = np.arange(16000 * seconds) / 16000
    noise = np.random.default_rng(0).normal(0, 0.01, time.shape)
    samples = (0.4 * np.sin(2 * np.pi * 2000 * time**2) + noise) * (abs(time - 0.7) > 0.1)
    return samples.astype(np.float32)[None]


def tokens(count, vocabulary=T5["vocab_size"]):
    return np.random.default_rng(count).integers(0, vocabulary, (1, count))


def logits_of(model, source, ids, *flags):
    folder = model.parent
    np.save(folder / "source.npy", source)
    np.save(folder / "ids.npy", ids)
    inputs = ["--input", folder / "source.npy", "--input", folder / "ids.npy"]
    programs.call("rt", "run", model, *inputs, "--output-dir", folder / "out", *flags)
    return np.load(folder / "out/output_0.npy")


@torch.no_grad()
def whisper_logits(folder, samples, ids):
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    features = extractor(samples[0], sampling_rate=16000, return_tensors="pt").input_features
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    return model(features, decoder_input_ids=torch.tensor(ids)).logits.numpy()


@torch.no_grad()
def t5_logits(folder, prompt, ids):
    model = transformers.T5ForConditionalGeneration.from_pretrained(folder)
    return model(torch.tensor(prompt), decoder_input_ids=torch.tensor(ids)).logits.numpy()


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    assert np.abs(actual - expected).max() <= 1e-4 * np.ptp(expected)


def divergence(actual, expected):
    own, wanted = (torch.tensor(x).log_softmax(-1) for x in (actual, expected))
    return float((wanted.exp() * (wanted - own)).sum(-1).mean())


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def write_t5(folder, **settings):
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(**T5 | settings))
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        # T5 does not scale its scores, and starts with small queries instead.
        spread = 1 if "relative_attention_bias" in name else 0.04 if ".q." in name else 0.2
        torch.nn.init.normal_(parameter, 1 if name.endswith("norm.weight") else 0, spread)
    model.save_pretrained(folder)
    if settings.get("tie_word_embeddings") is False:
        weights = {name: t.clone() for name, t in load_file(folder / "model.safetensors").items()}
        weights["lm_head.weight"] = 0.2 * torch.randn_like(weights["shared.weight"])
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
    tokenizer = Tokenizer(WordLevel({word: index for index, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.add_special_tokens(WORDS[:3])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 1)])
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(scope="module")
def whisper(tmp_path_factory):
    return write_tiny_whisper(tmp_path_factory.mktemp("whisper"), seconds=2)


@pytest.fixture(scope="module")
def flan(tmp_path_factory):
    return write_t5(tmp_path_factory.mktemp("flan"), **FLAN)


def refusal(program, *arguments):
    result = programs.attempt(program, *arguments)
    assert result.returncode == 1
    return result.stderr


@pytest.mark.parametrize("seconds, bins, layers", [(30, 80, (1, 2)), (1, 128, (3, 1))])
def test_whisper_gives_the_logits_of_transformers(tmp_path, seconds, bins, layers):
    folder = write_tiny_whisper(tmp_path / "whisper", seconds, bins, layers)
    model = programs.convert(folder, tmp_path / "m.rtm", *FLOAT, "--dim", "sequence_length=1:9")
    samples, ids = sound(seconds), tokens(CONTEXT, 300)
    assert_close(logits_of(model, samples, ids), whisper_logits(folder, samples, ids))


VARIANTS = {
    "tied": {},
    "flan": FLAN,
    "few_buckets": {"relative_attention_num_buckets": 10, "relative_attention_max_distance": 20},
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_t5_gives_the_logits_of_transformers(tmp_path, variant):
    folder = write_t5(tmp_path / "t5", **VARIANTS[variant])
    model = programs.convert(folder, tmp_path / "m.rtm", *FLOAT)
    # The longer ones pass the farthest bucket, and the tokens of one run.
    for prompt, ids in [(tokens(1), tokens(2)), (tokens(150), tokens(140))]:
        assert_close(logits_of(model, prompt, ids), t5_logits(folder, prompt, ids))


def test_an_older_t5_tells_by_its_tied_embeddings_whether_it_scales(tmp_path):
    folder = write_t5(tmp_path / "t5", **FLAN)
    config = json.loads((folder / "config.json").read_text()) | {"tie_word_embeddings": False}
    for key in ("scale_decoder_outputs", "dense_act_fn", "is_gated_act"):
        config.pop(key, None)
    (folder / "config.json").write_text(json.dumps(config))
    model = programs.convert(folder, tmp_path / "m.rtm", *FLOAT, "--dim", "prompt_length=7")
    assert_close(logits_of(model, tokens(7), tokens(5)), t5_logits(folder, tokens(7), tokens(5)))


def test_tied_embeddings_are_stored_once(tmp_path):
    folder = write_t5(tmp_path / "t5", vocab_size=8000)
    table = 8000 * T5["d_model"]
    for flags, element_bytes in [(FLOAT, 4), (("--quantize", "dynamic"), 1)]:
        model = programs.convert(folder, tmp_path / "m.rtm", *flags, "--dim", "prompt_length=1:8")
        assert model.stat().st_size < 2.5 * table * element_bytes


def test_t5_generates_the_text_of_transformers(flan, converted):
    tokenizer = Tokenizer.from_file(str(flan / "tokenizer.json"))
    prompt = tokenizer.encode(PROMPT).ids
    reference = transformers.T5ForConditionalGeneration.from_pretrained(flan)
    ids = reference.generate(torch.tensor([prompt]), max_new_tokens=20, do_sample=False)[0]
    flags = ["--prompt", PROMPT, "--max-tokens", 20, "--json"]
    result = json.loads(programs.call("rt", "generate", converted(flan, *FLOAT), *flags))
    assert len(result["text"].split()) > 3
    assert result["text"] == tokenizer.decode(ids.tolist())
    assert (result["prompt_tokens"], result["generated_tokens"]) == (len(prompt), len(ids) - 1)


def test_a_generator_forgets_its_last_prompt(flan, tmp_path):
    folder = shutil.copytree(flan, tmp_path / "flan")
    (folder / "chat_template.jinja").write_text("{{ messages[-1].content }}</s>")
    model = programs.convert(folder, tmp_path / "m.rtm", *FLOAT)
    prompts = [PROMPT, "w9 w2", PROMPT]
    chat = [str(programs.path("rt")), "chat", str(model), "--max-tokens", "9"]
    answers = programs.succeeded(programs.capture(chat, input="\n".join(prompts))).stdout
    alone = [
        programs.call("rt", "generate", model, "--chat", "--prompt", prompt, "--max-tokens", 9)
        for prompt in prompts
    ]
    assert alone[0] != alone[1]
    assert answers == "".join(alone)


@pytest.mark.parametrize("words", [8, 20_000])
def test_a_prompt_that_the_encoder_cannot_take_is_refused(flan, converted, words):
    model = converted(flan, *FLOAT, "--dim", "prompt_length=1:8")
    programs.call("rt", "generate", model, "--prompt", "w1 " * 6 + "w1", "--max-tokens", 1)
    message = refusal("rt", "generate", model, "--prompt", " ".join(["w1"] * words))
    assert "encoder takes 8" in message
    assert "--dim prompt_length" in message


def test_both_graphs_are_quantized_within_the_bound(whisper, flan, converted):
    cases = [(whisper, sound(2), whisper_logits), (flan, tokens(30), t5_logits)]
    for folder, source, reference in cases:
        model, ids = converted(folder), tokens(40)
        actual = logits_of(model, source, ids)
        assert 0 < divergence(actual, reference(folder, source, ids)) < 0.015
        assert (logits_of(model, source, ids, "--isa", "scalar", "--threads", 3) == actual).all()
        for graph in ("encoder", "decoder"):
            shown = json.loads(programs.call("rt", "inspect", model, "--json", "--graph", graph))
            types = {op["type"] for op in shown["operators"] if op["precision"] == "int8"}
            assert "Attention" in types
            assert types & {"Linear", "BlockLinear"}


def test_a_stricter_bound_gives_layers_more_precision(flan, tmp_path):
    model, prompt, ids = tmp_path / "m.rtm", tokens(30), tokens(40)
    assert "given more precision" in programs.call(
        "convert", flan, "-o", model, "--max-error", 0.002
    )
    # The bound on scores goes with the square of that flag, whose default is 0.04.
    bound = 0.015 * (0.002 / 0.04) ** 2
    assert divergence(logits_of(model, prompt, ids), t5_logits(flan, prompt, ids)) < 2 * bound


def test_calibration_data_feeds_the_encoder(whisper, flan, tmp_path):
    random = np.random.default_rng(0)
    clips = np.concatenate([np.roll(sound(2), random.integers(32000)) for _ in range(16)])
    np.savez(tmp_path / "sound.npz", samples=clips)
    lines = [" ".join(f"w{word}" for word in random.integers(0, 61, 12)) for _ in range(16)]
    (tmp_path / "prompts.txt").write_text("\n".join(lines))
    cases = [
        (whisper, "sound.npz", sound(2), whisper_logits),
        (flan, "prompts.txt", tokens(12), t5_logits),
    ]
    for folder, data, source, reference in cases:
        model, ids = tmp_path / "m.rtm", tokens(40)
        flags = ["--calibration", tmp_path / data, "--report", tmp_path / "report.html"]
        assert "held-out samples" in programs.call("convert", folder, "-o", model, *flags)
        assert divergence(logits_of(model, source, ids), reference(folder, source, ids)) < 0.03


def test_the_tools_name_the_command_that_a_model_needs(whisper, flan, converted, tmp_path):
    speech, text = converted(whisper), converted(flan)
    np.save(tmp_path / "ids.npy", tokens(3))
    assert "rt transcribe" in refusal("rt", "generate", speech, "--prompt", "Hello")
    ids_alone = ["--input", tmp_path / "ids.npy", "--output-dir", tmp_path / "out"]
    assert "rt transcribe" in refusal("rt", "run", speech, *ids_alone)
    assert "rt generate" in refusal("rt", "run", text, *ids_alone)
    for model in (speech, text):
        for graph in ("encoder", "decoder"):
            assert graph in programs.call("rt", "bench", model, "--graph", graph, "--runs", 1)


@pytest.mark.parametrize(
    "file, key, value",
    [
        ("preprocessor_config", "feature_size", 128),
        ("preprocessor_config", "chunk_length", 30),
        ("preprocessor_config", "dither", 0.1),
        ("preprocessor_config", "n_fft", 401),
        ("config", "decoder_attention_heads", 5),
        ("generation_config", "decoder_start_token_id", 10_000),
    ],
)
def test_a_setting_that_does_not_fit_is_named(tmp_path, file, key, value):
    folder = write_tiny_whisper(tmp_path / "whisper", seconds=1)
    edit_json(folder / f"{file}.json", **{key: value})
    assert f"{file}.json: '{key}'" in refusal("convert", folder, "-o", tmp_path / "m.rtm")
