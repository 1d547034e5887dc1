"""Makes and edits the hub folders of tiny random models, and compares their conversions."""

import json

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file

from benchmarks import programs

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


def configure(**changes):
    return lambda folder: edit_json(folder / "config.json", **changes)


def add_tensor(name):
    return lambda folder: edit_weights(folder, lambda weights: weights | {name: torch.ones(48)})


def add_modules(folder, **configs):
    modules = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
    for name, config in configs.items():
        modules.append({"path": name, "type": f"sentence_transformers.models.{name}"})
        (folder / name).mkdir()
        (folder / name / "config.json").write_text(json.dumps(config))
    (folder / "modules.json").write_text(json.dumps(modules))


def assert_refused(source, words, tmp_path, *flags):
    result = programs.attempt("convert", source, "-o", tmp_path / "refused.rtm", *flags)
    assert result.returncode == 1
    assert [word for word in words if word not in result.stderr] == [], result.stderr
    assert not (tmp_path / "refused.rtm").exists()
