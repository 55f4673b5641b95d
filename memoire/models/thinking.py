"""In goes a model's text, whole or in pieces. Out comes its answer, without its reasoning."""

import re
from collections.abc import Iterable, Iterator

_NAMES = ("think", "thinking", "thought", "reasoning", "seed:think")
_FINAL = "<|channel|>final<|message|>"
_BLOCKS = {
    **{f"<{name}>": f"</{name}>" for name in _NAMES},
    "[THINK]": "[/THINK]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis": _FINAL,  # gpt-oss
    "<|channel|>commentary": _FINAL,
}
_WRAPPING = (
    *(_FINAL, "<|start|>assistant", "<|return|>", "<|end|>"),
    *("<|begin_of_solution|>", "<|end_of_solution|>", "<|START_RESPONSE|>", "<|END_RESPONSE|>"),
)
"""Marks around the answer itself, which some servers leave in the text."""
_MARKS = (*_BLOCKS, *_WRAPPING)
_MARK = re.compile("|".join(map(re.escape, _MARKS)))
_STARTS = frozenset(mark[:length] for mark in _MARKS for length in range(1, len(mark)))
_LONGEST = max(map(len, _MARKS))
_CLOSING = re.compile("|".join(map(re.escape, _BLOCKS.values())))
# gpt-oss, from a server that drops special tokens but not the words between them.
_BARE_CHANNELS = re.compile(r"\s*analysis.*?assistantfinal", re.DOTALL)


def answer_in(text: str) -> str:
    """The answer in a whole text. Many chat templates write the opening tag into the prompt."""
    text = "".join(without_thinking([text]))
    end = _BARE_CHANNELS.match(text) or next(
        (tag for tag in _CLOSING.finditer(text) if not _is_mentioned(text, tag)), None
    )
    return text[end.end() :].lstrip() if end else text


def without_thinking(pieces: Iterable[str]) -> Iterator[str]:
    """The text outside blocks of reasoning, wherever the pieces cut the tags.

    A tag in backticks, or opened in mid-reply and never closed, is a reply about tags: it stays.
    So does a closing tag that nothing opened, for `answer_in`. A blank text yields nothing.
    """
    held = ""  # what can't be shown yet: a block, the start of a tag, or leading blanks
    closing = ""  # the tag that will end the block we are in
    shown = ""
    thought = False
    for piece in pieces:
        searched = len(held)
        held += piece
        while True:
            if closing:
                end = held.find(closing, max(searched - len(closing), 0))
                if end < 0:
                    break
                held, closing, thought = held[end + len(closing) :], "", True
            if thought and not shown:
                held = held.lstrip()
            marks = (m for m in _MARK.finditer(held) if not _in_code(shown + held[: m.start()]))
            mark = next(marks, None)
            stop = mark.start() if mark else _start_of_partial_mark(held)
            if stop and (shown or held[:stop].strip()):
                yield held[:stop]
                shown, held = shown + held[:stop], held[stop:]
            if mark is None:
                break
            closing, searched = _BLOCKS.get(mark[0], ""), 0
            if not closing:
                held, thought = held.partition(mark[0])[2], True
                if mark[0] == _FINAL and shown:  # what came before it was reasoning
                    yield _FINAL
    if held and (shown or (held.strip() and not closing)):
        yield held


def _in_code(before: str) -> bool:
    return before.endswith("`") or before.count("```") % 2 == 1


def _is_mentioned(text: str, tag: re.Match[str]) -> bool:
    """In code, or as a word in the middle of a sentence."""
    before, after = text[: tag.start()], text[tag.end() :].lstrip(" ")[:1]
    goes_on = after.islower() or after in ".,;:)'\"»"
    return _in_code(before) or (before.endswith((" ", '"', "'", "(")) and goes_on)


def _start_of_partial_mark(text: str) -> int:
    starts = range(max(len(text) - _LONGEST, 0), len(text))
    return next((start for start in starts if text[start:] in _STARTS), len(text))
