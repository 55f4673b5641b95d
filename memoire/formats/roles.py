"""Map a word for a speaker, such as "Client" or "bot", to user, assistant, system or tool."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from memoire.formats.conversation import FileError
from memoire.messages import ROLES
from memoire.shapes.fields import folded

_WORDS = {
    "user": """user human humain humaine utilisateur utilisatrice usager usagere you vous me moi
        customer client cliente enduser requester demandeur demandeuse visitor visiteur visiteuse
        contact lead caller appelant prompter prompt question q inbound incoming entrant""",
    "assistant": """assistant assistante ai ia gpt model modele llm bot chatbot robot agent agente
        admin operator operateur operatrice conseiller conseillere advisor adviser support staff
        teammate representative technicien technicienne helpdesk serviceclient supportclient
        customerservice customersupport supportagent agentsupport liveagent humanagent aiagent
        agentia virtualagent agentvirtuel virtualassistant assistantvirtuel aiassistant assistantia
        conseillerclient chatgpt claude gemini bard bing copilot githubcopilot mistral lechat llama
        deepseek grok perplexity memoire answer response reponse a r outbound outgoing sortant""",
    "system": "system systeme developer developpeur systemprompt promptsysteme",
    "tool": """tool outil function fonction observation ipython toolresult toolresponse
        functionresult functionresponse""",
}
_ROLE_OF = {word: role for role, words in _WORDS.items() for word in words.split()}
_VERSIONED = re.compile(
    r"(?:chatgpt|gpt|claude|gemini|llama|mistral|grok)(?:\d|opus|sonnet|haiku)[a-z\d]{0,20}"
)
_LISTED = 12


def role_of(word: str, mapped: Mapping[str, str] = {}) -> str | None:
    """`mapped` holds the user's own choices, from a word to a role, and wins."""
    key = folded(word)
    if mapped and (chosen := _checked(tuple(mapped.items())).get(key)):
        return chosen
    return _ROLE_OF.get(key) or ("assistant" if _VERSIONED.fullmatch(key) else None)


def unknown_roles(file: str, words: Iterable[str]) -> FileError:
    unknown = list(words)
    return FileError("file_unknown_roles", file=file, unknown=unknown, listed=listed(unknown))


def listed(words: list[str]) -> str:
    """Short enough for a one-line message."""
    shown = [" ".join(word[:40].split()) for word in words[:_LISTED]]
    return ", ".join([*shown, "…"] if len(words) > _LISTED else shown)


@lru_cache(maxsize=8)
def _checked(pairs: tuple[tuple[str, str], ...]) -> dict[str, str]:
    chosen = {}
    for word, role in pairs:
        if folded(role) not in _ROLE_OF:
            raise FileError("role_bad_mapping", word=word, role=role, roles=", ".join(ROLES))
        chosen[folded(word)] = _ROLE_OF[folded(role)]
    return chosen
