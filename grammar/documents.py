"""The bodies of `_update` and `_mget`."""

from typing import Any

from pydantic import Field

from esplan.grammar.base import Flag, Model, OneOrMany
from esplan.grammar.hits import SourceFilter
from esplan.grammar.scripts import Script


class Update(Model):
    doc: dict[str, Any] | None = None
    script: Script | None = None
    upsert: dict[str, Any] | None = None
    doc_as_upsert: Flag = False
    scripted_upsert: Flag = False
    detect_noop: Flag = True
    source: SourceFilter | None = Field(None, alias="_source")
    if_seq_no: int | None = None
    if_primary_term: int | None = None


class Get(Model):
    index: str | None = Field(None, alias="_index")
    id: str | None = Field(None, alias="_id")
    routing: str | None = None
    source: SourceFilter | None = Field(None, alias="_source")
    stored_fields: OneOrMany[str] | None = None
    version: int | None = None
    version_type: str | None = None  # Each type asks a read for the same: that very version.


class MultiGet(Model):
    docs: tuple[Get, ...] = ()
    ids: tuple[str, ...] = ()
