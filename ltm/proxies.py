"""Which proxy a server is reached through, if any."""

import ipaddress
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import SplitResult, urlsplit

if TYPE_CHECKING:
    import httpx2


class UnusableProxy(Exception):
    """The environment names a proxy that cannot be used."""


class Proxy(NamedTuple):
    """A proxy that the environment names. Its `url` may hold a password, so show `str(proxy)`."""

    url: str
    variable: str

    def __str__(self) -> str:
        return f"the proxy {self.url.rpartition('://')[2].rpartition('@')[2].rstrip('/')} ({self.variable})"


def proxy_for(url: str) -> Proxy | None:
    """The proxy for this URL. A server on this machine has none, nor has one that `NO_PROXY` names."""
    from urllib.request import getproxies, proxy_bypass

    server, settings = urlsplit(url), getproxies()
    scheme = server.scheme if server.scheme in settings else "all"
    if scheme not in settings or _is_loopback(server.hostname or ""):
        return None
    exempt = [entry.strip().lower() for entry in settings.get("no", "").split(",")]
    if any(_names(entry, server) for entry in exempt) or proxy_bypass(server.netloc.rpartition("@")[2]):
        return None
    address = settings[scheme] if "://" in settings[scheme] else f"http://{settings[scheme]}"
    return Proxy(address.replace("socks://", "socks5://"), f"{scheme.upper()}_PROXY")


def transport_through(proxy: Proxy | None) -> "httpx2.AsyncHTTPTransport":
    """A client that is given this transport reads no proxy from the environment by itself."""
    import httpx2

    try:
        return httpx2.AsyncHTTPTransport(
            proxy=proxy.url if proxy else None, limits=httpx2.Limits(max_connections=None)
        )
    except (ValueError, httpx2.InvalidURL):
        raise UnusableProxy(
            f"{proxy} is not an http, https or socks5 URL. Correct it, or add the server to NO_PROXY"
        ) from None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified
    return host.rstrip(".").rpartition(".")[2] == "localhost"


def _names(entry: str, server: SplitResult) -> bool:
    """The forms of a `NO_PROXY` entry that `urllib` does not read: a network, a wildcard and an origin."""
    host = server.hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    if entry.startswith("*"):
        return host.endswith(entry[1:])
    return entry.rstrip("/") in (f"{server.scheme}://{host}", f"{server.scheme}://{server.netloc}")
