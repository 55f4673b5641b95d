"""The servers that a visitor may choose, and the model that their choice makes."""

from dataclasses import dataclass, field

from memoire.errors import MemoireError, Note
from memoire.models.base import Model, is_simulated
from memoire.models.narrowed import Narrowed
from memoire.models.openai import OpenAIModel
from memoire.models.openai.endpoint import OPENAI_URL
from memoire.reader import Reader
from memoire.text.tokens import DEFAULT_MODEL
from memoire.ui.hosting import caps, host

READER, HOST, TYPED = "reader", "host", "typed"
READER_WINDOW = 8192


@dataclass(frozen=True)
class Preset:
    label: str
    address: str
    model: str = ""
    local: bool = False


PRESETS = {
    "openai": Preset("OpenAI", OPENAI_URL, DEFAULT_MODEL),
    "mistral": Preset("Mistral", "https://api.mistral.ai/v1", "mistral-small-latest"),
    "groq": Preset("Groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-20b"),
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "openai/gpt-4o-mini"),
    "ollama": Preset("Ollama", "http://127.0.0.1:11434/v1", "llama3.2", local=True),
    "llamacpp": Preset("llama.cpp", "http://127.0.0.1:8080/v1", "local", local=True),
    "lmstudio": Preset("LM Studio", "http://127.0.0.1:1234/v1", "local", local=True),
}


def offered() -> list[str]:
    """In shared mode, a visitor can't make the server call an address of their choosing."""
    presets = [name for name, preset in PRESETS.items() if host.personal or not preset.local]
    return [READER, *[HOST] * bool(host.server()), *presets, *[TYPED] * host.personal]


@dataclass
class Login:
    """What was typed for one address. Another address starts blank, so a key never follows."""

    name: str = ""
    key: str = field(default="", repr=False)


@dataclass
class ModelChoice:
    provider: str = READER
    typed_address: str = field(default="", repr=False)
    priced_as: str = DEFAULT_MODEL
    """What the reader is counted and priced as."""
    problem: Note | None = None
    """Why the reader is answering in place of the server that was chosen."""
    access: caps.Access = field(default_factory=caps.Access)
    _logins: dict[str, Login] = field(default_factory=dict, repr=False)
    _served: tuple[host.Server, OpenAIModel] | None = field(default=None, repr=False)

    @classmethod
    def opening(cls) -> "ModelChoice":
        return cls(HOST if host.server() else READER)

    @property
    def address(self) -> str:
        preset = PRESETS.get(self.provider)
        return preset.address if preset else self.typed_address.strip()

    @property
    def login(self) -> Login:
        preset = PRESETS.get(self.provider)
        return self._logins.setdefault(self.address, Login(preset.model if preset else ""))

    def model(self, window: int | None) -> Model:
        self.problem = None
        if self.provider not in offered():
            self.provider = READER
        if self.provider != READER:
            try:
                served = self._connected()
                return Narrowed(served, window) if window else served
            except MemoireError as error:
                self.problem = error.note
        return Reader(priced_as=self.priced_as, context_window=window or READER_WINDOW)

    def _connected(self) -> Model:
        """Kept from run to run: it holds a connection, and what it has learnt of its server."""
        if self.provider == HOST and (server := host.server()):
            return self.access.model(server)
        if not self.address:
            raise MemoireError("address_needed")
        wanted = host.Server(self.login.name, self.address, self.login.key.strip())
        if self._served is None or self._served[0] != wanted:
            self._served = wanted, caps.connected(wanted)
        return self._served[1]


def has_simulated_window(model: Model) -> bool:
    """Whether the model's window is one that the app makes up."""
    return is_simulated(model) or isinstance(model, Narrowed)
