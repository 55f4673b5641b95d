"""Read the options of `compare` and `advise`. Out come conversations, a model and its prices."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

from memoire.errors import (
    BadArgumentError,
    MemoireError,
    Note,
    UnreadWarning,
    require_text,
    require_type,
)
from memoire.formats.conversation import Conversation, Conversations, FileError, Probe
from memoire.formats.reading import read_conversations
from memoire.formats.tools import read_tools
from memoire.lab import wording
from memoire.lab.advice import Advice
from memoire.lab.bill import Tariff
from memoire.lab.figures import Figures
from memoire.lab.findings import Findings
from memoire.lab.forecast import expected_calls
from memoire.lab.goal import Goal
from memoire.lab.kept import Keeping, KeptCalls
from memoire.lab.study import Case, Progress, Study, Tools
from memoire.lab.sweep import search
from memoire.lab.workers import Cores
from memoire.memory import require_protocol
from memoire.messages import Message
from memoire.models.base import Model, is_simulated, priced_as
from memoire.models.openai import OpenAIModel
from memoire.models.prices import server_of, window_of
from memoire.reader import Reader
from memoire.strategies.base import Strategy
from memoire.text.decoding import decoded
from memoire.text.schemas import as_schemas
from memoire.text.tokens import DEFAULT_MODEL
from memoire.words import say

Source = str | os.PathLike[str] | Conversation | Iterable[Conversation]
Unfinished = tuple["Inputs", Sequence[Strategy], BaseException]
"""A run that ended early: what it was to do, and why it ended."""

# What this process has paid for, from one call of `compare` or `advise` to the next.
_OF_SERVERS = KeptCalls()
_OF_OBJECTS: dict[int, tuple[Model, KeptCalls]] = {}
_OBJECTS_HELD = 8
_ALIKE = 5


class Inputs:
    def __init__(
        self,
        source: Source,
        *,
        conversation: int | None = None,
        columns: Mapping[str, str] | None = None,
        roles: Mapping[str, str] | None = None,
        system: str | os.PathLike[str] = "",
        price_as: str | None = None,
        no_cache: bool = False,
        model: Model | str | None = None,
        base_url: str | None = None,
        tools: str | os.PathLike[str] | Tools | None = None,
        summarizer: Model | str | None = None,
        executor: Executor | None = None,
        progress: Progress = lambda _: None,
        forecast: Callable[[str], None] | None = None,
        keep_calls: bool | str | os.PathLike[str] = True,
        unfinished: Callable[[Unfinished], None] | None = None,
    ) -> None:
        chosen = _model(model, base_url, price_as)
        if executor is not None and not hasattr(executor, "submit"):
            require_type("executor", executor, Executor)
        writer = _summarizer(summarizer, chosen)
        self._cores = Cores()
        self.study = Study(
            Keeping(chosen, _kept(chosen, keep_calls)),
            _system(system),
            tools=_tools(tools),
            summarizer=writer and Keeping(writer, _kept(writer, keep_calls)),
            executor=executor or self._cores,
        )
        self._unfinished = unfinished
        billed = price_as or priced_as(chosen)
        server = server_of(chosen) if billed == chosen.name else None
        self.tariff = Tariff.of(billed, cache=not no_cache, base_url=server).summarized_by(writer)
        self._progress, self._forecast = progress, forecast

        if isinstance(source, str | os.PathLike):
            # What can't be read is listed in the results.
            with warnings.catch_warnings(action="ignore", category=UnreadWarning):
                found = read_conversations(source, columns=columns, roles=roles)
            origin, self.title = os.fspath(source), Path(source).resolve().name
        else:
            found = _checked(source)
            origin, self.title = "conversations", say("n_conversations", count=len(found))
        self.problems = found.problems
        if conversation is not None:
            require_type("conversation", conversation, int)
            if not 1 <= conversation <= len(found):
                where = {"file": origin, "count": len(found)}
                raise BadArgumentError("no_such_conversation", number=conversation, **where)
            found = Conversations([found[conversation - 1]])
        self.cases = [Case.of(each) for each in found]
        if len(found) == 1:
            self.title = found[0].title

    def close(self) -> None:
        """End the processes that the work has started."""
        self._cores.close()

    def search(self, goal: Goal, own: Sequence[Strategy]) -> list[Strategy]:
        """Replay the settings worth trying. The reader picks them, so a bill can be forecast."""
        study, cases, tariff = self.study, self.cases, self.tariff
        if study.is_free:
            run = partial(self.run, ask=False)
            return search(study, cases, tariff, goal, own, run=run, progress=self._progress)
        free = Study(Reader(priced_as=priced_as(study.model)), study.system, tools=study.tools)
        swept = search(free, cases, tariff, goal, own)
        self.run(swept, ask=False)
        return swept

    def run(
        self, strategies: Sequence[Strategy], progress: Progress | None = None, *, ask: bool
    ) -> None:
        if self._forecast and not self.study.is_free:
            calls = expected_calls(self.study, self.cases, strategies, ask=ask)
            self._forecast(wording.forecast(calls, self.tariff, "en"))
        try:
            self.study.run(self.cases, strategies, ask=ask, progress=progress or self._progress)
        except (MemoireError, KeyboardInterrupt) as error:
            if self._unfinished:
                self._unfinished((self, strategies, error))
            raise

    def findings(self, rows: Sequence[Figures], advice: Advice | None = None) -> Findings:
        """A long run of files that fail alike is told by its first few."""
        told: list[str] = []
        for alike in self._problems_by_kind():
            more = len(alike[_ALIKE:])
            told += [*alike[:_ALIKE], Note("more_like_it", count=more)] if more else alike
        told += self._notes()
        unread = len(self.problems)
        return Findings(self.title, self.study, self.cases, self.tariff, rows, advice, told, unread)

    def _problems_by_kind(self) -> list[list[Note]]:
        """What could not be read."""
        codes = dict.fromkeys(problem.code for problem in self.problems)
        return [[problem for problem in self.problems if problem.code == code] for code in codes]

    def _notes(self) -> Sequence[str]:
        """What the conversations held that is not replayed, such as images."""
        noted = [notes for case in self.cases if (notes := case.left_out)]
        if noted and len(self.cases) > 1:
            return [Note("left_out_in", count=len(noted))]
        return noted[0] if noted else []

    def left_out(self) -> list[str]:
        return [
            *(problem for alike in self._problems_by_kind() for problem in alike),
            *self._notes(),
        ]


def _checked(given: Conversation | Iterable[Conversation]) -> Conversations:
    listed = given if isinstance(given, Iterable) else [given]
    found = Conversations(listed, getattr(given, "problems", ()))
    if not found:
        raise BadArgumentError("no_conversation_given")
    for number, conversation in enumerate(found, start=1):
        require_type("Each conversation", conversation, Conversation)
        count = len(conversation.messages)
        for message in conversation.messages:
            require_type("Each message", message, Message)
        for probe in conversation.probes:
            require_type("Each probe", probe, Probe)
            for value in probe.evidence:
                if not (isinstance(value, int) and 0 <= value < count):
                    where = {"number": number, "count": count}
                    raise BadArgumentError("evidence_outside", value=repr(value), **where)
    return found


def _model(model: Model | str | None, base_url: str | None, price_as: str | None) -> Model:
    if isinstance(model, str):
        return _with_listed_window(OpenAIModel(model, base_url=base_url))
    if base_url:
        raise BadArgumentError("url_without_model")
    if model is None:
        return Reader(priced_as=price_as or DEFAULT_MODEL)
    require_protocol("model", model)
    return model


def _summarizer(summarizer: Model | str | None, model: Model) -> Model | None:
    """A name is a model of the same server. With no server, it only sets the summaries' price."""
    if not isinstance(summarizer, str):
        if summarizer is not None:
            require_protocol("model", summarizer)
        return summarizer
    if not isinstance(model, OpenAIModel):
        return Reader(priced_as=summarizer)
    return _with_listed_window(model.named(summarizer))


def _with_listed_window(model: OpenAIModel) -> OpenAIModel:
    model.context_window = window_of(model.name, model.base_url)
    return model


def _kept(model: Model, where: bool | str | os.PathLike[str]) -> KeptCalls:
    if isinstance(where, str | os.PathLike):
        return KeptCalls(Path(where))
    require_type("keep_calls", where, bool)
    if not where or is_simulated(model):
        return KeptCalls()
    if type(model) is OpenAIModel:
        return _OF_SERVERS
    # Only the object itself tells a user's model from another. Holding it keeps its id unique.
    held = _OF_OBJECTS[id(model)] = _OF_OBJECTS.pop(id(model), (model, KeptCalls()))
    for oldest in list(_OF_OBJECTS)[:-_OBJECTS_HELD]:
        del _OF_OBJECTS[oldest]
    return held[1]


def _system(system: str | os.PathLike[str]) -> str:
    if not isinstance(system, os.PathLike):
        require_text("system", system)
        return system
    return decoded(*_read(system)).strip()


def _tools(tools: str | os.PathLike[str] | Tools | None) -> Tools | None:
    if isinstance(tools, str | os.PathLike):
        return read_tools(*_read(tools))
    return None if tools is None else as_schemas(tools) or ()


def _read(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    file = os.fspath(path)
    try:
        return Path(file).read_bytes(), file
    except OSError as error:
        raise FileError("file_unreadable", file=file, cause=error.strerror) from None
