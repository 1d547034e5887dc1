"""llama.cpp as a peer: its files, made from a hub folder of a Llama, and its speed and logits."""

import ctypes
import json
import time
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np
from numpy.typing import NDArray

from benchmarks import models

KINDS = {"Q8_0": llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0, "Q4_0": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0}


def write_float(folder: Path, path: Path) -> None:
    """Without a vocabulary, since the benchmarks feed token ids."""
    from safetensors.torch import load_file

    config = json.loads((folder / "config.json").read_text())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("no_vocab")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        weights = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbours, where transformers pairs the two halves of a head.
            halves = weights.reshape(count, 2, -1, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantized(folder: Path, name: str, kind: str) -> Path:
    """The model as llama.cpp's own quantizer writes it. It is made once for each release."""

    def quantize(path: Path) -> None:
        source = path.with_suffix(".float")
        write_float(folder, source)
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype = KINDS[kind]
        if llama_cpp.llama_model_quantize(bytes(source), bytes(path), ctypes.byref(settings)):
            raise RuntimeError(f"llama.cpp could not quantize {folder}")
        source.unlink()

    return models.cached(f"{name}_{kind}_{llama_cpp.__version__}.gguf", quantize)


def load(path: Path, threads: int, *, context: int = 512, logits_all: bool = False) -> Any:
    return llama_cpp.Llama(
        str(path),
        n_ctx=context,
        n_threads=threads,
        n_threads_batch=threads,
        flash_attn=True,
        logits_all=logits_all,
        verbose=False,
    )


def tokens_per_second(path: Path, threads: int, prompt: int, generated: int) -> tuple[float, float]:
    """Of a prompt of this many tokens, and of those that follow it. Nothing is sampled."""
    model = load(path, threads, context=max(512, prompt + generated))
    model.eval([1])
    model.reset()
    start = time.perf_counter()
    model.eval(range(1000, 1000 + prompt))
    middle = time.perf_counter()
    for token in range(generated):
        model.eval([1000 + token])
    return prompt / (middle - start), generated / (time.perf_counter() - middle)


def cache_bytes_per_token(folder: Path) -> int:
    """llama.cpp keeps keys and values in float16 by default."""
    config = json.loads((folder / "config.json").read_text())
    head = config["hidden_size"] // config["num_attention_heads"]
    return int(2 * 2 * head * config["num_key_value_heads"] * config["num_hidden_layers"])


def logits(path: Path, ids: list[int]) -> NDArray[np.float32]:
    model = load(path, 2, logits_all=True)
    model.eval(ids)
    return np.array(model.scores[: len(ids)], np.float32)


def version() -> str:
    return f"llama-cpp-python {llama_cpp.__version__}"
