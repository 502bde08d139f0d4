"""Aggregations by their definitions, one document at a time."""

import itertools
import math
from collections import defaultdict

import numpy as np


def aggregate(aggs, docs):
    results = {}
    for name, entry in aggs.items():
        ((kind, body),) = ((kind, body) for kind, body in entry.items() if kind != "aggs")
        subs = entry.get("aggs", {})
        results[name] = KINDS[kind](
            body, docs, lambda docs, subs=subs: {"doc_count": len(docs), **aggregate(subs, docs)}
        )
    return results


def values(body, doc):
    held = doc.get(body["field"], [])
    held = held if isinstance(held, list) else [held]
    return held or ([body["missing"]] if "missing" in body else [])


def all_values(body, docs):
    return [value for doc in docs for value in values(body, doc)]


def grouped(docs, keys_of):
    groups = defaultdict(list)
    for doc in docs:
        for key in set(keys_of(doc)):
            groups[key].append(doc)
    return groups


def matches(query, doc):
    ((field, bounds),) = query["range"].items()
    return any(bounds["gte"] <= value < bounds["lt"] for value in values({"field": field}, doc))


def terms(body, docs, bucket):
    groups = grouped(docs, lambda doc: values(body, doc))
    keys = sorted(groups, reverse="order" in body)
    if "order" not in body:
        keys.sort(key=lambda key: -len(groups[key]))
    return {
        "doc_count_error_upper_bound": 0,
        "sum_other_doc_count": sum(len(groups[key]) for key in keys[body["size"] :]),
        "buckets": [{"key": key, **bucket(groups[key])} for key in keys[: body["size"]]],
    }


def histogram(body, docs, bucket):
    width = body["interval"]
    groups = grouped(docs, lambda doc: (math.floor(value / width) for value in values(body, doc)))
    slots = range(min(groups), max(groups) + 1) if groups else ()
    shown = [slot for slot in slots if len(groups[slot]) >= body["min_doc_count"]]
    return {"buckets": [{"key": slot * width, **bucket(groups[slot])} for slot in shown]}


def ranges(body, docs, bucket):
    def inside(interval, doc):
        return any(interval["from"] <= value < interval["to"] for value in values(body, doc))

    intervals = sorted(body["ranges"], key=lambda interval: (interval["from"], interval["to"]))
    return {"buckets": [{**each, **bucket([doc for doc in docs if inside(each, doc)])} for each in intervals]}


def filters(body, docs, bucket):
    return {"buckets": [bucket([doc for doc in docs if matches(query, doc)]) for query in body["filters"]]}


def composite(body, docs, bucket):
    sources = {name: source["terms"] for each in body["sources"] for name, source in each.items()}
    groups = grouped(
        docs, lambda doc: itertools.product(*(values(source, doc) or [None] for source in sources.values()))
    )
    keys = sorted(groups, key=lambda key: [(part is not None, part) for part in key])[: body["size"]]
    buckets = [{"key": dict(zip(sources, key, strict=True)), **bucket(groups[key])} for key in keys]
    return {"buckets": buckets, **({"after_key": buckets[-1]["key"]} if buckets else {})}


def stats(body, docs, _):
    found = all_values(body, docs)
    total = math.fsum(found)
    average = total / len(found) if found else None
    return {
        "count": len(found),
        "min": min(found, default=None),
        "max": max(found, default=None),
        "avg": average,
        "sum": total,
    }


def percentiles(body, docs, _):
    found = all_values(body, docs)
    return {
        "values": {
            str(percent): np.percentile(found, percent) if found else None for percent in body["percents"]
        }
    }


KINDS = {
    "terms": terms,
    "histogram": histogram,
    "range": ranges,
    "filters": filters,
    "composite": composite,
    "stats": stats,
    "percentiles": percentiles,
    "filter": lambda body, docs, bucket: bucket([doc for doc in docs if matches(body, doc)]),
    "missing": lambda body, docs, bucket: bucket([doc for doc in docs if not values(body, doc)]),
    "avg": lambda body, docs, _: {"value": stats(body, docs, _)["avg"]},
    "max": lambda body, docs, _: {"value": stats(body, docs, _)["max"]},
    "value_count": lambda body, docs, _: {"value": len(all_values(body, docs))},
    "cardinality": lambda body, docs, _: {"value": len(set(all_values(body, docs)))},
}
