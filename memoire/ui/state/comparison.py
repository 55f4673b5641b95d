"""What a visitor is comparing: the conversations, the columns, the prices and the results."""

import threading
from dataclasses import dataclass, field, replace
from itertools import accumulate

from memoire.errors import Note
from memoire.formats.conversation import Conversation, Probe
from memoire.lab.bill import Tariff
from memoire.lab.examples import LONG, example
from memoire.lab.goal import DEFAULT_KEEP, Goal
from memoire.lab.job import Job
from memoire.lab.probes import Case, logged_model
from memoire.lab.replay import Setup
from memoire.lab.replayer import Replayer
from memoire.lab.round import Round
from memoire.memory import Memory
from memoire.models.base import Model, is_simulated
from memoire.models.call_cache import CallCache, source_of
from memoire.models.calls import Ledger
from memoire.models.client import Client
from memoire.models.prices import Price, Rate, price_of, server_of
from memoire.reader import Reader
from memoire.shapes.schemas import Tool
from memoire.strategies import unsuited_to
from memoire.strategies.base import Strategy
from memoire.strategies.settings import Value
from memoire.text.tokens import count_tokens, priced_as
from memoire.ui.excerpts import excerpt
from memoire.ui.hosting.host import offered_strategies
from memoire.ui.state.chat import Chat
from memoire.ui.state.settings import Settings, is_shared, settings_in
from memoire.ui.state.uploads import Upload

CHAT, FILES = "chat", "files"


@dataclass
class Column:
    strategy: str
    values: dict[str, Value] = field(default_factory=dict)
    """Those that the visitor has set in this column. For the others, the sidebar's apply."""

    def built(self, settings: Settings) -> Strategy:
        return settings.built(self.strategy, **self.values)

    def set_limit(self, name: str, value: int | None) -> None:
        """`None` goes back to the sidebar's."""
        self.values.pop(name, None)
        self.values |= {} if value is None else {name: value}

    def switch_to(self, strategy: str) -> None:
        """Only the shared limits mean the same in another strategy."""
        before, after = settings_in(self.strategy), settings_in(strategy)
        both = [
            n for n in self.values if n in after and is_shared(before[n]) and is_shared(after[n])
        ]
        self.strategy, self.values = strategy, {name: self.values[name] for name in both}


@dataclass
class Rates:
    """One model's rates, as the visitor may edit them."""

    input: float | None = None
    output: float | None = None
    cache_read: float | None = None

    @classmethod
    def of(cls, price: Price | None) -> "Rates":
        return cls(price.rate.input, price.rate.output, price.rate.cache_read) if price else cls()

    def price(self, listed: Price | None) -> Price | None:
        if self == Rates.of(listed):
            return listed
        if self.input is None or self.output is None:
            return None
        return Price(Rate(self.input, self.output, self.cache_read), Note("price_typed"))


@dataclass
class ComparisonState:
    source: str | None = None
    """`CHAT`, `FILES` or an example's topic. `None` is the chat, once it is long enough."""
    chat_from_file: bool = False
    """A file was opened in the chat. It is worth comparing, however short."""
    files: list[Conversation] = field(default_factory=list)
    uploads: list[Upload] = field(default_factory=list)
    """The files given that were not wholly read, or were read through a mapping."""
    titles: list[str] = field(default_factory=list)
    picked: int = 0
    """Which of the files' conversations, from 1. 0 is all of them."""
    columns: list[Column] = field(
        default_factory=lambda: [Column(n) for n in offered_strategies() if n not in unsuited_to()]
    )
    cache: bool = True
    as_logged: bool = True
    """Whether to price a log as its own model, and not as the one in the sidebar."""
    keep: int = round(100 * DEFAULT_KEEP)
    min_saving: int = 10
    """In percent, as `keep` is."""
    tools: list[Tool] | None = None
    """Uploaded schemas. They take the place of the conversations' own."""
    tools_name: str = ""
    chat_system: bool = False
    pasted: list[Conversation] = field(default_factory=list)
    """What the last pasted text gave."""
    summarizer: str = ""
    """The name of the model that writes the summaries, if it is not the one that answers."""
    rates: dict[tuple[str, str | None], Rates] = field(default_factory=dict)
    examined: str = ""
    """The setting whose worst conversations are shown, described in English."""
    tab: int = 0
    job: Job[None] | None = None
    job_of: object = None
    """Its conversations and its page: how it ended is shown only there."""
    asked: Round | None = None
    """The one question put to each column."""
    asked_of: tuple[Case, Memory] | None = None
    written: list[tuple[Case, list[Probe]]] = field(default_factory=list)
    """The probes that a job has written, until the page takes them."""
    forecasts: dict[str, tuple[object, Ledger]] = field(default_factory=dict)
    """By the button's label: the state that it was made in, and the calls."""
    restored: object = None
    """What the paid replayer was last brought up to date for."""
    lock: threading.RLock = field(default_factory=threading.RLock)
    _joined: dict[str, Column] = field(default_factory=dict)
    """The columns that came with the conversations, and leave with them."""
    _held: dict[object, Case] = field(default_factory=dict)
    """The chat's, and each example's."""
    _cases: dict[int, Case] = field(default_factory=dict)
    _replayers: dict[bool, Replayer] = field(default_factory=dict)
    """The reader's and the paid one, by whether it is free."""
    _cache: CallCache = field(default_factory=CallCache)
    _ledgers: dict[object, Ledger] = field(default_factory=dict)
    """What Compare, Advice and the lessons have paid to each model."""

    @property
    def goal(self) -> Goal:
        return Goal(self.keep / 100, self.min_saving / 100)

    @property
    def running(self) -> Job[None] | None:
        return self.job if self.job and self.job.running else None

    def load(self, files: list[Conversation], compared: bool) -> None:
        """A conversation that was there before keeps its probes and its results.

        One that is not to be `compared` has opened in the chat: the page follows it there, and
        the files stay.
        """
        self.source = FILES if compared else None
        self.chat_from_file = not compared
        if not compared:
            return
        cases = {id(self.files[n]): case for n, case in self._cases.items()}
        self._cases = {n: cases[id(each)] for n, each in enumerate(files) if id(each) in cases}
        self.files, self.picked = files, 0
        self.titles = [
            f"{n}. {excerpt(each.title, 60) or '…'}" for n, each in enumerate(files, start=1)
        ]

    def remove_files(self) -> None:
        self.uploads.clear()
        self.load([], compared=True)
        self.source = self.tools = None

    def system_for(self, chat: Chat, cases: list[Case]) -> str:
        """The chat's system prompt, unless it would replace a transcript's own unasked."""
        return (
            ""
            if self.has_own_system(chat, cases) and not self.chat_system
            else chat.settings.system
        )

    def has_own_system(self, chat: Chat, cases: list[Case]) -> bool:
        opening = (m for case in cases for m in case.conversation.messages[:1])
        return self.source_for(chat) != CHAT and any(m.role == "system" for m in opening)

    def source_for(self, chat: Chat) -> str:
        if self.source is None or (self.source == FILES and not self.files):
            wanted = self.chat_from_file or chat.probes or _passes_the_budget(chat)
            return CHAT if chat.memory.messages and wanted else LONG
        return self.source

    def cases(self, chat: Chat, language: str) -> list[Case]:
        source = self.source_for(chat)
        if source == FILES:
            wanted = [self.picked - 1] if self.picked else range(len(self.files))
            self._cases |= {n: Case.of(self.files[n]) for n in wanted if n not in self._cases}
            return [self._cases[n] for n in wanted]
        conversation = chat.conversation() if source == CHAT else example(source, language)
        origin = CHAT if source == CHAT else (source, language)
        if origin not in self._held or (
            source == CHAT and self._held[origin].conversation != conversation
        ):
            before = self._held.get(origin)
            self._held[origin] = before.grown(conversation) if before else Case.of(conversation)
            self._held[origin].example = None if source == CHAT else (source, language)
        return [self._held[origin]]

    def suit_columns(self, cases: list[Case], chosen: str) -> None:
        """A strategy for tool loops has a column while tools are called, or the chat uses it.

        A column that the visitor has added, changed or removed is left as they made it.
        """
        unsuited = unsuited_to(m for case in cases for m in case.conversation.messages)
        for name in unsuited_to():
            wanted = name == chosen or name not in unsuited
            if wanted and name not in self._joined:
                self._joined[name] = column = Column(name)
                if all(each.strategy != name for each in self.columns):
                    self.columns.append(column)
            elif not wanted and (joined := self._joined.pop(name, None)) == Column(name):
                self.columns[:] = [c for c in self.columns if c is not joined] or self.columns

    def priced(self, model: Model, cases: list[Case]) -> Model:
        """The model whose prices apply to these conversations."""
        logged = logged_model(cases) if self.as_logged else None
        # The chat's own calls went to the server in force, whose prices are known.
        if logged is None or (logged == priced_as(model) and not is_simulated(model)):
            return model
        return Reader(priced_as=logged)

    def tariff(self, model: Model, window: int | None) -> Tariff:
        writer = Reader(priced_as=self.summarizer) if self.summarizer else None
        listed = Tariff.called(model, cache=self.cache).summarized_by(writer, server_of(model))
        return replace(listed, price=self.rates_of(model).price(listed.price), window=window)

    def rates_of(self, model: Model) -> Rates:
        sold = priced_as(model), server_of(model)
        return self.rates.setdefault(sold, Rates.of(price_of(*sold)))

    def client(self, model: Model) -> Client:
        """The model at this visitor's rates, with their cache and their ledger if it is paid."""
        client = replace(Client.of(model), price=self.tariff(model, None).price)
        if client.simulated:
            return client
        ledger = self._ledgers.setdefault(source_of(model), Ledger())
        return replace(client, cache=self._cache, ledger=ledger)

    def replayer(self, model: Model, system: str, writer: Model | None = None) -> Replayer:
        """The same one for as long as its setup is, so that its replays are found again."""
        if is_simulated(model):
            writer = Reader(priced_as=self.summarizer) if self.summarizer else None
        else:
            paid = replace(self.client(model), retries=True)
            price = self.tariff(model, None).summary_price
            model, writer = paid, writer and replace(paid, model=writer, price=price)
        setup = Setup(model, writer, system, self.tools)
        held = self._replayers.get(setup.is_free)
        if held is None or held.setup != setup:
            held = self._replayers[setup.is_free] = Replayer(setup)
        # The rates may have changed, which changes no replay.
        held.setup = replace(held.setup, model=setup.model, summarizer=setup.summarizer)
        return held


def _passes_the_budget(chat: Chat) -> bool:
    """Until it does, all of it fits, and there is little to compare."""
    settings = chat.settings
    sizes = (count_tokens([message]) for message in chat.memory.messages)
    totals = accumulate(sizes, initial=count_tokens(settings.system))
    return any(total > settings.max_tokens for total in totals)
