"""Who may talk to the server."""

import hmac
import ipaddress
from base64 import b64decode
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from esplan.runtime.errors import EsplanError


def admit(headers: Mapping[str, str], api_key: str | None) -> None:
    """Ask for the API key if there is one. If not, the server is on loopback: keep web pages out."""
    if api_key is not None:
        if not _presents(headers.get("authorization", ""), api_key):
            message = "missing or wrong credentials: send the header [Authorization: ApiKey KEY]"
            raise EsplanError(message, "security_exception", 401)
        return
    host, origin = headers.get("host"), headers.get("origin")
    if host is not None and not _names_loopback(f"//{host}"):
        raise EsplanError(f"the Host [{host}] is not a loopback address", "security_exception", 403)
    if origin is not None and origin.partition("//")[2] != host:
        raise EsplanError(f"requests from the Origin [{origin}] are refused", "security_exception", 403)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=64)
def _names_loopback(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname or "")
    except ValueError:
        return False


def _presents(authorization: str, api_key: str) -> bool:
    """The key may come as it is, or as the secret of an encoded `name:secret`, which Basic also sends."""
    credentials = authorization.partition(" ")[2].strip()
    try:
        secret = b64decode(credentials, validate=True).partition(b":")[2]
    except ValueError:
        secret = b""
    return any(hmac.compare_digest(given, api_key.encode()) for given in (credentials.encode(), secret))
