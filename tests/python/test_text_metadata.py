"""`convert` refuses a tokenizer or a chat template that the device would refuse or misread."""

import onnx
import pytest
from onnx_graphs import Graph, node, normal
from tiny_decoder import CHATML, write_tiny_decoder
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from benchmarks import programs


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "decoder").mkdir()
    return write_tiny_decoder(tmp_path / "decoder")


def refusal(source, *flags):
    target = source.parent / "refused.rtm"
    result = programs.attempt("convert", source, "-o", target, *flags)
    assert (result.returncode, target.exists()) == (1, False), result.stderr
    return result.stderr


def convert(source, *flags):
    return programs.convert(source, source.parent / "model.rtm", "--quantize", "none", *flags)


def tokenizer_with(model=None, **stages):
    tokenizer = Tokenizer(model or models.BPE({"a": 0}, []))
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    return tokenizer


def splitting(pattern):
    split = pre_tokenizers.Split(Regex(pattern), "isolated")
    return tokenizer_with(pre_tokenizer=pre_tokenizers.Sequence([split]))


FAULTS = {
    "UnicodeScripts": tokenizer_with(pre_tokenizer=pre_tokenizers.UnicodeScripts()),
    "dropout": tokenizer_with(models.BPE({"a": 0}, [], dropout=0.5)),
    "CTC": tokenizer_with(decoder=decoders.CTC()),
    r"'\1'": splitting(r"(a)\1"),
    "'(?x'": tokenizer_with(normalizer=normalizers.Replace(Regex("(?x) a"), "")),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_tokenizer_is_refused_with_a_remedy(cause, folder, tmp_path):
    good = (folder / "tokenizer.json").rename(tmp_path / "good.json")
    FAULTS[cause].save(str(folder / "tokenizer.json"))
    onnx.save(Graph([node("Neg", ["x"], ["y"])], {"x": normal(2)}).model(), tmp_path / "net.onnx")
    given = refusal(tmp_path / "net.onnx", "--tokenizer", folder / "tokenizer.json")
    for message in (refusal(folder), given):
        assert cause in message
        assert "--no-tokenizer" in message
    assert b"tokenizer.json" not in convert(folder, "--no-tokenizer").read_bytes()
    assert good.read_bytes() in convert(folder, "--tokenizer", good).read_bytes()


@pytest.mark.parametrize(
    "pattern",
    [
        r"(?i:'s|'t)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s+(?!\S)|\s+",
        r"[!\"#&'()*+,\-./\[\\\]^_`{|}~][A-Za-z]+|[一-龥]+|[\p{Lu}\p{Lt}]*+a{1,2}?",
    ],
)
def test_the_patterns_of_common_models_pass(pattern, folder):
    splitting(pattern).save(str(folder / "tokenizer.json"))
    assert (folder / "tokenizer.json").read_bytes() in convert(folder).read_bytes()


def test_a_template_is_refused_with_a_remedy(folder):
    def generate(model, *flags):
        return programs.attempt("rt", "generate", model, "--prompt", "a", "--max-tokens", 1, *flags)

    (folder / "chat_template.jinja").write_text(CHATML)
    assert generate(convert(folder), "--chat").returncode == 0

    (folder / "chat_template.jinja").write_text("{{ messages[0].content | wordwrap }}")
    assert "--no-chat-template" in refusal(folder)
    model = convert(folder, "--no-chat-template")
    assert generate(model).returncode == 0
    assert "no chat template" in generate(model, "--chat").stderr
