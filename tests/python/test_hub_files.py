"""The files of a hub folder: shards and links, and the refusal of what is damaged or unknown."""

import json
import shutil
import subprocess

import pytest
import torch
import transformers
from hub_folders import (
    FLOAT,
    TINY,
    add_modules,
    add_tensor,
    assert_refused,
    assert_same_logits,
    configure,
    decoder,
    edit_weights,
)
from safetensors.torch import save_file
from tiny_decoder import CHATML

from benchmarks import models, programs


@pytest.fixture
def folder(tmp_path):
    decoder().save_pretrained(tmp_path / "llama")
    return tmp_path / "llama"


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
    "architecture": (configure(model_type="bart"), ["'bart'", "llama", "roberta", "torch.export"]),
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


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals(name, folder, tmp_path):
    damage, words = REFUSALS[name]
    damage(folder)
    assert_refused(folder, words, tmp_path)


def test_mistakes_on_the_command_line(folder, tmp_path):
    assert_refused(folder / "model.safetensors", ["give the folder"], tmp_path)
    flags = ("--context", 16, "--dim", "sequence_length=1:32")
    assert_refused(folder, ["--context 32"], tmp_path, *flags)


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
