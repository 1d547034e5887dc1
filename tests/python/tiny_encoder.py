"""Hub folders of tiny encoders with random weights."""

import string
from pathlib import Path
from typing import Any

import torch
import transformers

WORDS = ["the", "red", "fox", "runs", "far", "and", "sleeps", "in", "a", "den", "who", "where"]
VOCABULARY = [
    *("[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"),
    *(*WORDS, "query", "passage"),
    *(letter for letter in string.ascii_lowercase + ".,:?[]東" if letter != "a"),
    *(f"##{letter}" for letter in string.ascii_lowercase),
]


def write_tiny_encoder(
    folder: Path, head: str = "", kind: str = "bert", positions: int = 40, **settings: Any
) -> Any:
    """Gives the model. `head` is the end of its class's name, such as "ForMaskedLM"."""
    sizes = (
        {"dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 40}
        if kind == "distilbert"
        else {
            "hidden_size": 32,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "intermediate_size": 40,
        }
    )
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(VOCABULARY), max_position_embeddings=positions, **sizes, **settings
    )
    model = getattr(transformers, f"AutoModel{head}").from_config(config).eval()
    # Fresh biases are 0, gains are 1, and attention is nearly even, all of which hides faults.
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        torch.nn.init.normal_(parameter, 1 if name.lower().endswith("norm.weight") else 0, 0.25)
    model.save_pretrained(folder)
    tiny_tokenizer().save_pretrained(folder)
    return model.requires_grad_(False)


def tiny_tokenizer() -> Any:
    return transformers.BertTokenizer({token: index for index, token in enumerate(VOCABULARY)})
