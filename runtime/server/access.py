"""Who may ask what: tokens, and the checks that keep other sites' pages out."""

import hmac
import ipaddress
import re
import secrets
from dataclasses import dataclass, field

from starlette.datastructures import Headers

from ltm import LTM, tokens
from ltm.store import database_of
from runtime.errors import UsageError

_TOKEN = re.compile(r"[A-Za-z0-9._~+/=-]{1,500}")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::[0-9]{1,5})?")


class Refusal(Exception):
    """A request that is turned away with this HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Grant:
    """What a token allows. One that is bound to a `namespace` comes with the `token` itself."""

    may_write: bool
    namespace: str | None = None
    token: str = field(default="", repr=False)


def new_token() -> str:
    return secrets.token_urlsafe(24)


@dataclass(frozen=True)
class ServerAccess:
    """`host` is the name or address that the server listens on."""

    host: str
    token: str = field(repr=False)
    read_token: str = field(repr=False)

    def __post_init__(self) -> None:
        if not (_TOKEN.fullmatch(self.token) and _TOKEN.fullmatch(self.read_token)):
            raise UsageError("A token is up to 500 ASCII letters, digits and any of . _ ~ + / = -")
        if self.token == self.read_token:
            raise UsageError("The token and the read-only token are the same. Give two, or leave one out.")

    def check_site(self, headers: Headers) -> None:
        """Refuse a name that may have been rebound to this address, and a page of another origin."""
        host = headers.get("host", "").lower()
        parts = _HOST.fullmatch(host)
        if not (parts and self._answers_to(parts[1] or parts[2])):
            raise Refusal(403, "This server does not answer to that Host. Use the address that it printed.")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, "Pages of another origin may not use this server.")

    def own_grant(self, token: str) -> Grant | None:
        """What one of the server's own two tokens allows."""
        given = token.encode()
        full, reading = (hmac.compare_digest(given, own.encode()) for own in (self.token, self.read_token))
        return Grant(may_write=full) if full or reading else None

    def _answers_to(self, name: str) -> bool:
        if is_loopback(name) or name == self.host.lower():
            return True
        return not is_loopback(self.host) and _address(name) is not None


def token_in(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def bound_grant(store: LTM, token: str) -> Grant | None:
    """What a token allows that is bound to a namespace."""
    found = database_of(store).read(lambda tx: tokens.find(tx, token))
    return None if found is None else Grant(found[1], found[0], token)


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
