"""From a base URL, a key and the environment, work out the address and the headers to send."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Self
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from memoire.errors import BadArgumentError, require_text

OPENAI_URL = "https://api.openai.com/v1"
PLACEHOLDER_KEY = "no-key"
"""Sent when there is no key: servers that check none may still want the header."""

_HIDDEN = "[hidden]"
_SECRET_RUN = 8  # this many characters in a row from a secret count as the secret
_WORD = re.compile(r"[^\s'\"`,;:()\[\]{}<>]+")


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    query: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    has_key: bool

    @classmethod
    def resolve(cls, base_url: str | None, api_key: str | None) -> Self:
        default_url = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI_URL
        default_key = os.environ.get("OPENAI_API_KEY", "").strip()
        for name, value in (("base_url", base_url), ("api_key", api_key)):
            if value is not None:
                require_text(name, value)
        address = _parse(default_url if base_url is None else base_url)
        if address is None:
            name = "OPENAI_BASE_URL" if base_url is None else "base_url"
            raise BadArgumentError("bad_address", name=name)

        # The environment's organisation and gateway headers go only with the environment's key.
        default = _parse(default_url)
        at_default = default is not None and _identity(default) == _identity(address)
        inherits = at_default and (api_key is None or api_key == default_key != "")
        key = default_key if inherits else (api_key or "").strip(" ")
        if not (key.isascii() and key.isprintable()):
            raise BadArgumentError("bad_key", name="OPENAI_API_KEY" if inherits else "api_key")

        inherited = _environment_headers() if inherits else {}
        headers = {"Authorization": f"Bearer {key or PLACEHOLDER_KEY}"} | inherited
        secrets = [key, *inherited.values(), *(value for _, value in parse_qsl(address.query))]
        if address.username or address.password:
            login = [unquote(address.username or ""), unquote(address.password or "")]
            token = b64encode(":".join(login).encode()).decode()
            headers["Authorization"] = f"Basic {token}"
            secrets += [*login, token]
        return cls(
            url=f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}",
            query=address.query,
            headers=headers,
            secrets=tuple({form for s in secrets if s for form in (s, quote(s, safe=""))}),
            has_key=headers["Authorization"] != f"Bearer {PLACEHOLDER_KEY}",
        )

    @property
    def shown(self) -> str:
        """The address for people to read. Some gateways take the key as part of the path."""
        scheme, host, path, _, _ = urlsplit(self.url)
        for secret in self.secrets:
            if len(secret) >= _SECRET_RUN:
                path = path.replace(secret, _HIDDEN)
        return f"{scheme}://{host}{path}"

    @property
    def is_openai(self) -> bool:
        return urlsplit(self.url).hostname == urlsplit(OPENAI_URL).hostname

    @property
    def is_local(self) -> bool:
        """On this machine or its private network, as far as the address alone can tell."""
        host = urlsplit(self.url).hostname or ""
        try:
            return ip_address(host).is_private
        except ValueError:
            return "." not in host or host.endswith((".local", ".localhost", ".internal"))

    def redact(self, text: str) -> str:
        """The text without any secret, whether whole, cut short or masked with stars."""
        runs = {
            s[at : at + _SECRET_RUN] for s in self.secrets for at in range(len(s) - _SECRET_RUN + 1)
        }
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", _HIDDEN, text)

        def hide(word: re.Match[str]) -> str:
            return _HIDDEN if "***" in word[0] or any(r in word[0] for r in runs) else word[0]

        return _WORD.sub(hide, text)


def _parse(url: str) -> SplitResult | None:
    url = url.strip()
    if " " in url or not url.isprintable():
        return None
    try:
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            return None
        address.hostname.encode("idna")
    except ValueError:
        return None
    # Providers' pages often show the whole route, and people paste it.
    return address._replace(path=address.path.rstrip("/").removesuffix("/chat/completions"))


def _identity(address: SplitResult) -> tuple[object, ...]:
    port = address.port or (443 if address.scheme == "https" else 80)
    return address.scheme, address.hostname, port, address.path, address.query


def _environment_headers() -> dict[str, str]:
    """The headers that the openai package would take from the environment."""
    lines = [
        f"OpenAI-Organization:{os.environ.get('OPENAI_ORG_ID', '')}",
        f"OpenAI-Project:{os.environ.get('OPENAI_PROJECT_ID', '')}",
        *os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines(),
    ]
    pairs = (line.partition(":") for line in lines)
    return {name.strip().title(): value.strip() for name, _, value in pairs if value.strip()}
