"""A server's URL, taken apart so that its password goes to the driver and nowhere else."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar
from urllib.parse import quote, quote_plus, unquote, urlsplit

from memoire.errors import BadArgumentError

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Address:
    scheme: str
    host: str | None
    port: int | None
    user: str | None
    password: str | None
    database: str
    options: dict[str, str]

    def __repr__(self) -> str:
        host = self.host or self.options.get("host", "")
        host = f"[{host}]" if ":" in host else host
        port = self.port or self.options.get("port")
        return f"{self.scheme}://{host}{f':{port}' if port else ''}/{self.database}"

    def given_to(self, driver: str, read: Callable[["Address"], T], refusal: type[Exception]) -> T:
        """`read(self)`, or an error that names the option that the driver refuses.

        The driver's own error is dropped, since it quotes values, which may be secret.
        """
        errors = refusal, ValueError, TypeError
        with suppress(*errors):
            return read(self)
        refused = None
        options: dict[str, str] = {}
        with suppress(*errors):
            read(replace(self, options={}))
            for name, value in self.options.items():
                # After a password, an unknown name may be the rest of it, cut at an &.
                refused = None if any("pass" in each.lower() for each in options) else name
                options[name] = value
                read(replace(self, options=options))
        if refused:
            raise BadArgumentError(
                "store_refused_option", where=repr(self), driver=driver, option=refused
            )
        raise BadArgumentError("store_bad_option", where=repr(self), driver=driver)

    def cause(self, error: BaseException) -> str:
        """The first line of what a driver said, less any password."""
        text = str(error).strip() or type(error).__name__
        given = [self.password, *(v for name, v in self.options.items() if "pass" in name.lower())]
        secrets = {s for p in given if p for s in (p, quote(p, safe=""), quote_plus(p))}
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return re.sub(r"\s+", " ", text.splitlines()[0]).rstrip(". ")[:300]


def parse_address(url: str) -> Address:
    address = _parsed(url)
    if address is None:
        # Raised out here, since the error of a parser quotes what it could not read.
        raise BadArgumentError("store_bad_address")
    return address


def _parsed(url: str) -> Address | None:
    try:
        parts = urlsplit(url)
        port = parts.port
        url.encode()
    except ValueError:
        return None
    # An unescaped / ? or # ends the host early, and a password's start would pass for a port.
    cut_short = "@" in parts.path or ("@" in parts.query and not parts.path and port is not None)
    pairs = [pair.partition("=") for pair in parts.query.split("&") if pair]
    if cut_short or "#" in url or "\0" in unquote(url) or not all(sign for _, sign, _ in pairs):
        return None
    if re.search("[&=;]", parts.path + parts.netloc.rpartition("@")[2]):
        return None  # options without their question mark, which would be shown as a name
    host = parts.hostname
    if host and "%" in host:  # the folder of a Unix socket, whose case matters
        host = unquote(parts.netloc.rpartition("@")[2].removesuffix(f":{port}").strip("[]"))
    return Address(
        parts.scheme.partition("+")[0],
        host,
        port,
        unquote(parts.username) if parts.username else None,
        unquote(parts.password) if parts.password else None,
        unquote(parts.path.removeprefix("/")),
        {unquote(name): unquote(value) for name, _, value in pairs},
    )
