"""Models with weights of gigabytes, written a matrix at a time, and what NumPy makes of them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper
from safetensors.numpy import save_file

Floats = NDArray[np.float32]

WIDTH = 2048
# Each layer has seven square matrices, as a Llama's has.
PARTS = [f"self_attn.{name}_proj" for name in "qkvo"]
PARTS += [f"mlp.{name}_proj" for name in ("gate", "up", "down")]
LAYER_BYTES = len(PARTS) * WIDTH * WIDTH * 4


@dataclass
class Large:
    path: Path
    inputs: dict[str, NDArray[Any]]
    expected: Floats


class Matrices:
    """Gives different random matrices quickly, as windows on one array."""

    def __init__(self) -> None:
        random = np.random.default_rng(0)
        self.pool = random.standard_normal(2 * WIDTH * WIDTH, np.float32) * np.float32(WIDTH**-0.5)
        self.start = 0

    def next(self) -> Floats:
        self.start = (self.start + 9973) % (WIDTH * WIDTH)
        return self.pool[self.start : self.start + WIDTH * WIDTH].reshape(WIDTH, WIDTH)


def external_onnx(layers: int, folder: Path) -> Large:
    """A chain of products, whose weights lie in one file beside the model."""
    matrices = Matrices()
    x = y = matrices.next()[:1] * np.float32(WIDTH**0.5)
    nodes, weights = [], []
    with (folder / "weights.bin").open("wb") as file:
        for i in range(layers * len(PARTS)):
            matrix = matrices.next()
            tensor = onnx.TensorProto(
                name=f"w{i}",
                dims=matrix.shape,
                data_type=onnx.TensorProto.FLOAT,
                data_location=onnx.TensorProto.EXTERNAL,
            )
            tensor.external_data.add(key="location", value="weights.bin")
            tensor.external_data.add(key="offset", value=str(file.tell()))
            weights.append(tensor)
            nodes.append(helper.make_node("MatMul", [f"x{i}", f"w{i}"], [f"x{i + 1}"]))
            file.write(matrix.data)
            y = y @ matrix
    first = helper.make_tensor_value_info("x0", onnx.TensorProto.FLOAT, x.shape)
    last = onnx.ValueInfoProto(name=f"x{len(nodes)}")
    graph = helper.make_graph(nodes, "large", [first], [last], weights)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 20)])
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return Large(folder / "model.onnx", {"x0": x}, y)


def sharded_hub(layers: int, folder: Path) -> Large:
    """A Llama with a shard for each layer. It is run on one token, which attends only to itself."""
    matrices, gain, epsilon, token = Matrices(), np.ones(WIDTH, np.float32), 1e-5, 5
    shards: dict[str, str] = {}

    def save(shard: str, tensors: dict[str, Floats]) -> None:
        named = {f"{name}.weight": tensor for name, tensor in tensors.items()}
        save_file(named, folder / f"{shard}.safetensors")
        shards.update(dict.fromkeys(named, f"{shard}.safetensors"))

    def norm(x: Floats) -> Any:
        return x / np.sqrt(np.mean(x * x) + epsilon)

    table, head = matrices.next(), matrices.next()
    save("ends", {"model.embed_tokens": table, "model.norm": gain, "lm_head": head})
    x = table[token]
    for layer in range(layers):
        tensors = {part: matrices.next() for part in PARTS}
        _, _, value, output, gate, up, down = tensors.values()
        x = x + output @ (value @ norm(x))
        gates = gate @ norm(x)
        x = x + down @ (gates / (1 + np.exp(-gates)) * (up @ norm(x)))
        tensors |= {"input_layernorm": gain, "post_attention_layernorm": gain}
        save(f"layer{layer}", {f"model.layers.{layer}.{k}": v for k, v in tensors.items()})

    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": WIDTH,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": layers,
        "num_attention_heads": 16,
        "max_position_embeddings": 2048,
        "rms_norm_eps": epsilon,
        "tie_word_embeddings": False,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    return Large(folder, {"input_ids": np.array([[token]])}, head @ norm(x))


LARGE: dict[str, Callable[[int, Path], Large]] = {"onnx": external_onnx, "hub": sharded_hub}
