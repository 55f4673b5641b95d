"""The servers that a visitor may choose, and the model that their choice makes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from memoire.errors import MemoireError, Note
from memoire.lab.job import Job
from memoire.models.base import Model, is_simulated
from memoire.models.client import Client
from memoire.models.narrowed import Narrowed
from memoire.models.openai import OpenAIModel
from memoire.models.openai.endpoint import OPENAI_URL, Endpoint
from memoire.reader import Reader
from memoire.text.tokens import DEFAULT_MODEL
from memoire.ui.hosting import caps, host
from memoire.ui.hosting.failures import labelled

READER, HOST, TYPED = "reader", "host", "typed"
READER_WINDOW = 8192
LONGEST_NAME = 200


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
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", f"openai/{DEFAULT_MODEL}"),
    "ollama": Preset("Ollama", "http://127.0.0.1:11434/v1", "llama3.2", local=True),
    "llamacpp": Preset("llama.cpp", "http://127.0.0.1:8080/v1", "local", local=True),
    "lmstudio": Preset("LM Studio", "http://127.0.0.1:1234/v1", "local", local=True),
}


def offered() -> list[str]:
    """In shared mode, a visitor can't make the server call an address of their choosing."""
    ours = [READER, HOST] if host.server() else [READER]
    if host.personal:
        return [*ours, *PRESETS, TYPED]
    return ours + [name for name, preset in PRESETS.items() if not preset.local]


@dataclass
class ModelChoice:
    provider: str = READER
    typed_address: str = field(default="", repr=False)
    priced_as: str = DEFAULT_MODEL
    """What the reader is counted and priced as."""
    problem: Note | None = None
    """Why the reader is answering in place of the server that was chosen."""
    listing: Job[None] | None = None
    access: caps.Access = field(default_factory=caps.Access)
    _names: dict[str, str] = field(default_factory=dict)
    """By provider, so that correcting an address keeps the model's name."""
    _keys: dict[str, str] = field(default_factory=dict, repr=False)
    """By address, so that a key never follows to another one."""
    _listed: dict[str, list[str]] = field(default_factory=dict, repr=False)
    _served: tuple[host.Server, OpenAIModel] | None = field(default=None, repr=False)
    _beside: tuple[host.Server, OpenAIModel] | None = field(default=None, repr=False)

    @classmethod
    def opening(cls) -> "ModelChoice":
        return cls(HOST if host.server() else READER)

    @property
    def address(self) -> str:
        preset = PRESETS.get(self.provider)
        return preset.address if preset else self.typed_address.strip()

    @property
    def own_address(self) -> str:
        """The server that the visitor calls with their own key, if they have chosen one."""
        return "" if self.provider in (READER, HOST) else self.address

    @property
    def name(self) -> str:
        preset = PRESETS.get(self.provider)
        return self._names.get(self.provider, preset.model if preset else "")

    @name.setter
    def name(self, name: str | None) -> None:
        self._names[self.provider] = (name or "")[:LONGEST_NAME]

    @property
    def key(self) -> str:
        return self._keys.get(self.address, "")

    @key.setter
    def key(self, key: str) -> None:
        self._keys[self.address] = key

    @property
    def listed(self) -> list[str]:
        """The models that the chosen server offers, once it has been asked."""
        return self._listed.get(self.address, [])

    def list_models(self) -> Job[None]:
        """Ask the chosen server for its models, which may take long. Its error says why not."""
        address = self.address

        def work(_: Job[None]) -> None:
            server = self._server(self.name.strip() or DEFAULT_MODEL)
            self._listed[address] = list(caps.connected(server).offered())
            if not self._listed[address]:
                raise MemoireError("no_model_listed")

        self.listing = Job(work)
        return self.listing

    def saved(self) -> dict[str, str]:
        """The choice, to store with a conversation. It holds no key and no password."""
        if self.provider == HOST:
            return {"provider": HOST}
        if self.provider == READER:
            return {"provider": READER, "name": self.priced_as}
        saved = {"provider": self.provider, "name": self.name}
        if self.provider == TYPED:
            with suppress(MemoireError):
                endpoint = Endpoint.resolve(self.address, self.key.strip())
                saved["address"] = endpoint.shown
                saved |= {"login": "needed"} if endpoint.secrets else {}
        return saved

    def restore(self, saved: Mapping[str, object]) -> Note | None:
        """Go back to a `saved()` choice, if this host allows it. The note names what is missing."""
        provider, name, address = (str(saved.get(k) or "") for k in ("provider", "name", "address"))
        if not provider or saved == self.saved():
            return None
        if provider not in offered():
            return Note("server_not_offered")
        self.provider = provider
        if provider == READER:
            self.priced_as = name or DEFAULT_MODEL
        elif provider != HOST:
            self.name = name
        # The address in the field may hold a password, which the saved one has lost.
        if provider == TYPED and address != self.saved().get("address"):
            self.typed_address = address
        preset = PRESETS.get(provider)
        if preset and not preset.local and not self.key:
            return Note("key_not_kept", server=preset.label)
        if saved.get("login") and not self.saved().get("login"):
            return Note("key_not_kept", server=address)
        return None

    def model(self, window: int | None) -> Model:
        self.problem = None
        if self.provider not in offered():
            self.provider = READER
        if self.provider != READER:
            try:
                served = self._connected()
                return Narrowed(served, window) if window else served
            except MemoireError as error:
                self.problem = error.note if self.provider == HOST else labelled(error.note)
        return Reader(priced_as=self.priced_as, context_window=window or READER_WINDOW)

    def beside(self, name: str) -> Model | None:
        """Another model of the visitor's own server. A host offers only the one that it chose."""
        if not name or self.provider in (READER, HOST) or is_simulated(self.model(None)):
            return None
        wanted = self._server(name)
        if self._beside is None or self._beside[0] != wanted:
            self._beside = wanted, caps.connected(wanted)
        return self._beside[1]

    def _connected(self) -> Model:
        """Kept from run to run: it holds a connection, and what it has learnt of its server."""
        if self.provider == HOST and (server := host.server()):
            return self.access.model(server)
        wanted = self._server(self.name)
        if self._served is None or self._served[0] != wanted:
            self._served = wanted, caps.connected(wanted)
        return self._served[1]

    def _server(self, name: str) -> host.Server:
        if not self.address:
            raise MemoireError("address_needed")
        return host.Server(name, self.address, self.key.strip())


def has_simulated_window(model: Model) -> bool:
    """Whether the model's window is one that the app makes up."""
    return is_simulated(model) or Client.of(model).window is not None
