"""Count tokens as OpenAI bills a chat, and say when a count is only an estimate."""

import os
import re
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import tiktoken
from platformdirs import user_cache_path

from memoire.errors import BadArgumentError, Note, require_text
from memoire.messages import Message, call_parts, well_formed
from memoire.shapes.reading import read_list
from memoire.shapes.schemas import Schemas, as_schemas
from memoire.shapes.sizes import estimated_tokens
from memoire.text.estimate import estimate

DEFAULT_MODEL = "gpt-5.6-luna"
"""For the presets, the host, the reader's prices and all code shown. The docs repeat it."""
PER_MESSAGE = 3
PER_REPLY = 3
# Measured on billed requests: see benchmarks/tokens.py.
_PER_CALL = 5
_PER_PARALLEL_CALL = 8
_GPT_5_PER_CALL = 11
_GPT_5_TOOLS_PREAMBLE = 80
_FROM_GPT_5 = re.compile(r"gpt-[5-9]")
_FALLBACK_ENCODING = "o200k_base"
_SLICE = 1024
_ONE_RUN = re.compile(r"[^\W\d_]+|[\W_]+")
_SENTENCE_END = re.compile(r"[.!?…](?=\s)|\n")
WAIT_SECONDS = 4.0
RETRY_SECONDS = 300.0

_loaded: dict[str, tiktoken.Encoding] = {}
_attempts: dict[str, tuple[threading.Thread, float]] = {}
_lock = threading.Lock()


@dataclass(frozen=True)
class Tokenizer:
    name: str
    count: Callable[[str], int]
    doubt: Note | None = None
    """Why the counts are estimates; `None` when they are exact."""
    per_call: int = _PER_CALL
    tools_preamble: int = 0

    @cached_property
    def key(self) -> str:
        """The same for two tokenizers that count every message alike."""
        return f"{self.name}:{self.per_call}"

    def message(self, message: Message) -> int:
        """A message's tokens, counted once and then kept on the message itself."""
        counts: dict[str, int] = vars(message).setdefault("_tokens", {})
        if self.key not in counts:
            reasoning = self.count(message.reasoning_content) if message.reasoning_content else 0
            if message.reasoning_details:
                reasoning += estimated_tokens(message.reasoning_details)
            framed = self.framed(message.role, message.content, message.tool_calls)
            counts[self.key] = framed + reasoning + message.extra_tokens
        return counts[self.key]

    def framed(
        self, role: str, content: str | None, calls: Sequence[Mapping[str, Any]] | None = None
    ) -> int:
        total = PER_MESSAGE + self.count(role) + self.count(content or "")
        for name, arguments in map(call_parts, calls or ()):
            # The name heads the result too. It is counted here, since they are sent together.
            total += self.per_call + 2 * self.count(name) + self.count(arguments)
        return total + (_PER_PARALLEL_CALL * len(calls) if calls and len(calls) > 1 else 0)

    def schemas(self, tools: Schemas | None, has_system: bool = False) -> int:
        """What the tools' schemas add to a request. They join its system message, or open one."""
        if not tools:
            return 0
        opening = 0 if has_system else self.framed("system", "")
        return opening + self.tools_preamble + _count_once(self, tools.text)

    def chat(self, items: Iterable[Any], tools: Schemas | None = None) -> int:
        """The tokens of a request, whose messages may have any API's shape."""
        messages = [piece.message for piece in read_list(items)[1]]
        has_system = any(first.role == "system" for first in messages[:1])
        return PER_REPLY + self.schemas(tools, has_system) + sum(map(self.message, messages))

    def fitting(self, text: str, tokens: int) -> int:
        """How many of the text's first characters fit in `tokens`."""
        low, high = 0, min(len(text), max(tokens, 0) * 32)
        if self.count(text[:high]) <= tokens:
            return high
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.count(text[:middle]) <= tokens else (low, middle)
        return low

    def cut(self, text: str, tokens: int) -> str:
        """The text within `tokens`, ending on a sentence, or else on a word, where it can."""
        size = self.fitting(text, tokens)
        if size == len(text):
            return text
        ends = [end.end() for end in _SENTENCE_END.finditer(text, 0, size + 1) if end.end() <= size]
        for stop in (ends[-1] if ends else 0, text.rfind(" ", 0, size + 1)):
            if stop > size * 0.6 and self.count(shorter := text[:stop].rstrip()) <= tokens:
                return shorter
        return text[:size]


def count_tokens(
    text_or_messages: str | Iterable[Any],
    model: str = DEFAULT_MODEL,
    tools: Any = None,
) -> int:
    """The tokens of a text, or of a chat: 3 a message, its role and content, and 3 to reply.

    It counts a list as `fit` does. With tools, images or reasoning, it is an estimate.
    """
    require_text("model", model)
    tokenizer = tokenizer_for(model)
    schemas = as_schemas(tools)
    if isinstance(text_or_messages, str):
        return tokenizer.schemas(schemas) + tokenizer.count(text_or_messages)
    if isinstance(text_or_messages, Mapping) or not isinstance(text_or_messages, Iterable):
        raise BadArgumentError("bad_countable")
    return tokenizer.chat(text_or_messages, schemas)


def priced_as(model: Any) -> str:
    """The name whose tokenizer and prices apply to a `Model`."""
    return str(getattr(model, "priced_as", None) or model.name)


def tokenizer_of(model: Any) -> Tokenizer:
    return tokenizer_for(priced_as(model))


def tokenizer_for(model: str) -> Tokenizer:
    return _tokenizer(model, vocabulary(_encoding_name(model) or _FALLBACK_ENCODING))


@lru_cache(maxsize=64)
def _tokenizer(model: str, encoding: tiktoken.Encoding | None) -> Tokenizer:
    if encoding is None:
        found = Tokenizer("estimate", estimate, Note("no_vocabulary"))
    else:
        doubt = None if _encoding_name(model) else Note("foreign_tokenizer", model=model)
        found = Tokenizer(encoding.name, partial(_count, encoding), doubt)
    if _FROM_GPT_5.search(model):
        return replace(found, per_call=_GPT_5_PER_CALL, tools_preamble=_GPT_5_TOOLS_PREAMBLE)
    return found


@lru_cache(maxsize=64)
def _encoding_name(model: str) -> str | None:
    try:
        name = tiktoken.encoding_name_for_model(model.removeprefix("openai/"))
    except KeyError:
        return None
    # Harmony only adds special tokens, and loading it would hold a second copy of the vocabulary.
    return _FALLBACK_ENCODING if name == "o200k_harmony" else name


@lru_cache(maxsize=64)
def _count_once(tokenizer: Tokenizer, text: str) -> int:
    return tokenizer.count(text)


def _count(encoding: tiktoken.Encoding, text: str) -> int:
    text = well_formed(text)
    if len(text) < 2 * _SLICE:
        return len(encoding.encode_ordinary(text))
    # An unbroken run of letters or spaces slows tiktoken, and a million spaces crash it. Such a run
    # is counted in slices, which may differ from the whole by one token a slice.
    pieces: Counter[str] = Counter()
    start = 0
    for at in range(0, len(text) - _SLICE + 1, _SLICE):
        if _ONE_RUN.fullmatch(text, at, at + _SLICE):
            pieces.update((text[start:at], text[at : at + _SLICE]))
            start = at + _SLICE
    pieces[text[start:]] += 1
    return sum(len(encoding.encode_ordinary(piece)) * times for piece, times in pieces.items())


def vocabulary(name: str) -> tiktoken.Encoding | None:
    """A tiktoken vocabulary, or `None` while it can't be had.

    tiktoken's download has no time-out, so it runs in a thread that is waited for once. If it
    ends later, or a later try succeeds, counts become exact from then on.
    """
    if name in _loaded:
        return _loaded[name]
    with _lock:
        if name not in _attempts:
            stalled = any(thread.is_alive() for thread, _ in _attempts.values())
            _start(name).join(0 if stalled else WAIT_SECONDS)
        else:
            thread, started = _attempts[name]
            if not thread.is_alive() and time.monotonic() - started > RETRY_SECONDS:
                _start(name)
    return _loaded.get(name)


def _start(name: str) -> threading.Thread:
    thread = threading.Thread(target=_fetch, args=(name,), daemon=True)
    _attempts[name] = thread, time.monotonic()
    thread.start()
    return thread


def _fetch(name: str) -> None:
    try:
        with _lasting_cache():
            _loaded[name] = tiktoken.get_encoding(name)
    except (OSError, ValueError):  # no network, or a proxy's page in place of the file
        return


@contextmanager
def _lasting_cache() -> Iterator[None]:
    """Point tiktoken at the user's cache folder: its default, the temporary one, gets wiped."""
    chosen = "TIKTOKEN_CACHE_DIR" in os.environ or "DATA_GYM_CACHE_DIR" in os.environ
    folder = None if chosen else _usable_folder()
    if folder:
        os.environ["TIKTOKEN_CACHE_DIR"] = folder
    try:
        yield
    finally:
        if folder:
            os.environ.pop("TIKTOKEN_CACHE_DIR", None)


def _usable_folder() -> str | None:
    folder = user_cache_path("memoire", appauthor=False) / "tiktoken"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # a read-only disk, which tiktoken forgives only for its own default
        return None
    return str(folder)
