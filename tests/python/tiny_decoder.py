"""The hub folder of a tiny Llama with random weights, made without the slow-loading frameworks."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, normalizers, pre_tokenizers
from tokenizers.models import BPE

WIDTH = 64
CHATML = r"""
{%- for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}
{%- endfor %}{{ '<|im_start|>assistant\n' }}"""


def write_tiny_decoder(folder):
    """Each byte is a token, and there is no end token."""
    tokens = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(BPE({token: index for index, token in enumerate(tokens)}, []))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))

    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": len(tokens),
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 4,
        "max_position_embeddings": 2048,
        "rms_norm_eps": 1e-5,
        "tie_word_embeddings": False,
    }
    (folder / "config.json").write_text(json.dumps(config))

    layer = "model.layers.0"
    squares = [f"{layer}.self_attn.{name}_proj" for name in "qkvo"]
    squares += [f"{layer}.mlp.{name}_proj" for name in ("gate", "up", "down")]
    gains = [f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm", "model.norm"]
    rows = dict.fromkeys(squares, WIDTH) | dict.fromkeys(["model.embed_tokens", "lm_head"], 256)
    random = np.random.default_rng(0)
    weights = {name: random.normal(0, 0.2, (count, WIDTH)) for name, count in rows.items()}
    weights |= {name: np.ones(WIDTH) for name in gains}
    tensors = {f"{name}.weight": value.astype(np.float32) for name, value in weights.items()}
    save_file(tensors, folder / "model.safetensors")
    return folder
