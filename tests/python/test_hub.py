"""Hub folders against transformers: tiny random models for the variants, and two real ones."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_decoder import CHATML

from benchmarks import models, programs

FLOAT = ("--quantize", "none")
TINY = {
    "vocab_size": 99,
    "hidden_size": 48,
    "intermediate_size": 72,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": 256,
}
TINY_GPT2 = {"vocab_size": 99, "n_embd": 48, "n_layer": 2, "n_head": 4, "n_positions": 256}
# More than one run takes, and more than the original context below.
TOKENS = np.random.default_rng(0).integers(0, TINY["vocab_size"], (1, 150))
STRETCHED = {"factor": 4.0, "original_max_position_embeddings": 64}
YARN = {"rope_type": "yarn", **STRETCHED}
LLAMA3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0, **STRETCHED}
SLIDING = {"use_sliding_window": True, "sliding_window": 9}
GEMMA = {"head_dim": 16, "sliding_window": 9, "sliding_window_pattern": 2}
GPT2 = {"n_inner": 40, "activation_function": "relu"}
PHI = {"pad_token_id": 0, "eos_token_id": 2, "original_max_position_embeddings": 160}
LONGROPE = {
    "rope_type": "longrope",
    "partial_rotary_factor": 0.5,
    "short_factor": [1.0, 1.5, 3.0],
    "long_factor": [2.0, 4.0, 8.0],
}


def randomized(model):
    """Fresh biases are 0, gains are 1, and attention is nearly even, all of which hides faults."""
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        is_gain = name.lower().endswith(("norm.weight", "ln_1.weight", "ln_2.weight"))
        torch.nn.init.normal_(parameter, 1 if is_gain else 0, 0.2)
    return model.eval()


def decoder(kind="llama", **settings):
    sizes = TINY_GPT2 if kind == "gpt2" else TINY | {"num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(kind, **sizes | settings)
    return randomized(transformers.AutoModelForCausalLM.from_config(config))


def rope(**settings):
    return {"rope_parameters": {"rope_theta": 500.0, **settings}}


def assert_close(actual, expected):
    expected = expected.detach().numpy()
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert np.abs(actual - expected).max() <= 1e-3 * np.ptp(expected)


def assert_same_logits(folder, model, tmp_path, tokens=TOKENS):
    converted = programs.convert(folder, tmp_path / "model.rtm", *FLOAT)
    (logits,) = programs.run(converted, {"input_ids": tokens})
    assert_close(logits, model(torch.tensor(tokens)).logits)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(folder, change):
    file = folder / "model.safetensors"
    save_file({name: t.clone() for name, t in change(load_file(file)).items()}, file)


@pytest.fixture
def folder(tmp_path):
    decoder().save_pretrained(tmp_path / "llama")
    return tmp_path / "llama"


DECODERS = {
    "llama": ("llama", {}),
    "llama_tied": ("llama", {"tie_word_embeddings": True, "num_key_value_heads": 4}),
    "llama_biased": ("llama", {"attention_bias": True, "mlp_bias": True, "head_dim": 20}),
    "llama_gelu": ("llama", {"hidden_act": "gelu_pytorch_tanh", "rms_norm_eps": 0.1}),
    "mistral": ("mistral", {"sliding_window": None, "num_key_value_heads": 1}),
    "mistral_sliding": ("mistral", {"sliding_window": 7}),
    "qwen2": ("qwen2", {"sliding_window": 9, "max_window_layers": 0}),
    "qwen2_sliding": ("qwen2", {**SLIDING, "max_window_layers": 1}),
    "qwen3": ("qwen3", {"tie_word_embeddings": True}),
    "qwen3_biased": ("qwen3", {"attention_bias": True, "head_dim": 16}),
    "qwen3_sliding": ("qwen3", {**SLIDING, "layer_types": ["sliding_attention", "full_attention"]}),
    "linear": ("llama", rope(rope_type="linear", factor=4.0)),
    "llama3": ("llama", rope(**LLAMA3)),
    "yarn": ("qwen2", rope(**YARN)),
    "yarn_untruncated": ("llama", rope(**YARN, truncate=False, beta_fast=4.0, beta_slow=0.5)),
    "yarn_mscale": ("llama", rope(**YARN, mscale=2.0, mscale_all_dim=0.5)),
    "yarn_given_factor": ("qwen3", rope(**YARN, attention_factor=0.8)),
    "gemma3": ("gemma3_text", {**GEMMA, "query_pre_attn_scalar": 30}),
    "gemma3_capped": (
        "gemma3_text",
        {**GEMMA, "final_logit_softcapping": 2.0, "attention_bias": True},
    ),
    "phi3": ("phi3", {**PHI, "sliding_window": 9}),
    "phi3_longrope": ("phi3", {**PHI, **rope(**LONGROPE), "tie_word_embeddings": True}),
    "gpt2": ("gpt2", {}),
    "gpt2_scaled": ("gpt2", GPT2 | {"scale_attn_by_inverse_layer_idx": True}),
    "gpt2_unscaled": ("gpt2", GPT2 | {"scale_attn_weights": False, "tie_word_embeddings": False}),
}


@pytest.mark.parametrize("name", DECODERS)
def test_decoders(name, tmp_path):
    kind, settings = DECODERS[name]
    model = decoder(kind, **settings)
    model.save_pretrained(tmp_path)
    assert_same_logits(tmp_path, model, tmp_path)


def test_gemma3_as_google_published_it(tmp_path):
    decoder("gemma3_text", **GEMMA).save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["rope_parameters"], config["layer_types"]
    config |= {"rope_theta": 900, "rope_local_base_freq": 40, "sliding_window_pattern": 2}
    config["rope_scaling"] = {"rope_type": "linear", "factor": 8.0}
    (tmp_path / "config.json").write_text(json.dumps(config))
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path)
    assert_same_logits(tmp_path, model, tmp_path)


def test_gpt2_as_openai_published_it(tmp_path):
    """Its body has no name, and its masks are stored."""
    model = decoder("gpt2", **GPT2)
    model.save_pretrained(tmp_path)
    edit_weights(tmp_path, lambda w: {n.removeprefix("transformer."): t for n, t in w.items()})
    add_tensor("h.0.attn.bias")(tmp_path)
    assert_same_logits(tmp_path, model, tmp_path)
    assert_refused(tmp_path, ["--context 256 "], tmp_path, "--context", 257)


def test_gpt2_s_outliers_stay_out_of_the_quantized_output_layer(tmp_path):
    model = decoder("gpt2")
    with torch.no_grad():
        model.transformer.ln_f.weight[[3, 40]] = 6
        model.transformer.ln_f.bias[[3, 40]] = 1000
    model.save_pretrained(tmp_path)
    assert_same_logits(tmp_path, model, tmp_path)
    converted = programs.convert(tmp_path, tmp_path / "model.rtm", "--quantize", "dynamic")
    (logits,) = programs.run(converted, {"input_ids": TOKENS})
    # Beside 1000, int8 would round the other channels away, which give logits of about 1.4.
    assert np.abs(logits - model(torch.tensor(TOKENS)).logits.detach().numpy()).mean() < 0.2


def test_longrope_ends_where_its_angles_change(tmp_path):
    decoder("phi3", **PHI, **rope(**LONGROPE)).save_pretrained(tmp_path)
    configure(auto_map={"AutoModelForCausalLM": "modeling_phi3.Phi3ForCausalLM"})(tmp_path)
    assert_refused(tmp_path, ["LongRoPE", "--context 160 "], tmp_path, "--context", 161)


@pytest.mark.parametrize(
    "kind", ["llama", "mistral", "qwen2", "qwen3", "gemma3_text", "phi3", "gpt2"]
)
def test_every_key_that_transformers_knows_is_known(kind, tmp_path):
    model = decoder(kind, **{"gpt2": GPT2, "phi3": PHI}.get(kind, {}))
    model.save_pretrained(tmp_path)
    known = transformers.AutoConfig.for_model(kind).to_dict().keys()
    config = {key: value for key, value in model.config.to_dict().items() if key in known}
    (tmp_path / "config.json").write_text(json.dumps(config))
    result = programs.attempt("convert", tmp_path, "-o", tmp_path / "model.rtm", *FLOAT)
    assert (result.returncode, result.stderr) == (0, "")


def test_an_unknown_key_is_named(folder, tmp_path):
    configure(novel_gain=2)(folder)
    result = programs.attempt("convert", folder, "-o", tmp_path / "model.rtm", *FLOAT)
    assert result.returncode == 0
    assert "warning: config.json has 'novel_gain'" in result.stderr


def test_an_older_config_written_on_windows(tmp_path):
    model = decoder("qwen2", **rope(**YARN), **SLIDING, max_window_layers=1)
    model.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    del config["rope_parameters"], config["layer_types"]
    config |= {"rope_theta": 500, "rope_scaling": {"type": "yarn", **STRETCHED}}
    (tmp_path / "config.json").write_text(json.dumps(config, indent=2), "utf-8-sig", newline="\r\n")
    assert_same_logits(tmp_path, model, tmp_path)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_shards_behind_symbolic_links(dtype, tmp_path):
    decoder().to(dtype).save_pretrained(tmp_path / "blobs", max_shard_size="20KB")
    folder = tmp_path / "snapshot"
    folder.mkdir()
    for file in (tmp_path / "blobs").iterdir():
        (folder / file.name).symlink_to(f"../blobs/{file.name}")
    assert len(list(folder.glob("*.safetensors"))) > 2
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    assert_same_logits(folder, model, tmp_path)


def test_a_pipe_gets_the_same_bytes_as_a_file(folder, tmp_path):
    expected = programs.convert(folder, tmp_path / "model.rtm").read_bytes()
    command = [programs.BIN / "convert", folder, "-o", "/dev/stderr"]
    assert subprocess.run(command, capture_output=True, check=True).stderr == expected


def test_a_long_context_leaves_the_angles_in_float(tmp_path):
    decoder("qwen3", max_position_embeddings=8192).save_pretrained(tmp_path)
    outputs = [
        programs.run(
            programs.convert(tmp_path, tmp_path / "model.rtm", "--context", context),
            {"input_ids": TOKENS},
        )[0]
        for context in (256, 8192)
    ]
    np.testing.assert_array_equal(*outputs)


def test_metadata(folder, tmp_path):
    def stored():
        return programs.convert(folder, tmp_path / "model.rtm").read_bytes()

    def as_string(text):
        return len(text).to_bytes(4, "little") + text.encode() + b"\0"

    templates = [{"name": "tools", "template": "other"}, {"name": "default", "template": CHATML}]
    config = {"bos_token": {"content": "<go>"}, "eos_token": "<stop>", "chat_template": templates}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    edit_json(folder / "config.json", eos_token_id=9)
    edit_json(folder / "generation_config.json", eos_token_id=[17, 2, 5])
    for text in ("<go>", "<stop>", CHATML, "2,5,17"):
        assert as_string(text) in stored()
    (folder / "chat_template.jinja").write_text(CHATML + "\n", "utf-8-sig", newline="\r\n")
    assert as_string(CHATML + "\n") in stored()


def configure(**changes):
    return lambda folder: edit_json(folder / "config.json", **changes)


def write(name, text):
    return lambda folder: (folder / name).write_text(text)


def cut(name, size):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:size])


def rename_weights(name):
    return lambda folder: (folder / "model.safetensors").rename(folder / name)


def shard_at(place):
    def damage(folder):
        (folder / "model.safetensors").rename(folder.parent / "outside")
        (folder / "link").symlink_to("../outside")
        index = {"weight_map": {"lm_head.weight": place.format(folder.parent)}}
        (folder / "model.safetensors.index.json").write_text(json.dumps(index))

    return damage


def add_tensor(name):
    return lambda folder: edit_weights(folder, lambda weights: weights | {name: torch.ones(48)})


def shard_twice(folder):
    shutil.copy(folder / "model.safetensors", folder / "a")
    (folder / "model.safetensors").rename(folder / "b")
    index = {"weight_map": {"lm_head.weight": "a", "model.norm.weight": "b"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))


def as_integers(folder):
    edit_weights(folder, lambda weights: {name: t.to(torch.int8) for name, t in weights.items()})


def edit_header(change):
    def damage(folder):
        whole = (folder / "model.safetensors").read_bytes()
        end = 8 + int.from_bytes(whole[:8], "little")
        header = json.loads(whole[8:end])
        change(header["model.norm.weight"])
        text = json.dumps(header).encode()
        (folder / "model.safetensors").write_bytes(
            len(text).to_bytes(8, "little") + text + whole[end:]
        )

    return damage


def folder_for_weights(folder):
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors").mkdir()


PAGE = "<!DOCTYPE html>\n<html><body>Sign in</body></html>"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"
REFUSALS = {
    "architecture": (configure(model_type="t5"), ["'t5'", "llama", "roberta", "torch.export"]),
    "head": (configure(architectures=["LlamaForTokenClassification"]), ["torch.export"]),
    "quantized": (configure(quantization_config={"bits": 4}), ["already quantized"]),
    "rope": (configure(rope_scaling={"type": "spiral"}), ["spiral", "yarn"]),
    "softcap": (configure(attn_logit_softcapping=30.0), ["'attn_logit_softcapping' is 30"]),
    "window": (configure(sliding_window=9), ["'sliding_window' is 9"]),
    "interleaved": (configure(rope_interleaved=True), ["'rope_interleaved' is true"]),
    "activation": (configure(hidden_act="mish"), ["hidden_act", "mish"]),
    "no_size": (configure(hidden_size=None), ["'hidden_size' is missing"]),
    "no_heads": (configure(num_attention_heads=0), ["'num_attention_heads' is 0"]),
    "groups": (configure(num_key_value_heads=3), ["num_key_value_heads", "divisor"]),
    "other_shape": (configure(intermediate_size=80), ["gate_proj", "[72, 48]", "[80, 48]"]),
    "more_layers": (configure(num_hidden_layers=3), ["lack", "model.layers.2"]),
    "fewer_layers": (configure(num_hidden_layers=1), ["'model.layers.1.", "5 more", "not use"]),
    "bias": (add_tensor("model.layers.0.mlp.down_proj.bias"), ["down_proj.bias", "not use"]),
    "second_head": (add_tensor("score.weight"), ["'score.weight'", "not use"]),
    "shard_twice": (shard_twice, ["another shard"]),
    "adapter": (write("adapter_config.json", "{}"), ["merge_and_unload"]),
    "pooled": (write("modules.json", "[]"), ["modules.json"]),
    "both_ways": (configure(is_causal=False), ["'is_causal' is false"]),
    "own_code": (configure(auto_map={"AutoModel": "mine.Model"}), ["auto_map", "torch.export"]),
    "by_layer": (configure(per_layer_config={"1": {"rms_norm_eps": 1}}), ["per_layer_config"]),
    "layer_type": (configure(layer_types=["chunked_attention"] * 2), ["chunked_attention"]),
    "cut_config": (cut("config.json", 50), ["config.json", "cut off"]),
    "cut_length": (cut("model.safetensors", 5), ["model.safetensors", "cut off"]),
    "cut_header": (cut("model.safetensors", 100), ["model.safetensors", "cut off"]),
    "cut_data": (cut("model.safetensors", -1), ["model.safetensors", "cut off"]),
    "nesting": (write("config.json", "[" * 100_000), ["config.json", "nested too deeply"]),
    "vast_head": (configure(head_dim=2**31 - 2), ["head_dim", "at most"]),
    "epsilon": (configure(rms_norm_eps=-1), ["'rms_norm_eps' is -1"]),
    "angles": (configure(rope_scaling={"type": "linear", "factor": 1e-320}), ["finite angles"]),
    "vast_header": (write("model.safetensors", "\x7f" * 4 + "\0" * 4 + "{"), ["header claims"]),
    "overlap": (edit_header(lambda t: t.update(data_offsets=[0, 192])), ["overlap"]),
    "far_data": (edit_header(lambda t: t.update(data_offsets=[2**62, 2**63 - 1])), ["cut off"]),
    "folder": (folder_for_weights, ["model.safetensors is a folder"]),
    "config_page": (write("config.json", PAGE), ["config.json", "HTML page"]),
    "config_pointer": (write("config.json", POINTER), ["config.json", "git lfs pull"]),
    "page": (write("model.safetensors", PAGE), ["model.safetensors", "HTML page"]),
    "other_format": (write("model.safetensors", "something else"), ["not a safetensors file"]),
    "pointer": (write("model.safetensors", POINTER), ["model.safetensors", "git lfs pull"]),
    "tokenizer_pointer": (write("tokenizer.json", POINTER), ["tokenizer.json", "git lfs pull"]),
    "pickle": (rename_weights("pytorch_model.bin"), ["pickle", "save_pretrained"]),
    "no_weights": (rename_weights("other"), ["model.safetensors", "download"]),
    "integers": (as_integers, ["I8", "BF16"]),
    "shard_above": (shard_at("../outside"), ["inside the model's folder"]),
    "shard_absolute": (shard_at("{}/outside"), ["inside the model's folder"]),
    "shard_link": (shard_at("link"), ["inside the model's folder"]),
    "shard_missing": (shard_at("second.safetensors"), ["cannot open", "second.safetensors"]),
}


def assert_refused(source, words, tmp_path, *flags):
    result = programs.attempt("convert", source, "-o", tmp_path / "refused.rtm", *flags)
    assert result.returncode == 1
    assert [word for word in words if word not in result.stderr] == [], result.stderr
    assert not (tmp_path / "refused.rtm").exists()


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals(name, folder, tmp_path):
    damage, words = REFUSALS[name]
    damage(folder)
    assert_refused(folder, words, tmp_path)


def test_mistakes_on_the_command_line(folder, tmp_path):
    assert_refused(folder / "model.safetensors", ["give the folder"], tmp_path)
    flags = ("--context", 16, "--dim", "sequence_length=1:32")
    assert_refused(folder, ["--context 32"], tmp_path, *flags)


def test_what_cannot_change_the_result_is_let_through(tmp_path):
    model = decoder()
    model.save_pretrained(tmp_path)
    add_tensor("model.layers.0.self_attn.rotary_emb.inv_freq")(tmp_path)
    configure(is_causal=True, pruned_heads={}, trained_by="me")(tmp_path)
    assert_same_logits(tmp_path, model, tmp_path)


def test_a_stored_output_layer_counts_though_it_is_called_tied(folder, tmp_path):
    configure(tie_word_embeddings=True)(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    assert not torch.equal(model.lm_head.weight, model.model.embed_tokens.weight)
    assert_same_logits(folder, model, tmp_path)


def test_a_stored_copy_of_a_tied_table_takes_no_room(tmp_path):
    decoder(tie_word_embeddings=True).save_pretrained(tmp_path)
    once = programs.convert(tmp_path, tmp_path / "model.rtm").read_bytes()
    edit_weights(tmp_path, lambda w: w | {"lm_head.weight": w["model.embed_tokens.weight"]})
    assert programs.convert(tmp_path, tmp_path / "model.rtm").read_bytes() == once


@pytest.mark.parametrize(
    ("stretch", "limit"),
    [
        ({"rope_type": "default"}, 256),
        ({"rope_type": "dynamic", "factor": 4.0}, 256),
        (LLAMA3 | {"factor": 32.0}, 256),
        ({"rope_type": "linear", "factor": 2.0}, 512),
        (YARN | {"original_max_position_embeddings": 256}, 1024),
    ],
)
def test_the_context_stays_within_the_trained_positions(stretch, limit, folder, tmp_path):
    configure(**rope(**stretch))(folder)
    default = programs.convert(folder, tmp_path / "default.rtm").read_bytes()
    assert (
        programs.convert(folder, tmp_path / "most.rtm", "--context", limit).read_bytes() == default
    )
    assert_refused(folder, [f"--context {limit} "], tmp_path, "--context", limit + 1)


def test_smollm2(tmp_path):
    folder = models.hub_folder("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer("The capital of France is Paris, and", return_tensors="np")["input_ids"]
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    assert_same_logits(folder, model, tmp_path, tokens)
    (tmp_path / "model.rtm").unlink()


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


def add_modules(folder, **configs):
    modules = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
    for name, config in configs.items():
        modules.append({"path": name, "type": f"sentence_transformers.models.{name}"})
        (folder / name).mkdir()
        (folder / name / "config.json").write_text(json.dumps(config))
    (folder / "modules.json").write_text(json.dumps(modules))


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


@pytest.fixture
def full_folder(tmp_path):
    """It has each file that is read, with subfolders."""
    folder = tmp_path / "model"
    transformers.BertModel(transformers.BertConfig(**TINY)).save_pretrained(folder)
    add_modules(folder, Pooling={}, Dense={"out_features": 4}, Normalize={})
    save_file(
        torch.nn.Linear(48, 4).state_dict(prefix="linear."), folder / "Dense/model.safetensors"
    )
    shutil.copy(models.minilm("tokenizer.json"), folder)
    (folder / "chat_template.jinja").write_text(CHATML)
    for name in (
        *("tokenizer_config", "special_tokens_map", "added_tokens", "generation_config"),
        *("sentence_bert_config", "config_sentence_transformers"),
    ):
        (folder / f"{name}.json").write_text("{}")
    return folder


def test_no_file_or_subfolder_may_link_to_outside(full_folder, tmp_path):
    outside = tmp_path / "outside"
    for path in sorted(full_folder.rglob("*")):
        path.rename(outside)
        path.symlink_to(outside)
        name = str(path.relative_to(full_folder))
        assert_refused(full_folder, [name, "outside the model's folder"], tmp_path)
        path.unlink()
        outside.rename(path)


def test_a_snapshot_in_the_cache_is_its_blobs(full_folder, tmp_path):
    expected = programs.convert(full_folder, tmp_path / "plain.rtm", *FLOAT).read_bytes()
    blobs, snapshot = tmp_path / "models--a--b/blobs", tmp_path / "models--a--b/snapshots/0123"
    blobs.mkdir(parents=True)
    shutil.copytree(full_folder, snapshot)
    for index, file in enumerate([path for path in snapshot.rglob("*") if path.is_file()]):
        file.symlink_to(file.rename(blobs / str(index)))
    (tmp_path / "link").symlink_to(snapshot)
    for source in (snapshot, tmp_path / "link"):
        assert programs.convert(source, tmp_path / "cached.rtm", *FLOAT).read_bytes() == expected

    (snapshot / "chat_template.jinja").unlink()
    (snapshot / "chat_template.jinja").symlink_to(full_folder / "chat_template.jinja")
    assert_refused(snapshot, ["chat_template.jinja", "outside the model's folder"], tmp_path)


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
