"""Files that survive a crash, and the errors for those that did not survive something else."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson

from esplan.runtime.errors import EsplanError
from esplan.runtime.json import Json

FORMAT_VERSION = 1  # of every file in a data folder


class Damaged(EsplanError):
    def __init__(self, path: Path | None, fault: str) -> None:
        super().__init__(
            f"the file [{path}] is damaged: {fault}",
            "corrupt_index_exception",
            500,
            code="damaged-file",
            help="restore the index from a copy, or delete it and load it again",
        )


def check_version(path: Path | None, version: int) -> None:
    if version != FORMAT_VERSION:
        raise EsplanError(
            f"the file [{path}] has format version [{version}], but this esplan reads [{FORMAT_VERSION}]",
            "index_format_too_new_exception",
            500,
            code="unknown-format",
            help="open it with the version of esplan that wrote it",
        )


@contextmanager
def writing(what: str) -> Iterator[None]:
    """Turn a refusal by the file system, such as a full disk, into one of ours."""
    try:
        yield
    except OSError as error:
        raise EsplanError(
            f"failed to write {what}: {error.strerror}",
            "i_o_exception",
            507,
            code="write-failed",
            help="make room in the data folder, and try again",
        ) from error


def sync(path: Path) -> None:
    """Put a file's contents, or a folder's list of names, on the disk."""
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals its names.
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: Path, contents: bytes | memoryview) -> None:
    """After a crash, the file has its old contents or its new ones."""
    draft = path.with_suffix(".tmp")
    try:
        draft.write_bytes(contents)
        sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


def write_json(path: Path, contents: Json) -> None:
    checksum = zlib.crc32(text := orjson.dumps(contents))
    with writing(f"[{path}]"):
        replace_file(path, b'{"format":%d,"checksum":%d,"contents":%b}' % (FORMAT_VERSION, checksum, text))


def read_json(path: Path) -> Json:
    """What `write_json` wrote."""
    try:
        stored = orjson.loads(path.read_bytes())
        check_version(path, stored["format"])
        contents: Json = stored["contents"]
        intact = zlib.crc32(orjson.dumps(contents)) == stored["checksum"]
    except FileNotFoundError:
        raise Damaged(path, "it is missing") from None
    except (orjson.JSONDecodeError, KeyError, TypeError):
        raise Damaged(path, "it is not the JSON that esplan writes") from None
    if not intact:
        raise Damaged(path, "its checksum does not match")
    return contents
