"""The hub folder of a tiny Whisper with random weights, made without loading a framework."""

import json

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, pre_tokenizers
from tokenizers.models import BPE

WIDTH = 32
INNER = 48
CONTEXT = 64
LANGUAGES = ["<|en|>", "<|de|>", "<|fr|>"]
# In the order of the real models. The timestamps follow, one for each 20 ms.
MARKERS = ["<|endoftext|>", "<|startoftranscript|>", *LANGUAGES, "<|translate|>", "<|transcribe|>"]
MARKERS += ["<|startoflm|>", "<|startofprev|>", "<|nospeech|>", "<|notimestamps|>"]
IDS = {marker: 256 + index for index, marker in enumerate(MARKERS)}


def write_tokenizer(folder, seconds):
    """Each byte is a token. Gives the size of the vocabulary."""
    tokens = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(BPE({token: index for index, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(MARKERS)
    tokenizer.add_tokens([f"<|{step / 50:.2f}|>" for step in range(50 * seconds + 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer.get_vocab_size()


def shapes_of(config):
    shapes = {
        "encoder.conv1.weight": (WIDTH, config["num_mel_bins"], 3),
        "encoder.conv2.weight": (WIDTH, WIDTH, 3),
        "encoder.embed_positions.weight": (config["max_source_positions"], WIDTH),
        "decoder.embed_tokens.weight": (config["vocab_size"], WIDTH),
        "decoder.embed_positions.weight": (CONTEXT, WIDTH),
    }
    for stack, kinds in {"encoder": ["self"], "decoder": ["self", "encoder"]}.items():
        shapes[f"{stack}.layer_norm.weight"] = (WIDTH,)
        for index in range(config[f"{stack}_layers"]):
            own = {"fc1": (INNER, WIDTH), "fc2": (WIDTH, INNER), "final_layer_norm": (WIDTH,)}
            for kind in kinds:
                own[f"{kind}_attn_layer_norm"] = (WIDTH,)
                own |= {f"{kind}_attn.{p}_proj": (WIDTH, WIDTH) for p in ("q", "k", "v", "out")}
            shapes |= {f"{stack}.layers.{index}.{name}.weight": own[name] for name in own}
    biased = [name for name in shapes if "embed" not in name and "k_proj" not in name]
    return shapes | {name.replace("weight", "bias"): shapes[name][:1] for name in biased}


def write_tiny_whisper(folder, seconds=30, bins=80, layers=(1, 1), seed=0):
    """`seconds` is the length of a window, and `layers` has the encoder's and the decoder's."""
    folder.mkdir(exist_ok=True)
    end = IDS["<|endoftext|>"]
    tokens = {"bos_token_id": end, "eos_token_id": end, "pad_token_id": end}
    tokens["decoder_start_token_id"] = IDS["<|startoftranscript|>"]
    config = tokens | {
        "architectures": ["WhisperForConditionalGeneration"],
        "model_type": "whisper",
        "vocab_size": write_tokenizer(folder, seconds),
        "d_model": WIDTH,
        "num_mel_bins": bins,
        "max_source_positions": 50 * seconds,
        "max_target_positions": CONTEXT,
        "begin_suppress_tokens": [220, end],
    }
    for stack, count in zip(("encoder", "decoder"), layers, strict=True):
        config |= {f"{stack}_layers": count, f"{stack}_attention_heads": 2}
        config[f"{stack}_ffn_dim"] = INNER
    generation = tokens | {
        "begin_suppress_tokens": [220, end],
        "suppress_tokens": [1, 2, 7, *range(end + 1, IDS["<|notimestamps|>"])],
        "is_multilingual": True,
        "lang_to_id": {language: IDS[language] for language in LANGUAGES},
        "task_to_id": {task: IDS[f"<|{task}|>"] for task in ("transcribe", "translate")},
        "no_timestamps_token_id": IDS["<|notimestamps|>"],
        "prev_sot_token_id": IDS["<|startofprev|>"],
        "max_initial_timestamp_index": 50,
        "max_length": CONTEXT,
    }
    features = {"feature_extractor_type": "WhisperFeatureExtractor", "feature_size": bins}
    features["chunk_length"] = seconds
    files = {"config": config, "generation_config": generation, "preprocessor_config": features}
    for name, settings in files.items():
        (folder / f"{name}.json").write_text(json.dumps(settings))

    random = np.random.default_rng(seed)
    tensors = {
        f"model.{name}": random.normal(name.endswith("norm.weight"), 0.2, shape).astype(np.float32)
        for name, shape in shapes_of(config).items()
    }
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder
