"""Rank the messages of one conversation by how much they bear on a question.

Keywords give each message a score. It is then weighed by what a conversation has and a pile of
texts lacks: who spoke, on which day, and what was said just before and after.
"""

import threading
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from heapq import nlargest

from memoire.messages import Message
from memoire.search import lexicon
from memoire.search.dates import periods
from memoire.search.index import Index, keys_in
from memoire.search.shapes import SHAPES
from memoire.search.terms import STOP_WORDS, terms, unaccented, words
from memoire.text.caching import cached_if_short

_NEIGHBOUR = 0.2
"""The share of a score that passes to the two messages on each side, and to those of its day."""
_ANSWER = 0.6
"""The share that passes from a question to its answer, which seldom repeats its words."""
_ON_THE_DATE = 0.3
"""What being said on the date asked about is worth, against 1 for the best match of words."""
_OPENING = 0.5
"""The same for being the user's first message, when they ask about themselves."""
_RELATED = 0.4
"""What a related word counts for, against 1 for the word itself."""
_LOOSELY = 0.15
"""The weight of a speaker's name in a text, and of a topic that is only near the question's."""
_NOT_NAMED = 0.35
"""What a message counts for when the question names another speaker."""
_NOT_MEANT = 0.6
"""The same when it only says "I" or "you", which is a weaker sign."""
_EFFORT = 6
"""How many messages to read for each match wanted, besides a tenth of the conversation."""
_LONG_REPLY = 600
"""In characters. Such replies hold most words, so they would make each one look common."""
_REPLY = 0.5
"""What a long reply's score counts for, since it repeats and expands what the user said."""
_FEWEST_MATCHES = 40
_RANKINGS_HELD = 1024
_PRONOUNS = {
    "user": frozenset("i my mine je j mon ma mes".split()),
    "assistant": frozenset("you your tu ta tes vous votre vos".split()),
}
_BY_SHAPE = ("name", "age", "phone", "email")


class _Group:
    """Some of the messages, in an index of their own."""

    def __init__(self) -> None:
        self._index = Index()
        self._positions: list[int] = []

    def add(self, position: int, keys: list[tuple[str, ...]], topics: Iterable[str] = ()) -> None:
        self._index.add_keys(keys, topics)
        self._positions.append(position)

    def scores(self, keys: Mapping[str, float], size: int, matches: int) -> dict[int, float]:
        if not (first := bisect_left(self._positions, size)):
            return {}
        found = self._index.scores_for(keys, first=first, effort=_EFFORT * matches + first // 10)
        return found if first == size else {self._positions[i]: each for i, each in found.items()}


class MessageIndex:
    """Grows with its conversation, and ranks any start of it as if the rest didn't exist."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._texts, self._replies = _Group(), _Group()
        self._messages: list[Message] = []
        self._days: list[date | None] = []
        self._worth: list[float] = []
        self._said_on: dict[date, list[int]] = {}
        self._speakers: dict[str, tuple[int, frozenset[str]]] = {}  # first position, name's terms
        self._opening: int | None = None
        self._term_uses: Counter[str] = Counter()
        self._asking: list[bool] = []
        self._text_uses: Counter[str] = Counter()
        self._rankings: dict[tuple[str, int, int], list[int]] = {}

    def ranked(self, question: str, messages: Sequence[Message], matches: int) -> list[int]:
        """The positions of the best `matches` and of their neighbours, the most useful first."""
        if not question.strip():
            return []
        with self._lock:
            for message in messages[len(self._messages) :]:
                self._add(message)
            # A replay asks each question at several budgets. In steps, they share a ranking.
            step = _FEWEST_MATCHES
            while step * 2 < min(matches, len(messages)):
                step *= 4
            key = question, len(messages), step
            if key not in self._rankings:
                if len(self._rankings) >= _RANKINGS_HELD:
                    self._rankings.clear()
                self._rankings[key] = self._ranked(*key)
            return self._rankings[key]

    def _add(self, message: Message) -> None:
        position, text = len(self._messages), "" if message.role == "system" else message.text
        day = message.at.date() if message.at else None
        found = keys_in(text)
        if message.role == "assistant" and len(text) > _LONG_REPLY:
            self._replies.add(position, found)
        else:
            self._texts.add(position, found, _topics_implied(text))
        self._messages.append(message)
        self._days.append(day)
        self._asking.append(
            bool(message.tool_calls) or any(map((message.content or "").count, "?？"))
        )
        if self._opening is None and message.role == "user":
            self._opening = position
        if day:
            self._said_on.setdefault(day, []).append(position)
        if message.name and message.name not in self._speakers:
            self._speakers[message.name] = position, frozenset(terms(message.name))

        # A message is worth its room if it says something new in few words.
        used = dict.fromkeys(keys[0] for keys in found)
        self._term_uses.update(used.keys())
        self._text_uses[text] += 1
        news = sum(1 / self._term_uses[term] for term in used)
        self._worth.append((1 + news) ** 0.25 / (20 + len(text)) ** 0.3 / self._text_uses[text])

    def _ranked(self, question: str, size: int, matches: int) -> list[int]:
        keys, role = keys_of(question), _role_meant(question)
        if role == "user" and not keys:  # "Who am I?"
            keys = {"#name": _RELATED}
        named = {
            name: found
            for name, (first, found) in self._speakers.items()
            if first < size and not found.isdisjoint(keys)
        }
        # A speaker's name is mostly in what others say to them.
        keys = keys | {term: _LOOSELY for found in named.values() for term in found if term in keys}
        scores = self._texts.scores(keys, size, matches)
        replies = self._replies.scores(keys, size, matches // 2)
        top = max(scores.values(), default=1.0)
        for position, score in replies.items():
            scores[position] = score * _REPLY
            if position:
                scores[position - 1] = scores.get(position - 1, 0.0) + score * _NEIGHBOUR
        dated = self._dated(question, size)
        for position, closeness in dated.items():
            scores[position] = scores.get(position, 0.0) + top * _ON_THE_DATE * closeness

        messages, worth, days = self._messages, self._worth, self._days
        weighed = {position: score * worth[position] for position, score in scores.items()}
        best = sorted(weighed, key=weighed.__getitem__, reverse=True)[:matches]
        shared: defaultdict[int, float] = defaultdict(float)
        best_of_day: dict[date | None, float] = {}
        # Between long replies, an exchange says less about the next one.
        nearby = _NEIGHBOUR / 2 if len(replies) > len(scores) / 4 else _NEIGHBOUR
        for position in best:
            score = scores[position]
            passed = score * nearby
            shared[position] += score
            shared[position + 1] += score * _ANSWER if self._asking[position] else passed
            shared[position - 2] += passed
            shared[position - 1] += passed
            shared[position + 2] += passed
            best_of_day.setdefault(days[position], passed)

        # People say who they are first, often in words that no question shares: "I'm Alice".
        if role == "user" and self._opening is not None:
            shared[self._opening] += top * _OPENING

        useful = {}
        for position, score in shared.items():
            if 0 <= position < size:
                score += best_of_day.get(days[position], 0.0)
                score *= worth[position] * (1 + dated.get(position, 0.0))
                if named:
                    score *= 1.0 if messages[position].name in named else _NOT_NAMED
                elif role and messages[position].role != role:
                    score *= _NOT_MEANT
                useful[position] = score
        order = sorted(useful, key=useful.__getitem__, reverse=True)
        # A reply that matches better than any short message is worth an excerpt, however long.
        better = [i for i in nlargest(2, replies, key=replies.__getitem__) if replies[i] > top]
        return list(dict.fromkeys([*order[:2], *better, *order])) if better else order

    def _dated(self, question: str, size: int) -> dict[int, float]:
        """The messages said on or near a date that the question names, and how near."""
        found: dict[int, float] = {}
        for period in periods(question):
            for day, positions in self._said_on.items():
                if near := period.closeness(day):
                    found |= {i: max(near, found.get(i, 0.0)) for i in positions if i < size}
        return found


@cached_if_short
def _topics_implied(text: str) -> list[str]:
    """The topics that no single word of the text gives away."""
    topics = [topic for sense in lexicon.phrases_in(words(text)) for topic in sense.evokes]
    plain = unaccented(text)
    return topics + [topic for topic in _BY_SHAPE if SHAPES[topic].search(plain)]


@lru_cache(maxsize=16)  # a long question too, since each excerpt asks again
@cached_if_short
def keys_of(question: str) -> dict[str, float]:
    """The terms and `#topics` to search for, each with its weight."""
    found = words(question)
    senses = [lexicon.meaning(word) for word in found if word not in STOP_WORDS]
    senses += lexicon.phrases_in(found)
    named = {topic for sense in senses for topic in sense.names}
    loose = {topic for sense in senses for topic in sense.member_of}
    loose.update(*(lexicon.topics()[topic].near for topic in named))
    # Sorted, since their order settles ties, and a set's is not the same in another process.
    return (
        {"#" + topic: _LOOSELY for topic in sorted(loose)}
        | {"#" + topic: _RELATED for topic in sorted(named)}
        | dict.fromkeys(terms(question), 1.0)
    )


def _role_meant(question: str) -> str | None:
    found = words(question)
    roles = [role for role, pronouns in _PRONOUNS.items() if not pronouns.isdisjoint(found)]
    return roles[0] if len(roles) == 1 else None
