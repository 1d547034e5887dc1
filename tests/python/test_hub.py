"""The hub folders of decoders against transformers: tiny random variants, and a real model."""

import json

import numpy as np
import pytest
import torch
import transformers
from hub_folders import (
    FLOAT,
    TOKENS,
    add_tensor,
    assert_refused,
    assert_same_logits,
    configure,
    decoder,
    edit_json,
    edit_weights,
)
from tiny_decoder import CHATML

from benchmarks import models, programs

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


def rope(**settings):
    return {"rope_parameters": {"rope_theta": 500.0, **settings}}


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
