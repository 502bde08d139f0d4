"""Seeded documents and requests that aim at what translations of the query DSL get wrong."""

from __future__ import annotations

from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any

from esplan.runtime.json import Json

FAMILIES = ("values", "patterns", "text", "sort", "aggregations")
"""Exact values and compound queries are in every request. Each of the others adds to them."""

_TYPES = {"kind": "keyword", "tags": "keyword", "count": "long", "sizes": "integer", "price": "double"}
_TYPES |= {"rating": "float", "open": "boolean", "made": "date", "visits": "date", "title": "text"}
MAPPINGS: Json = {
    "properties": {name: {"type": type} for name, type in _TYPES.items()}
    | {"body": {"type": "text", "analyzer": "english"}}
}
ARRAYS = ("tags", "sizes", "visits")
NOW = 1_700_000_000_000

_STRINGS = ["a", "A", "ab", "aB", "a_b", "a%b", "axb", "a!b", "a\\b", "a*b", "B", "b", "b ", "", "it's", 'q"']
_STRINGS += [
    "é",
    "É",
    "e",
    "z",
    "Z",
    "10",
    "9",
    "路由",
    "😀",
    "ｚ",
    "a\nb",
    "$1",
    "{0}",
    "'; DROP TABLE t; --",
]
_WORDS = ["the", "of", "red", "fox", "foxes", "runs", "running", "river", "Stone", "cold", "blue", "night"]
_ZONES = ["Europe/Berlin", "America/New_York", "America/Sao_Paulo", "America/Havana", "America/St_Johns"]
_ZONES += ["Australia/Lord_Howe", "Asia/Kathmandu", "+05:30", "-08:00", "UTC"]
# Clocks change in one of those zones at each but the last two, a leap day and the start of 1970.
_MOMENTS = [
    "2021-03-28T01:00",
    "2021-10-31T01:00",
    "2021-11-07T06:00",
    "2018-11-04T03:00",
    "2018-02-18T02:00",
]
_MOMENTS += [
    "2021-11-07T05:00",
    "2010-11-07T02:31",
    "2021-04-03T15:00",
    "2020-03-01T00:00",
    "1970-01-01T00:00",
]
_WORD_FIELDS, _DATE_FIELDS = ["kind", "tags"], ["made", "visits"]
_NUMBER_FIELDS = ["count", "sizes", "price", "rating"]
_FIELDS = [*_WORD_FIELDS, *_NUMBER_FIELDS, *_DATE_FIELDS, "open"]


class Sampler(Random):
    def __init__(self, seed: int, families: Collection[str] = FAMILIES) -> None:
        if strangers := set(families) - set(FAMILIES):
            raise ValueError(f"{sorted(strangers)} are not among the families {FAMILIES}")
        super().__init__(seed)
        self.families = families

    def document(self) -> Json:
        """It has both texts. Any other field may be absent, null or an empty array."""
        document: Json = {"title": self.words(1, 6), "body": f"{self.words(2, 60)} stone"}
        for field in _FIELDS:
            if self.chance(0.8):
                values = [self.value(field) if self.chance(0.9) else None for _ in range(self.randrange(4))]
                document[field] = values if field in ARRAYS else next(iter(values), self.value(field))
        return document

    def request(self) -> Json:
        request: Json = {"query": self.query(2)} | self.some(
            size=self.choice([0, 3, 50]), track_total_hits=20
        )
        if "sort" in self.families and self.chance(0.6):
            request |= self.sorting() | self.some(post_filter=self.leaf())
        if "search_after" not in request:
            request |= self.some(**{"from": self.randrange(8)})
        if "aggregations" in self.families and self.chance(0.6):
            request["aggs"] = self.aggregations(2, outermost=True)
            if self.chance(0.5):
                del request["query"]
        return request

    def chance(self, share: float) -> bool:
        return self.random() < share

    def some(self, **options: Any) -> Json:
        return {name: value for name, value in options.items() if self.chance(0.25)}

    def several(self, make: Callable[[], Any], most: int = 3) -> list[Any]:
        return [make() for _ in range(self.randint(1, most))]

    def words(self, least: int, most: int) -> str:
        return " ".join(self.choices(_WORDS, k=self.randint(least, most)))

    def value(self, field: str) -> Any:
        if field in _WORD_FIELDS:
            return self.choice(_STRINGS[: self.choice([6, len(_STRINGS)])])
        if field in _DATE_FIELDS:
            shift = timedelta(
                minutes=self.choice([10, 30, 600]) * self.randint(-4, 4), milliseconds=self.randint(-1, 0)
            )
            moment = datetime.fromisoformat(self.choice(_MOMENTS)).replace(tzinfo=UTC) + shift
            return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        whole = self.randint(-12, 12)
        return {"open": whole > 0, "price": whole * 1.25, "rating": whole / 10}.get(field, whole)

    # Queries

    def query(self, depth: int) -> Json:
        if not depth or self.chance(0.3):
            return self.leaf()
        boost = self.some(boost=self.choice([0.5, 2, 3.3]))
        if self.chance(0.12):
            return {"constant_score": {"filter": self.query(depth - 1), **boost}}
        if self.chance(0.2):
            choices = self.several(lambda: self.query(depth - 1))
            return {"dis_max": {"queries": choices, "tie_breaker": self.choice([0, 0.3]), **boost}}
        shares = {"must": 0.3, "filter": 0.2, "should": 0.7, "must_not": 0.4}
        clauses = {
            role: self.several(lambda: self.query(depth - 1), 4 if role == "should" else 1)
            for role, share in shares.items()
            if self.chance(share)
        }
        return {"bool": clauses | boost | self.some(minimum_should_match=self.choice([1, 2, -1, "50%"]))}

    def leaf(self) -> Json:
        if "text" in self.families and self.chance(0.5):
            return self.full_text()
        if "patterns" in self.families and self.chance(0.2):
            return self.pattern()
        field = self.choice(_FIELDS)
        makers: list[Callable[[], Json]] = [
            lambda: {"term": {field: {"value": self.value(field), **self.some(boost=2)}}},
            lambda: {"terms": {field: self.several(lambda: self.value(field), 6)}},
            lambda: {"match": {field: self.value(field)}},
            lambda: {"range": {field: self.bounds(field)}},
            lambda: {"range": {field: self.bounds(field)}},
            lambda: {"exists": {"field": self.choice([*_FIELDS, "title", "unmapped"])}},
            lambda: {"ids": {"values": self.several(lambda: document_id(self.randrange(50)), 20)}},
            lambda: {"query_string": {"query": self.query_string()}},
        ]
        return self.choice(makers)()

    def bounds(self, field: str) -> Json:
        low, high = sorted(self.value(field) for _ in range(2))
        ends = [(self.choice(["gt", "gte"]), low), (self.choice(["lt", "lte"]), high)]
        bounds = dict(self.sample(ends, self.randint(1, 2)))
        if field in _DATE_FIELDS and self.chance(0.5):
            forms = [f"{low[:19]}||/d", f"{low[:19]}||+1M/w", high[:10], "now-3y/M"]
            return {end: self.choice(forms) for end in bounds} | self.some(time_zone=self.choice(_ZONES))
        if field == "count" and self.chance(0.3):
            return {end: at + 0.5 for end, at in bounds.items()}
        return bounds

    def query_string(self) -> str:
        clauses = ["kind:(a OR ab)", "tags:A", "count:[-3 TO 5}", "price:>=2.5", "open:true", "_exists_:tags"]
        clauses += [
            "made:[2020-01-01 TO *]",
            *(["tags:a*", "kind:a?b"] if "patterns" in self.families else []),
        ]
        chosen = self.several(lambda: self.choice(["", "", "+", "NOT "]) + self.choice(clauses))
        return self.choice([" ", " AND ", " OR "]).join(chosen)

    def pattern(self) -> Json:
        kind, field = self.choice(["prefix", "wildcard", "wildcard", "term"]), self.choice(_WORD_FIELDS)
        text = self.value(field)
        if kind == "wildcard":
            text = "".join(self.choice([letter, letter, "?", "*", f"\\{letter}"]) for letter in text)
        cut = self.randint(1, 3) if kind == "prefix" else None
        return {kind: {field: {"value": text[:cut], "case_insensitive": kind == "term" or self.chance(0.3)}}}

    def full_text(self) -> Json:
        field, text = self.choice(["title", "body"]), self.words(1, 3)
        options = self.some(operator="and", minimum_should_match=2, boost=1.5)
        both = {"fields": ["title^2", "body"], "type": self.choice(["best_fields", "most_fields", "phrase"])}
        choices: list[Json] = [
            {"match": {field: {"query": text, **options}}},
            {"match_phrase": {field: text}},
            {"term": {field: self.choice(_WORDS)}},
            {"multi_match": {"query": text, **both, **self.some(tie_breaker=0.4)}},
        ]
        return self.choice(choices)

    def sorting(self) -> Json:
        fields = self.sample([*_FIELDS, "_score"], self.randint(1, 3))
        keys, after = [], []
        for field in fields:
            options = {"order": self.choice(["asc", "desc"])}
            value = self.choice([0.5, 1, 2]) if field == "_score" else self.value(field)
            if field != "_score":
                own = [value] if field in _WORD_FIELDS + _NUMBER_FIELDS else []
                options |= self.some(missing=self.choice(["_first", *own]), mode=self.choice(["min", "max"]))
            keys.append({field: options})
            after.append(None if field in _WORD_FIELDS and self.chance(0.2) else value)
        paging = {} if fields == ["_score"] else self.some(search_after=after)
        return {"sort": keys} | paging | self.some(track_scores=True)

    # Aggregations

    def aggregations(self, depth: int, *, outermost: bool = False) -> Json:
        made: Json = {}
        for name in ("first", "second")[: self.randint(1, 2)]:
            if self.chance(0.25 if outermost else 0.5):
                made[name] = self.metric()
                continue
            subs = self.aggregations(depth - 1) if depth and self.chance(0.6) else {}
            body = self.composite() if outermost and self.chance(0.15) else self.buckets(outermost)
            if "terms" in body and self.chance(0.25):
                subs["rank"] = {
                    self.choice(["min", "sum", "cardinality"]): {"field": self.choice(_NUMBER_FIELDS)}
                }
                body["terms"]["order"] = {"rank": self.choice(["asc", "desc"])}
            made[name] = body | ({"aggs": subs} if subs else {})
        return made

    def source(self, fields: list[str]) -> Json:
        field = self.choice(fields)
        return {"field": field} | self.some(missing=self.value(field))

    def metric(self) -> Json:
        kind = self.choice(["min", "max", "sum", "avg", "stats", "value_count", "cardinality"])
        counts = kind in ("value_count", "cardinality")
        return {kind: self.source(_FIELDS if counts else _NUMBER_FIELDS + _DATE_FIELDS)}

    def buckets(self, outermost: bool) -> Json:
        makers: list[Callable[[], Json]] = [
            lambda: {"terms": self.terms()},
            lambda: {"terms": self.terms()},
            lambda: {"histogram": self.histogram()},
            lambda: {"date_histogram": self.date_histogram(outermost)},
            lambda: {"date_histogram": self.date_histogram(outermost)},
            lambda: {"range": self.source(_NUMBER_FIELDS) | {"ranges": self.several(self.interval)}},
            lambda: {"filter": self.query(1)},
            lambda: {
                "filters": {"filters": {"x": self.leaf(), "y": self.leaf()}, **self.some(other_bucket=True)}
            },
            lambda: {"missing": {"field": self.choice([*_FIELDS, "unmapped"])}},
        ]
        return self.choice(makers)()

    def terms(self) -> Json:
        source = self.source(_FIELDS)
        order = {self.choice(["_key", "_count"]): self.choice(["asc", "desc"])}
        options = self.some(size=self.choice([1, 3, 40]), order=order, min_doc_count=self.choice([0, 2]))
        if source["field"] in _WORD_FIELDS:
            options |= self.choice([{}, self.some(include="[aA].*"), self.some(exclude=["a", "B"])])
        return source | options

    def histogram(self) -> Json:
        bounds = {self.choice(["extended_bounds", "hard_bounds"]): {"min": self.choice([-20, -4]), "max": 7}}
        options = self.some(
            offset=self.choice([0.5, -1]), min_doc_count=self.choice([1, 3]), keyed=True, **bounds
        )
        return self.source(_NUMBER_FIELDS) | {"interval": self.choice([0.7, 2, 5])} | options

    def interval(self) -> Json:
        low, high = sorted(self.choice([-5, -0.3, 0, 0.1, 1, 2.5, 7]) for _ in range(2))
        return self.choice([{"from": low}, {"to": high}, {"from": low, "to": high}])

    def date_steps(self) -> Json:
        if self.chance(0.35):
            steps = {"fixed_interval": self.choice(["45m", "90m", "2h", "12h", "10d"])}
        else:
            steps = {
                "calendar_interval": self.choice(
                    ["minute", "hour", "day", "day", "week", "month", "quarter", "year"]
                )
            }
        zone = {"time_zone": self.choice(_ZONES)} if self.chance(0.7) else {}
        return steps | zone | self.some(offset=self.choice(["+6h", "-30m"]))

    def date_histogram(self, outermost: bool) -> Json:
        """Empty buckets are asked for only where they stay few."""
        body = self.source(_DATE_FIELDS) | self.date_steps()
        body |= {} if "missing" in body else self.some(format="yyyy-MM-dd HH:mm XXX")
        if outermost and body.get("calendar_interval") in ("quarter", "year"):
            return body | self.some(extended_bounds={"min": 0, "max": NOW})
        if outermost and self.chance(0.4):
            start = int(datetime.fromisoformat(self.choice(_MOMENTS)).replace(tzinfo=UTC).timestamp()) * 1000
            span = 4 * 3_600_000 if body.get("calendar_interval") == "minute" else 3 * 86_400_000
            return body | {"hard_bounds": {"min": start - span, "max": start + span}}
        return body | {"min_doc_count": 1}

    def composite(self) -> Json:
        sources, after = [], {}
        for field in self.sample(_FIELDS, self.randint(1, 2)):
            body = {"field": field} | self.some(order="desc", missing_bucket=True)
            if "missing_bucket" in body:
                body |= self.some(missing_order=self.choice(["first", "last"]))
            kind, value = "terms", NOW - 10**11 if field in _DATE_FIELDS else self.value(field)
            if field in _DATE_FIELDS and self.chance(0.7):
                kind, body = "date_histogram", body | self.date_steps()
            elif field in _NUMBER_FIELDS and self.chance(0.5):
                kind, body = "histogram", body | {"interval": 2.5}
            sources.append({field: {kind: body}})
            after[field] = None if "missing_bucket" in body and self.chance(0.3) else value
        return {
            "composite": {
                "sources": sources,
                **self.some(size=4),
                **({"after": after} if self.chance(0.5) else {}),
            }
        }


def document_id(number: int) -> str:
    """They sort in the order in which the documents are indexed."""
    return f"{number:06}"
