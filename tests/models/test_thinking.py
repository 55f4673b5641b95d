import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoire.models.thinking import answer_in, without_thinking

HARMONY = "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>"
OPENED = [
    ("\n<think>a < b</think>\n\nOui", "Oui"),
    ("<think></think>Un <thinking>x</thinking>deux", "Un deux"),
    ("<think>never closed", ""),
    ("[THINK]Hm[/THINK]Oui [1]", "Oui [1]"),
    ("◁think▷Hm◁/think▷Oui", "Oui"),
    (HARMONY + "Oui<|return|>", "Oui"),
    ("<|channel|>final<|message|>Oui", "Oui"),
    ("<|channel>thought\nHm<channel|>Oui", "Oui"),
    ("  indented, 1 < 2 <thi", "  indented, 1 < 2 <thi"),
    ("Use `<think>` and `</think>`.", "Use `<think>` and `</think>`."),
    ("```\n<think>a</think>\n```\nSo.", "```\n<think>a</think>\n```\nSo."),
    ("The <think> tag opens it.", "The <think> tag opens it."),
    ("The </think> tag closes it.", "The </think> tag closes it."),
    ("It ends at </think>.", "It ends at </think>."),
]
UNOPENED = [
    ("Okay, so.\n</think>\n\nOui", "Oui"),
    ("Okay</think>oui", "oui"),
    ("Okay. </think> Oui", "Oui"),
    ("Okay, so.\n</think>", ""),
    ("Hm[/THINK]Oui", "Oui"),
    ("Hm<|end|><|start|>assistant<|channel|>final<|message|>Oui", "Oui"),
    ("analysisThe user asks.assistantfinalOui", "Oui"),
]


def streamed(text, cuts):
    bounds = [0, *sorted(cuts), None]
    return "".join(without_thinking(text[bounds[n] : bounds[n + 1]] for n in range(len(cuts) + 1)))


@given(st.sampled_from(OPENED), st.sets(st.integers(0, 100)))
def test_a_block_never_shows_wherever_the_chunks_fall(case, cuts):
    assert streamed(case[0], cuts) == case[1]


@pytest.mark.parametrize(("text", "answer"), OPENED + UNOPENED)
def test_only_the_answer_is_left(text, answer):
    assert answer_in(text) == answer_in(streamed(text, range(len(text)))) == answer
