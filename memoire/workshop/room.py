"""Rooms: a trainer, learners under nicknames, their predictions and their tries.

A room lives in this process alone. Each person is known by a *seat*, a secret that their tab holds.
"""

import secrets
import threading
import time
import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from memoire.errors import MemoireError
from memoire.strategies import is_built_in
from memoire.strategies.base import Strategy
from memoire.workshop.challenge import Try, scored

MOST_ROOMS, MOST_MEMBERS, MOST_TRIES, HOURS = 50, 100, 20, 8
LONGEST_NICKNAME = 20
INVITING, LESSON, CHALLENGE = STAGES = ("inviting", "lesson", "challenge")
_LETTERS, _CODE_LENGTH = "ABCDEFGHJKMNPQRSTUVWXYZ23456789", 6
"""None can be taken for another on a projector."""

_rooms: dict[str, "Room"] = {}
_lock = threading.RLock()


@dataclass(eq=False)
class Member:
    nickname: str
    predictions: dict[str, str] = field(default_factory=dict)
    """By experiment."""
    tries: list[Try] = field(default_factory=list)

    @property
    def best(self) -> Try | None:
        return min(self.tries, key=Try.rank, default=None)


@dataclass(eq=False)
class Room:
    code: str
    language: str
    """That of the challenge's conversation, so that all have the same."""
    _trainer: str = field(repr=False)
    opened: float = field(default_factory=time.time)
    stage: str = INVITING
    lesson: str = ""
    revealed: set[str] = field(default_factory=set)
    """The experiments whose tally shows, and `CHALLENGE` once it has ended."""
    resets: Counter[str] = field(default_factory=Counter)
    """By lesson."""
    _members: dict[str, Member] = field(default_factory=dict, repr=False)
    _removed: set[str] = field(default_factory=set, repr=False)

    @property
    def members(self) -> list[Member]:
        return list(self._members.values())

    @property
    def is_open(self) -> bool:
        return _rooms.get(self.code) is self and time.time() - self.opened < HOURS * 3600

    def is_trainer(self, seat: str) -> bool:
        return seat == self._trainer

    def member(self, seat: str) -> Member | None:
        return self._members.get(seat)

    def was_removed(self, seat: str) -> bool:
        return seat in self._removed

    def tally(self, experiment: str) -> Counter[str]:
        return Counter(filter(None, (each.predictions.get(experiment) for each in self.members)))

    def join(self, seat: str, typed: str) -> None:
        nickname = _nickname(typed)
        with _lock:
            others = [each for each in self.members if each is not self.member(seat)]
            if not self.is_open:
                raise MemoireError("room_unknown", room=self.code)
            if len(others) >= MOST_MEMBERS:
                raise MemoireError("room_full", most=MOST_MEMBERS)
            if nickname.casefold() in (each.nickname.casefold() for each in others):
                raise MemoireError("nickname_taken")
            self._members.setdefault(seat, Member(nickname))
            self._removed.discard(seat)

    def predict(self, seat: str, experiment: str, choice: str) -> None:
        with _lock:
            member = self._joined(seat)
            if experiment not in self.revealed:
                member.predictions[experiment] = choice

    def attempt(self, seat: str, strategy: Strategy) -> Try:
        """The same setting again costs no try."""
        member = self._may_try(seat, strategy)
        result = scored(strategy, self.language)
        with _lock:
            self._may_try(seat, strategy)  # the trainer may have ended it meanwhile
            member.tries = [*(each for each in member.tries if each != result), result]
        return result

    def lead(self, seat: str, stage: str, lesson: str) -> None:
        self._as_trainer(seat)
        self.stage, self.lesson = stage, lesson

    def reveal(self, seat: str, experiment: str) -> None:
        self._as_trainer(seat)
        self.revealed.add(experiment)

    def reset(self, seat: str, lesson: str) -> None:
        """Forget the predictions on a lesson, whose name starts its experiments', or the tries."""
        with _lock:
            self._as_trainer(seat)
            self.revealed = {each for each in self.revealed if not each.startswith(lesson)}
            self.resets[lesson] += 1
            for member in self.members:
                kept = (x for x in member.predictions.items() if not x[0].startswith(lesson))
                member.predictions = dict(kept)
                member.tries = [] if lesson == CHALLENGE else member.tries

    def remove(self, seat: str, nickname: str) -> None:
        with _lock:
            self._as_trainer(seat)
            self._removed |= {s for s, each in self._members.items() if each.nickname == nickname}
            self._members = {s: each for s, each in self._members.items() if s not in self._removed}

    def close(self, seat: str) -> None:
        with _lock:
            self._as_trainer(seat)
            _rooms.pop(self.code, None)

    def _as_trainer(self, seat: str) -> None:
        if not self.is_trainer(seat):
            raise MemoireError("trainer_only")

    def _joined(self, seat: str) -> Member:
        if not self.is_open:
            raise MemoireError("room_unknown", room=self.code)
        if (member := self.member(seat)) is None:
            raise MemoireError("room_removed")
        return member

    def _may_try(self, seat: str, strategy: Strategy) -> Member:
        member = self._joined(seat)
        if CHALLENGE in self.revealed:
            raise MemoireError("challenge_over")
        if not is_built_in(strategy):
            raise MemoireError("challenge_ours_only")
        if sum(each.strategy != strategy for each in member.tries) >= MOST_TRIES:
            raise MemoireError("no_more_tries", most=MOST_TRIES)
        return member


def open_room(seat: str, language: str) -> Room:
    """A seat has one room at a time: it gets that one back."""
    with _lock:
        for code in [code for code, room in _rooms.items() if not room.is_open]:
            del _rooms[code]
        if held := next((room for room in _rooms.values() if room.is_trainer(seat)), None):
            return held
        if len(_rooms) >= MOST_ROOMS:
            raise MemoireError("too_many_rooms", most=MOST_ROOMS, hours=HOURS)
        code = ""
        while not code or code in _rooms:
            code = "".join(secrets.choice(_LETTERS) for _ in range(_CODE_LENGTH))
        room = _rooms[code] = Room(code, language, seat)
        return room


def find_room(typed: str) -> Room:
    """Whatever the case and the spaces."""
    code = "".join(filter(str.isalnum, typed[:40])).upper()
    if (room := _rooms.get(code)) is None or not room.is_open:
        raise MemoireError("room_unknown", room=code[: 2 * _CODE_LENGTH])
    return room


def _nickname(typed: str) -> str:
    """On one line, and without the invisible characters that would let two look alike."""
    words = unicodedata.normalize("NFKC", typed[:200]).split()
    nickname = "".join(filter(str.isprintable, " ".join(words))).strip()
    if not 0 < len(nickname) <= LONGEST_NICKNAME:
        raise MemoireError("nickname_length", most=LONGEST_NICKNAME)
    return nickname
