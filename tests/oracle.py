"""A naive search engine: every document is scored by itself, straight from the request's JSON."""

import math
from collections import Counter
from functools import cache

from numpy import float32

from esplan.schema.norms import LENGTHS

GAP = 100


def values(doc, field):
    held = doc.get(field, [])
    return held if isinstance(held, list) else [held]


def positions(doc, field):
    found, at = {}, 0
    for text in values(doc, field):
        for word in text.split():
            found.setdefault(word, []).append(at)
            at += 1
        at += GAP
    return found


@cache
def kept_length(length):
    return max(kept for kept in LENGTHS if kept <= length)


class Oracle:
    """`counted` are the documents behind the statistics: the deleted ones too, until a merge."""

    def __init__(self, counted, text_fields=("title", "body"), k1=1.2, b=0.75):
        self.text_fields, self.k1, self.b = text_fields, float32(k1), float32(b)
        self.held = {}
        self.doc_freq, self.doc_count, self.tokens = Counter(), Counter(), Counter()
        for doc in counted:
            for field in (*text_fields, "tag"):
                held = positions(doc, field) if field != "tag" else {tag: [0] for tag in values(doc, field)}
                length = sum(map(len, held.values()))
                self.held[id(doc), field] = held, kept_length(length) if field != "tag" else 1
                self.doc_freq.update((field, term) for term in held)
                self.doc_count[field] += bool(held)
                self.tokens[field] += length

    def score(self, query, doc, boost=1.0):
        """None if the document does not match."""
        ((kind, body),) = query.items()
        if kind in ("term", "match", "match_phrase", "range"):
            ((field, body),) = body.items()
            body = {"field": field, **body}
        return getattr(self, kind)(body, doc, float32(boost) * float32(body.get("boost", 1)))

    def bm25(self, field, terms, freq, doc, boost):
        if not freq:
            return None
        count = self.doc_count[field]
        idfs = [
            math.log(1 + (count - self.doc_freq[field, t] + 0.5) / (self.doc_freq[field, t] + 0.5))
            for t in terms
        ]
        weight = boost * (1 + self.k1) * float32(sum(float(float32(idf)) for idf in idfs))
        length, average = float32(self.held[id(doc), field][1]), float32(self.tokens[field] / count)
        return weight - weight / (
            1 + float32(freq) * (1 / (self.k1 * (1 - self.b + self.b * length / average)))
        )

    def term(self, body, doc, boost):
        field, term = body["field"], body["value"]
        return self.bm25(field, [term], len(self.held[id(doc), field][0].get(term, ())), doc, boost)

    def match(self, body, doc, boost):
        terms = [{"term": {body["field"]: {"value": word}}} for word in body["query"].split()]
        return self.bool({"must" if body.get("operator") == "and" else "should": terms}, doc, boost)

    def match_phrase(self, body, doc, boost):
        words, held = body["query"].split(), self.held[id(doc), body["field"]][0]
        starts = set.intersection(*[{at - i for at in held.get(word, ())} for i, word in enumerate(words)])
        return self.bm25(body["field"], words, len(starts), doc, boost)

    def range(self, body, doc, boost):
        low, high = body.get("gte", -math.inf), body.get("lt", math.inf)
        return boost if any(low <= value < high for value in values(doc, body["field"])) else None

    def terms(self, body, doc, boost):
        return boost if set(body["tag"]) & set(values(doc, "tag")) else None

    def exists(self, body, doc, boost):
        return boost if values(doc, body["field"]) else None

    def match_all(self, body, doc, boost):
        return boost

    def constant_score(self, body, doc, boost):
        return None if self.score(body["filter"], doc) is None else boost

    def boosting(self, body, doc, boost):
        score = self.score(body["positive"], doc)
        factor = 1 if self.score(body["negative"], doc) is None else body["negative_boost"]
        return None if score is None else float32(float(score) * factor * float(boost))

    def dis_max(self, body, doc, boost):
        scores = self.matching(body["queries"], doc, boost)
        return float32(max(scores) + (sum(scores) - max(scores)) * body["tie_breaker"]) if scores else None

    def bool(self, body, doc, boost):
        must, filter, should, must_not = (
            body.get(key, []) for key in ("must", "filter", "should", "must_not")
        )
        required, optional = self.matching(must, doc, boost), self.matching(should, doc, boost)
        least = body.get("minimum_should_match", int(bool(should) and not must and not filter))
        if len(required) < len(must) or len(optional) < least:
            return None
        if len(self.matching(filter, doc, 1)) < len(filter) or self.matching(must_not, doc, 1):
            return None
        return float32(sum(required)) + float32(sum(optional))

    def matching(self, queries, doc, boost):
        return [float(score) for query in queries if (score := self.score(query, doc, boost)) is not None]
