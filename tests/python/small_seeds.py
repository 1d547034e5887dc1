"""Cuts the tests' models into seeds that fuzz quickly: one for each output, and no bulk weights.

tests/fuzz/bundle.h describes a bundle.
"""

import json
import math
import re
import zipfile

MAX_SOURCE_BYTES = 2**20
MAX_SEED_BYTES = 16 * 1024
UNREAD_KEYS = {"metadata", "requires_grad", "device", "layout", "kind", "in_spec", "is_param"}


def bundle(files):
    return b"".join(b"\n==> " + name.encode() + b"\n" + data for name, data in files.items())


def compact(value):
    return json.dumps(value, separators=(",", ":")).encode()


def words(value):
    return set(re.findall(r"\w+", json.dumps(value)))


def load_lean(text):
    return json.loads(text, object_hook=lambda o: {k: o[k] for k in o if k not in UNREAD_KEYS})


def module_for(module, output):
    """With just that output, and the nodes that lead to it or write into what does."""
    graph, signature = module["graph"], module["signature"]
    outputs = [output, *(spec for spec in signature["output_specs"] if "user_output" not in spec)]
    values = {name for key in graph if key.endswith("_values") for name in graph[key]}
    needed, nodes = words(outputs) & values, []
    for node in reversed(graph["nodes"]):
        if "_." in node["target"] or needed & words(node["outputs"]):
            nodes.insert(0, node)
            needed |= words([node["inputs"], node["outputs"]]) & values
    tensors = {name: meta for name, meta in graph["tensor_values"].items() if name in needed}
    inputs = [spec for spec in signature["input_specs"] if needed & words(spec)]
    return {
        "graph": {"nodes": nodes, "tensor_values": tensors},
        "signature": {"input_specs": inputs, "output_specs": outputs},
        "module_call_graph": [],
    }


def pt2(path):
    yield path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        files = {name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()}
    yield bundle({name: data for name, data in files.items() if "sample_inputs" not in name})
    model = load_lean(files["models/model.json"])
    for output in model["graph_module"]["signature"]["output_specs"]:
        module = module_for(model["graph_module"], output)
        seed = {
            "archive_format": b"",
            "models/model.json": compact(model | {"graph_module": module}),
        }
        for kind in ("weights", "constants"):
            listing = f"data/{kind}/model_{kind}_config.json"
            signature = json.dumps(module["signature"])
            entries = load_lean(files[listing])["config"].items()
            used = {name: entry for name, entry in entries if f'"{name}"' in signature}
            seed[listing] = compact({"config": used})
            for entry in used.values():
                name = f"data/{kind}/{entry['path_name']}"
                seed[name] = files[name]
        yield bundle(seed)


def stablehlo(path):
    """It goes by the indentation of the short syntax, and leaves other text whole."""
    text = re.sub(r"^#loc.*\n| loc\((#loc\d*|unknown)\)", "", path.read_text(), flags=re.MULTILINE)
    yield text.encode()
    functions = {m[1]: m[0] for m in re.finditer(r"(?ms)^  func\.func \w* ?@(\w+).*?^  }\n", text)}
    main = re.fullmatch(
        r"(?s)(.*?\)) ->.*?{\n(.*)    return (.*) : (.*)\n  }\n", functions.get("main", "")
    )
    if main is None:
        return
    operations = re.split(r"(?m)^(?=    [%\w])", main[2])
    for value, kind in zip(main[3].split(", "), main[4].split(", "), strict=True):
        body = f"    return {value} : {kind}\n  }}\n"
        for operation in reversed(operations):
            defined = re.findall(r"%\w+", operation.partition(" = ")[0])
            if "shape_assertion" in operation or any(re.search(rf"{v}\b", body) for v in defined):
                body = operation + body
        seed = f"{main[1]} {{\n{body}"
        for name, function in functions.items():
            if name != "main" and re.search(rf"@{name}\b", seed):
                seed += function
        yield seed.encode()


# The names that GPT-2 and DistilBERT have for the usual keys, which the converter takes as well.
USUAL_KEYS = {
    **dict.fromkeys(["n_embd", "dim"], "hidden_size"),
    **dict.fromkeys(["n_head", "n_heads"], "num_attention_heads"),
    **dict.fromkeys(["n_layer", "n_layers"], "num_hidden_layers"),
    "n_positions": "max_position_embeddings",
}


def shrink_config(config):
    """Leaves one layer of tiny sizes, and gives the new size for each old one."""
    config |= {usual: config.pop(own) for own, usual in USUAL_KEYS.items() if own in config}
    heads = config["num_attention_heads"]
    head = config.get("head_dim") or config["hidden_size"] // heads
    tiny = {"vocab_size": 5, "intermediate_size": 3, "max_position_embeddings": 16}
    sizes = {config[key]: size for key, size in tiny.items() if key in config}
    sizes |= {n * head: 2 * n for n in (1, heads, config.get("num_key_value_heads") or heads)}
    sizes |= {n * config["hidden_size"]: n * 2 * heads for n in (1, 3, 4)}
    config |= {key: sizes[config[key]] for key in (*tiny, "hidden_size") if key in config}
    config |= {"head_dim": 2, "num_hidden_layers": 1}
    return sizes


def shrink_encoder_decoder(config):
    """As shrink_config(), for T5 and Whisper."""
    tiny = {"vocab_size": 5, "d_model": 4, "d_ff": 3, "encoder_ffn_dim": 3, "decoder_ffn_dim": 3}
    sizes = {config[key]: size for key, size in tiny.items() if key in config}
    if "d_kv" in config:
        sizes[config["num_heads"] * config["d_kv"]] = 2 * config["num_heads"]
        tiny["d_kv"] = 2
    tiny |= {key: 1 for key in config if key.endswith("_layers")}
    config |= {key: size for key, size in tiny.items() if key in config}
    config["decoder_start_token_id"] = 0
    return sizes


def shrunk_header(header, sizes):
    # What T5 calls a layer is a part of its block.
    later = r"block\.[1-9]|^(?!.*block).*(layers?|\bh)\.[1-9]"
    shrunk, end = {}, 0
    for name, entry in header.items():
        if "shape" in entry and not re.search(later, name):
            shape = [sizes.get(size, size) for size in entry["shape"]]
            start, end = (
                end,
                end + math.prod(shape) * int(re.sub(r"\D", "", entry["dtype"]) or 8) // 8,
            )
            shrunk[name] = entry | {"shape": shape, "data_offsets": [start, end]}
    return shrunk


def hub(folder):
    config = json.loads((folder / "config.json").read_bytes())
    sizes = shrink_encoder_decoder(config) if "d_model" in config else shrink_config(config)
    files = {}
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if path.suffix == ".safetensors":
            with path.open("rb") as file:
                header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            files[f"{name}.header"] = compact(shrunk_header(header, sizes))
        elif path.suffix == ".json":
            files[name] = compact(json.loads(path.read_bytes()))
        elif path.suffix == ".jinja" or name in ("vocab.txt", "merges.txt"):
            files[name] = path.read_bytes()
    yield bundle(files | {"config.json": compact(config)})


def of_model(path):
    """Pairs of a fuzzer and a seed, for a model that has converted."""
    if path.suffix in (".pt2", ".mlir") and path.is_file():
        cut, files = pt2 if path.suffix == ".pt2" else stablehlo, [path]
    elif (path / "config.json").is_file():
        cut, files = hub, [*path.rglob("*.safetensors"), *path.rglob("*.json")]
    else:
        return []
    if sum(file.stat().st_size for file in files) > MAX_SOURCE_BYTES:
        return []
    return [(cut.__name__, seed) for seed in cut(path) if len(seed) <= MAX_SEED_BYTES]
