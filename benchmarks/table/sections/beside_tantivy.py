"""The library beside tantivy's Python package."""

import shutil
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import orjson
import tantivy
from tantivy import Occur, Query

import esplan
from benchmarks.table.page import Table, milliseconds
from benchmarks.table.run import OWN_WARMING, Run
from benchmarks.table.timing import in_turns, warm
from benchmarks.table.workloads import Draw
from esplan.embedded import IndexHandle
from esplan.runtime.json import Json
from esplan.schema.analysis import Analysis

HEAP_BYTES = 2_000_000_000  # Enough to write one segment.
TOLERANCE = 1e-3  # tantivy's mean length of a field counts the documents that lack it too.

Hits = list[tuple[float, Json]]


class Shape(NamedTuple):
    words: int
    operator: str


SHAPES = {"term": Shape(1, "or"), "OR": Shape(3, "or"), "AND": Shape(3, "and"), "phrase": Shape(2, "phrase")}


class Ours(NamedTuple):
    index: IndexHandle

    def top(self, operator: str, words: list[str]) -> Hits:
        hits = self.index.search({"query": self._query(operator, words), "track_total_hits": False})["hits"]
        return [(hit["_score"], hit["_source"]) for hit in hits["hits"]]

    def count(self, operator: str, words: list[str]) -> int:
        body = {"query": self._query(operator, words), "size": 0, "track_total_hits": True}
        return int(self.index.search(body, request_cache=False)["hits"]["total"]["value"])

    def _query(self, operator: str, words: list[str]) -> Json:
        if operator == "phrase":
            return {"match_phrase": {"body": " ".join(words)}}
        return {"match": {"body": {"query": " ".join(words), "operator": operator}}}


class Theirs:
    def __init__(self, index: tantivy.Index) -> None:
        self._schema, self.searcher = index.schema, index.searcher()

    def top(self, operator: str, words: list[str]) -> Hits:
        hits = self.searcher.search(self._query(operator, words), 10, count=False).hits
        return [(score, orjson.loads(self.searcher.doc(address)["source"][0])) for score, address in hits]

    def count(self, operator: str, words: list[str]) -> int:
        return int(self.searcher.search(self._query(operator, words), 1, count=True).count)

    def _query(self, operator: str, words: list[str]) -> Query:
        if operator == "phrase":
            return Query.phrase_query(self._schema, "body", words)
        terms = [Query.term_query(self._schema, "body", word, index_option="freq") for word in words]
        occur = Occur.Must if operator == "and" else Occur.Should
        return Query.boolean_query([(occur, term) for term in terms]) if len(terms) > 1 else terms[0]


def measure(run: Run) -> Iterator[Table]:
    text = run.corpora["text"]
    theirs = Theirs(_tantivy_index(run, Path(run.options.work, f"tantivy-{text.size}")))
    caption = (
        f"{text.size:,} texts. Segments of tantivy {version('tantivy')}: {theirs.searcher.num_segments}."
    )
    with esplan.open(run.stored(run.corpora)) as engine:
        ours = Ours(engine.index(text.name))
        table = Table(caption, "Search", "tantivy", "esplan", "tantivy / esplan", "Answers")
        for label, sends, essence in (
            ("top 10", (theirs.top, ours.top), lambda hits: [score for score, _ in hits]),
            ("count", (theirs.count, ours.count), int),
        ):
            for name, shape in SHAPES.items():
                for send in sends:
                    warming = partial(_request, shape, run.draw(run.data, "warming"))
                    warm(send, warming, run.options.warm * OWN_WARMING)
                draw = run.draw(run.data, "timed")
                peer, own = in_turns(
                    sends, [_request(shape, draw) for _ in range(run.options.requests)], essence
                )
                means = (milliseconds(peer.mean), milliseconds(own.mean))
                ratio = table.ratio(peer.mean / own.mean)
                table.add(f"{name}, {label}", *means, ratio, run.verdict([(own, peer)], TOLERANCE))
    yield table


def _request(shape: Shape, draw: Draw) -> tuple[str, list[str]]:
    return shape.operator, draw.words(shape.words)


def _tantivy_index(run: Run, folder: Path) -> tantivy.Index:
    """It is given the standard analyzer's tokens, so that both engines must find the same."""
    if not folder.exists():
        print(f"  loading {folder.name}", flush=True)
        shutil.rmtree(unfinished := folder.with_suffix(".part"), ignore_errors=True)
        unfinished.mkdir(parents=True)
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("body", tokenizer_name="whitespace")
        builder.add_bytes_field("source", stored=True, indexed=False)
        writer = tantivy.Index(builder.build(), str(unfinished)).writer(HEAP_BYTES, num_threads=1)
        analyzer, lines = Analysis({}).analyzer("standard"), run.data.lines("text")
        bodies = [" ".join(analyzer.terms(orjson.loads(line)["body"])) for line in lines]
        for body, line in [*zip(bodies, lines, strict=True)] * run.options.copies:
            document = tantivy.Document(body=body)
            document.add_bytes("source", line)
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        unfinished.rename(folder)
    return tantivy.Index.open(str(folder))
