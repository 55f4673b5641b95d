"""Mémoire: choose what a chat model remembers, and see what that sends, costs and forgets."""

from memoire.assistant import Assistant, Reply
from memoire.conversation_memory import ConversationMemory
from memoire.documents import Documents
from memoire.errors import MemoireError
from memoire.fitting import afit, fit
from memoire.fitting.reading_back import read_back
from memoire.formats.conversation import Conversation, Probe
from memoire.formats.limits import Limits
from memoire.formats.reading import read_conversations
from memoire.lab.comparing import advise, compare
from memoire.lab.examples import example
from memoire.memory import Memory
from memoire.messages import Message, Passage
from memoire.models.base import Model, Request, Usage
from memoire.models.narrowed import Narrowed
from memoire.models.openai import OpenAIModel
from memoire.prompt.context import Context
from memoire.reader import Reader
from memoire.stores.backend import ANY_OWNER
from memoire.stores.base import History
from memoire.stores.opening import open_store
from memoire.strategies.base import Selection, Strategy, Turn
from memoire.strategies.full import Full
from memoire.strategies.prune import Prune
from memoire.strategies.recall import Recall, recall
from memoire.strategies.settings import Setting
from memoire.strategies.summary import Summary, fold
from memoire.strategies.window import Window
from memoire.text.tokens import count_tokens

__all__ = [
    "ANY_OWNER",
    "Assistant",
    "Context",
    "Conversation",
    "ConversationMemory",
    "Documents",
    "Full",
    "History",
    "Limits",
    "MemoireError",
    "Memory",
    "Message",
    "Model",
    "Narrowed",
    "OpenAIModel",
    "Passage",
    "Probe",
    "Prune",
    "Reader",
    "Recall",
    "Reply",
    "Request",
    "Selection",
    "Setting",
    "Strategy",
    "Summary",
    "Turn",
    "Usage",
    "Window",
    "advise",
    "afit",
    "compare",
    "count_tokens",
    "example",
    "fit",
    "fold",
    "open_store",
    "read_back",
    "read_conversations",
    "recall",
]
