"""Scripted models and small transcripts."""

import random
import re

from memoire import Conversation, Memory, Message, Reader, Usage
from memoire.lab.probes import Case
from memoire.lab.probing import probed
from memoire.lab.replay import Setup, replay

WORDS = "le train de Lyon part à 8 heures and the hotel costs 180 euros déjà 🙂 mais oui".split()
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {
    "type": "function",
    "function": {"name": "weather", "description": "Today's weather.", "parameters": CITY},
}


def gist(messages, words=40):
    """What passes for a summary: the first words that are quoted. `None` if none is asked for."""
    if "summary" not in str(messages[0]["content"])[:40] and "résumé" not in str(messages[0])[:80]:
        return None
    quoted = re.findall(r"<(summary|earlier)>\n(.*?)\n</\1>", messages[-1]["content"], re.S)
    found = re.findall(r"\w+", re.sub(r"\[.*?\]", "", " ".join(text for _, text in quoted)))
    return " ".join(list(dict.fromkeys(found))[:words]) or None


def noted(messages, reply="Noted."):
    return gist(messages) or reply


class Scripted:
    """Answers with what is queued (a text, an error, or a list of pieces), then with `reply`."""

    def __init__(self, *queued, reply=lambda request: noted(request.messages), name="gpt-4o-mini"):
        self.name, self.reply, self.queued, self.requests = name, reply, list(queued), []

    def stream(self, request):
        self.requests.append(request)
        answer = self.queued.pop(0) if self.queued else self.reply(request)
        for item in answer if isinstance(answer, list) else [answer]:
            if isinstance(item, Exception):
                raise item
            assert isinstance(item, str | Usage)
            yield item

    def sent(self, purpose):
        return [request for request in self.requests if request.purpose == purpose]


def chatter(count, words=20, seed=0):
    """Alternating messages, each with a mark of its own such as `#12#`."""
    rng = random.Random(seed)
    return [
        Message(
            ("user", "assistant")[i % 2],
            f"#{i}# " + " ".join(rng.choices(WORDS, k=rng.randint(words // 2, words * 3 // 2))),
        )
        for i in range(count)
    ]


def holding(strategy, messages, **options):
    memory = Memory(strategy, **options)
    memory.extend(messages)
    return memory


def call(identifier, arguments='{"city": "Paris"}'):
    function = {"name": "weather", "arguments": arguments}
    return {"id": identifier, "type": "function", "function": function}


def text_of(messages):
    return "\n".join(message["content"] or "" for message in messages)


def codes(notes):
    return [note.code for note in notes if note.code != "no_vocabulary"]


def replayed(strategy, messages, probes=(), each_call=lambda _: None, model=None, **setup):
    """The replay of these messages, with the outcome of each probe."""
    case = Case.of(Conversation("", list(messages), list(probes)))
    return probed(replay(case, strategy, Setup(model or Reader(), **setup), each_call))
