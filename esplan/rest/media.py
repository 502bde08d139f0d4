"""The media types that requests may send and ask for."""

from functools import lru_cache

from esplan.rest.router import NoHandler
from esplan.runtime.errors import EsplanError

_VENDOR = "application/vnd.elasticsearch+"
_READ = {"application/json", "application/x-ndjson", f"{_VENDOR}json", f"{_VENDOR}x-ndjson"}
_WRITTEN = {*_READ, "*/*", "application/*", "text/*", "text/plain", "text/html", f"{_VENDOR}text"}


@lru_cache(maxsize=64)
def check_media_types(content_type: str | None, accept: str, has_body: bool) -> None:
    if has_body:
        if content_type is None:
            raise NoHandler("Content-Type header is missing", status=406)
        if _bare_type(content_type) not in _READ:
            raise NoHandler(f"Content-Type header [{content_type}] is not supported", status=406)
    if accept and _WRITTEN.isdisjoint(map(_bare_type, accept.split(","))):
        raise NoHandler(f"Accept header [{accept}] is not supported: esplan answers in JSON", status=406)


def _bare_type(header: str) -> str:
    name, *parameters = header.lower().replace(" ", "").split(";")
    for key, _, version in (parameter.partition("=") for parameter in parameters):
        if key == "compatible-with" and version not in ("8", "9"):
            message = f"Compatible version must be either 9 or 8, but found {version}. Header: {header}"
            raise EsplanError(message, "media_type_header_exception")
    return name
