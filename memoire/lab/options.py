"""Read the options of `compare` and `advise`. Out come conversations, a model and its prices."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from memoire.errors import (
    BadArgumentError,
    MemoireError,
    UnreadWarning,
    require_text,
    require_type,
)
from memoire.formats.conversation import Conversation, Conversations, FileError, Probe
from memoire.formats.reading import read_conversations
from memoire.formats.tools import read_tools
from memoire.lab import display
from memoire.lab.bill import Tariff
from memoire.lab.goal import Goal
from memoire.lab.kept_calls import cache_for, note_state
from memoire.lab.probes import Case, logged_model
from memoire.lab.replay import Setup
from memoire.lab.replayer import Progress, Replayer
from memoire.lab.report import Report
from memoire.lab.search import search
from memoire.lab.workers import Cores
from memoire.memory import require_protocol
from memoire.messages import Message
from memoire.models.base import Model, is_simulated
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.models.openai import OpenAIModel
from memoire.models.prices import Price, server_of, window_of
from memoire.reader import Reader
from memoire.shapes.schemas import as_schemas
from memoire.strategies import BASELINE
from memoire.strategies.base import Strategy
from memoire.text.decoding import decoded
from memoire.text.tokens import DEFAULT_MODEL, priced_as
from memoire.words import say

Source = str | os.PathLike[str] | Conversation | Iterable[Conversation]


_SETTINGS_TRIED = 10


class Inputs:
    """The conversations, and a replayer for them."""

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
        tools: str | os.PathLike[str] | Sequence[Any] | None = None,
        summarizer: Model | str | None = None,
        executor: Executor | None = None,
        progress: Progress = lambda _: None,
        forecast: Callable[[str], None] | None = None,
        keep_calls: bool | str | os.PathLike[str] = True,
        unfinished: Callable[[tuple[Report, str]], None] | None = None,
        searches: bool = False,
    ) -> None:
        chosen, prompt, schemas = _model(model, base_url, price_as), _system(system), _tools(tools)
        if executor is not None and not hasattr(executor, "submit"):
            require_type("executor", executor, Executor)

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
        self._cores = Cores()
        if searches and model is None and executor is None and len(found) > 1:
            # One round of a search is seldom worth starting processes for, but all of them are.
            self._cores.expect(_SETTINGS_TRIED * sum(len(each.messages) // 2 for each in found))
        self.cases = []
        for each in found:
            self.cases.append(Case.of(each))
            progress(0)  # finding the probes of a day's logs takes a while
        if len(found) == 1:
            self.title = found[0].title

        if logged := logged_model(self.cases) if model is None and not price_as else None:
            chosen = Reader(priced_as=logged)
        writer = _summarizer(summarizer, chosen)
        billed = price_as or priced_as(chosen)
        server = server_of(chosen) if billed == chosen.name else None
        tariff = Tariff.of(billed, cache=not no_cache, base_url=server).summarized_by(writer)
        self.tariff = replace(tariff, follows_log=bool(logged))
        ledger = chosen.ledger if isinstance(chosen, Client) else Ledger()
        setup = Setup(
            _client(chosen, self.tariff.price, keep_calls, ledger),
            writer and _client(writer, self.tariff.summary_price, keep_calls, ledger),
            prompt,
            schemas,
        )
        self._models = [Client.of(each).model for each in (chosen, writer) if each]
        self.replayer = Replayer(setup, executor or self._cores)
        self._progress, self._forecast, self._unfinished = progress, forecast, unfinished

    def close(self) -> None:
        """End the processes that the work has started."""
        self._cores.close()
        for model in self._models:
            note_state(model)

    def search(self, goal: Goal, own: Sequence[Strategy]) -> list[Strategy]:
        """Replay the settings worth trying. The reader picks them, so a bill can be forecast."""
        setup, cases, tariff = self.replayer.setup, self.cases, self.tariff
        if setup.is_free:
            run = partial(self.run, ask=False)
            return search(self.replayer, cases, tariff, goal, own, run=run, progress=self._progress)
        free = Setup(Reader(priced_as=priced_as(setup.model)), None, setup.system, setup.tools)
        found = search(Replayer(free), cases, tariff, goal, own)
        self.run(found, ask=False)
        return found

    def run(
        self, strategies: Sequence[Strategy], progress: Progress | None = None, *, ask: bool
    ) -> None:
        replayer = self.replayer
        if self._forecast and not replayer.setup.is_free:
            self._forecast(display.forecast(replayer.forecast(self.cases, strategies, ask), "en"))
        try:
            replayer.run(self.cases, strategies, ask=ask, progress=progress or self._progress)
        except (MemoireError, KeyboardInterrupt) as error:
            # If a strategy failed and nothing was paid for, its error is all there is to say.
            if isinstance(error, KeyboardInterrupt) or not replayer.setup.is_free:
                self._report_unfinished(strategies)
            raise

    def report(self, strategies: Sequence[Strategy], cases: Sequence[Case] = ()) -> Report:
        cases = cases or self.cases
        self.replayer.run(cases, [BASELINE])
        report = self.replayer.report(self.title, cases, strategies, self.tariff)
        return replace(report, problems=self.problems)

    def _report_unfinished(self, strategies: Sequence[Strategy]) -> None:
        """The conversations that are done or, if none is, the settings done on the first."""
        can_show = self.replayer.can_show
        cases = [case for case in self.cases if can_show([case], strategies)] or self.cases[:1]
        done = [strategy for strategy in strategies if can_show(cases, [strategy])]
        if self._unfinished and (done or self.replayer.setup.ledger):
            totals = {"all_cases": len(self.cases), "all_strategies": len(strategies)}
            note = say(
                "unfinished", cases=len(cases) if done else 0, strategies=len(done), **totals
            )
            self._unfinished((self.report(done, cases), note))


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


def _client(
    model: Model, price: Price | None, keep_calls: bool | str | os.PathLike[str], ledger: Ledger
) -> Model:
    """A paid model's calls are retried, cached and written in the ledger."""
    if not isinstance(keep_calls, str | os.PathLike):
        require_type("keep_calls", keep_calls, bool)
    if is_simulated(model):
        return model
    client = Client.of(model)
    cache = client.cache or cache_for(client.model, keep_calls)
    return replace(client, retries=True, cache=cache, price=client.price or price, ledger=ledger)


def _system(system: str | os.PathLike[str]) -> str:
    if not isinstance(system, os.PathLike):
        require_text("system", system)
        return system
    return decoded(*_read(system)).strip()


def _tools(tools: str | os.PathLike[str] | Sequence[Any] | None) -> Sequence[Any] | None:
    if isinstance(tools, str | os.PathLike):
        return read_tools(*_read(tools))
    return None if tools is None else as_schemas(tools) or ()


def _read(path: str | os.PathLike[str]) -> tuple[bytes, str]:
    file = os.fspath(path)
    try:
        return Path(file).read_bytes(), file
    except OSError as error:
        raise FileError("file_unreadable", file=file, cause=error.strerror) from None
