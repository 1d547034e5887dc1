"""rt::ChatFormat beside transformers, which runs the templates."""

import json
from pathlib import Path

import pytest
import seeds
from huggingface_hub import hf_hub_download
from tiny_decoder import CHATML
from tokenizers import Tokenizer
from tokenizers.models import BPE
from transformers import PreTrainedTokenizerFast

from benchmarks import programs

BOS = "<|begin_of_text|>"
LLAMA3 = r"""
{%- for m in messages %}
  {{- '<|start_header_id|>' + m.role + '<|end_header_id|>\n\n' + m.content | trim + '<|eot_id|>' }}
{%- endfor %}{{ '<|start_header_id|>assistant<|end_header_id|>\n\n' }}"""
# These have the features of the published templates that they are named after.
QWEN2_5 = r"""
{%- if tools %}{{ "<|im_start|>system\nCall one of {these}.<|im_end|>\n" }}
{%- elif messages[0].role != 'system' %}{{ '<|im_start|>system\nYou\'re terse.<|im_end|>\n' }}
{%- endif %}"""
QWEN3 = CHATML.replace("m.content", r"m.content.split('</think>')[-1].lstrip('\n')")
LLAMA3_1 = r"""{{ bos_token }}{# The system's turn is always there. #}
{%- if not date_string is defined %}{% set date_string = "26 Jul 2024" %}{% endif %}
{%- if not messages %}{{ raise_exception("There is no message.") }}{% endif %}
{{- "<|start_header_id|>system<|end_header_id|>\n\n" }}
{%- if tools %}{{ "Environment: ipython\n" }}{% endif %}
{{- "Cutting Knowledge Date: December 2023\n" + "Today Date: " + date_string + "\n\n" }}
{%- if messages[0].role == 'system' %}
  {{- messages[0].content | trim }}{% set messages = messages[1:] %}
{%- endif %}{{ "<|eot_id|>" }}"""
CALLS = r"""{% for call in m.tool_calls %}{{ '{"use": "' + call.name + '"}' }}{% endfor %}"""
NO_THINKING = r"""
{%- if enable_thinking is defined and enable_thinking is false %}<think></think>{% endif %}"""
PLAIN_TEXT = """{% for m in messages %}
<|im_start|>{{ m['role'] }}
{{ m['content'] }}<|im_end|>
  {% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""
PRESET = r"""{% if messages[0].role != 'system' %}{% set preset = '请简短回答。' %}
{{- '<|im_start|>system\n' + preset + '<|im_end|>\n' }}{% endif %}"""
TEMPLATES = {
    "chatml": CHATML,
    "qwen2.5": QWEN2_5 + CHATML,
    "tool_calls": CHATML.replace("m.content + ", "m.content }}" + CALLS + "{{ "),
    "qwen3": QWEN3 + NO_THINKING,
    "unused_macro": "{% macro show(tool) %}Call {{ tool | upper }}.{% endmacro %}" + CHATML,
    "plain_text": PLAIN_TEXT,
    "two_literals": CHATML + r"{{ '<think>\n' }}",
    "literal_start": "{{ '" + BOS + "' }}" + LLAMA3,
    "thinking": CHATML.replace(r"assistant\n", r"assistant\n<think>\n"),
    "crlf": "<|im_start|>system\r\nBe brief.<|im_end|>\r\n".join(
        ["{% if messages[0].role != 'system' %}", "{% endif %}" + CHATML]
    ),
    "llama3": "{{ bos_token }}" + LLAMA3,
    "llama3.1": LLAMA3_1 + LLAMA3,
}
TURNS = [
    ("system", " Be brief. "),
    ("user", "\u3000Où est 東京?\n"),
    ("assistant", "<think>\nEasy.\n</think>\n\nIn Japan. "),
    ("user", ""),
]


def smollm2_template():
    file = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer_config.json")
    return json.loads(Path(file).read_bytes())["chat_template"]


@pytest.mark.parametrize("name", [*TEMPLATES, "smollm2"])
def test_templates(name):
    template = TEMPLATES.get(name) or smollm2_template()
    seeds.keep("tokenizer", b"\xff" + template.encode())
    reference = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(BPE()), bos_token=BOS)
    for turns in (TURNS, TURNS[:2], TURNS[1:], TURNS[1:2]):
        expected = reference.apply_chat_template(
            [{"role": role, "content": content} for role, content in turns],
            chat_template=template,
            add_generation_prompt=True,
            tokenize=False,
        )
        arguments = [part for turn in turns for part in turn]
        assert programs.call("format_chat", template, BOS, *arguments) == expected


@pytest.mark.parametrize(
    ("template", "role", "reason"),
    [
        ("{{ '[INST] ' + messages[0].content + ' [/INST]' }}", "user", "neither ChatML nor"),
        (CHATML.replace(r"+ '\n' +", "+ '<|im_sep|>' +"), "user", "neither ChatML nor"),
        ("{{ 'an open \\", "user", "neither ChatML nor"),
        ("{{ 'Reasoning mode: on' }}" + CHATML, "user", "words of its own"),
        (PRESET + CHATML, "user", "words of its own"),
        ("{{ '<s>' }}" + CHATML, "user", "words of its own"),
        (CHATML.replace("{%- endfor", "{% endfor"), "user", "words of its own"),
        (CHATML.replace(r"<|im_end|>\n", "<|im_end|>"), "user", "closes its turns"),
        (CHATML.replace("m.content", "m.content | upper"), "user", "calls 'upper'"),
        (CHATML.replace("m.content", "m.content.strip()"), "user", "calls 'strip'"),
        (CHATML.replace("m.content", "m.content + eos_token"), "user", "eos_token"),
        (PLAIN_TEXT + "{% if not quick %}<think>{% endif %}", "user", "how to open the answer"),
        (QWEN3.replace(r".lstrip('\n')", " | trim"), "user", "calls 'split|trim'"),
        (CHATML, "tool", "the role 'tool'"),
    ],
)
def test_refusals(template, role, reason):
    result = programs.attempt("format_chat", template, BOS, role, "Hello")
    assert result.returncode == 1
    assert reason in result.stderr
