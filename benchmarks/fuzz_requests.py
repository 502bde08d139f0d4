"""Send mutated requests to an engine in this process. None may end in a 500, a hang or a crash.

    NUMBA_BOUNDSCHECK=1 ESPLAN_JIT=always python benchmarks/fuzz_requests.py -n 100000

A file of requests has one a line: ["POST /fuzz/_search", {...}].
"""

import argparse
import copy
import faulthandler
import json
import resource
import signal
import sys
import traceback
from collections import Counter
from pathlib import Path
from random import Random
from urllib.parse import quote

import esplan
from esplan.cli.workload import MAPPINGS, sample_document, sample_requests
from esplan.rest.handler import respond
from esplan.rest.router import find

REQUESTS_PER_ENGINE = 200
ODD_VALUES = [
    *(None, True, False, [], {}, [[]], [None], [{}], {"": {}}, {"a": None}),
    *(
        0,
        -1,
        1,
        2,
        0.5,
        -0.0,
        1e-30,
        1e39,
        1e308,
        -1e308,
        70_000,
        2**31 - 1,
        2**31,
        -(2**31),
        2**63,
        2**64 - 1,
    ),
    *(
        "",
        " ",
        "*",
        ".",
        "a..b",
        "\0",
        "é😀",
        "²",
        "NaN",
        "-1",
        "1e999",
        "9" * 5000,
        "now/",
        "1d",
        "0s",
        "(" * 300,
    ),
    *("_id", "_index", "_source", "_score", "_doc", "_seq_no", "parts.size", *MAPPINGS["properties"]),
]
PUNCTUATION = "\\\"'()[]{}<>*?~^:/|+-!&.,;=%#@ 09"
TEMPLATE = {"settings": {"refresh_interval": "5s"}, "mappings": MAPPINGS, "aliases": {"a": {"routing": "1"}}}
SCRIPT = {"source": "ctx._source.byte = params.n", "params": {"n": 1}}
ANALYSIS = {
    "analyzer": {"a": {"tokenizer": "standard", "filter": ["f"]}},
    "filter": {"f": {"type": "shingle"}},
}
OTHER_SEEDS = [
    ("PUT /other", TEMPLATE | {"settings": {"number_of_shards": 2, "analysis": ANALYSIS}}),
    ("PUT /fuzz/_mapping", {"properties": {"new": {"type": "date", "format": "yyyy", "null_value": "2000"}}}),
    ("PUT /fuzz/_settings", {"index": {"max_result_window": 500, "refresh_interval": "1s"}}),
    ("PUT /_template/t", {"index_patterns": ["other*"], "order": 1, **TEMPLATE}),
    ("PUT /_component_template/c", {"template": TEMPLATE, "version": 1}),
    (
        "PUT /_index_template/t",
        {"index_patterns": ["o*"], "priority": 1, "composed_of": [], "template": TEMPLATE},
    ),
    (
        "POST /_aliases",
        {"actions": [{"add": {"index": "fuzz", "alias": "a", "filter": {"term": {"byte": 1}}}}]},
    ),
    ("PUT /fuzz/_alias/b", {"routing": "1", "is_write_index": True}),
    ("PUT /_cluster/settings", {"transient": {"search.max_buckets": 1000, "action.auto_create_index": "*"}}),
    ("PUT /fuzz/_doc/1", sample_document(1, Random(0))),
    ("POST /fuzz/_update/1", {"script": SCRIPT, "upsert": {"byte": 1}}),
    (
        "POST /_bulk",
        [{"index": {"_index": "fuzz", "_id": "1"}}, {"text": "a"}, {"delete": {"_index": "fuzz", "_id": 2}}],
    ),
    (
        "POST /fuzz/_bulk",
        [{"update": {"_id": "1"}}, {"doc": {"byte": 1}}, {"create": {"routing": "a"}}, {"a": {"b": 1}}],
    ),
    ("POST /fuzz/_mget", {"docs": [{"_id": "1", "_source": ["text"], "stored_fields": ["byte"]}]}),
    ("POST /fuzz/_msearch", [{"index": "fuzz", "routing": "1"}, {"size": 1}]),
    ("POST /fuzz/_search?q=text:fox~1%20AND%20byte:[1%20TO%205]&scroll=1m", {"slice": {"id": 0, "max": 2}}),
    (
        "POST /fuzz/_search/template",
        {"source": {"query": {"match": {"text": "{{a}}"}}}, "params": {"a": "fox"}},
    ),
    ("POST /fuzz/_explain/1", {"query": {"match": {"text": "fox"}}}),
    ("POST /fuzz/_validate/query?explain", {"query": {"regexp": {"keyword": "f[a-z]{1,2}|d.*"}}}),
    ("POST /fuzz/_delete_by_query", {"query": {"term": {"byte": 1}}, "max_docs": 1}),
    ("POST /fuzz/_update_by_query", {"script": SCRIPT, "max_docs": 2}),
    ("POST /_reindex", {"source": {"index": "fuzz", "size": 2}, "dest": {"index": "copy"}, "max_docs": 3}),
    (
        "POST /_analyze",
        {"tokenizer": {"type": "ngram", "max_gram": 2}, "filter": ["lowercase"], "text": "A fox"},
    ),
    ("POST /fuzz/_termvectors/1", {"fields": ["text"], "term_statistics": True}),
    ("POST /fuzz/_field_caps", {"fields": ["*"], "index_filter": {"range": {"byte": {"gt": 1}}}}),
    ("PUT /_scripts/s", {"script": {"lang": "painless", "source": "doc['byte'].value * 2 + Math.log(3)"}}),
    ("POST /_search/scroll", {"scroll_id": "a", "scroll": "1m"}),
    ("POST /fuzz/_split/halves", {"settings": {"number_of_shards": 4}}),
    *((line, None) for line in ("GET /fuzz", "GET /fuzz/_doc/1", "GET /_cat/shards", "GET /_cat/indices")),
    *((line, None) for line in ("GET /_stats", "GET /_cluster/health", "POST /fuzz/_pit?keep_alive=1m")),
    *((line, None) for line in ("GET /_alias/a", "GET /%3Cf-{now%2Fd}%3E", "POST /fuzz/_forcemerge")),
]


class Hang(BaseException):
    pass


def places(value):
    """Every container with each of its keys."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def scrambled(text, random):
    start = random.randint(0, len(text))
    return text[:start] + random.choice(["", *PUNCTUATION]) + text[start + random.randint(0, 2) :]


def mutate_body(body, donor, random):
    spots, gifts = list(places(body)), list(places(donor))
    if not spots:
        return
    leaves = [(holder, key) for holder, key in spots if not isinstance(holder[key], dict | list)]
    dice = random.random()
    holder, key = random.choice(leaves if leaves and dice < 0.5 else spots)
    if dice < 0.5 and (alike := [odd for odd in ODD_VALUES if type(odd) is type(holder[key])]):
        holder[key] = copy.deepcopy(random.choice(alike))  # It passes the grammar, and so gets further.
    elif dice < 0.6:
        del holder[key]
    elif dice < 0.75 and gifts:
        giver, name = random.choice(gifts)
        holder[name if isinstance(holder, dict) and isinstance(name, str) else key] = copy.deepcopy(
            giver[name]
        )
    elif dice < 0.8 and isinstance(holder, dict):
        holder[str(random.choice(ODD_VALUES))] = holder.pop(key)
    elif dice < 0.9 and isinstance(holder[key], str):
        holder[key] = scrambled(holder[key], random)
    else:
        holder[key] = copy.deepcopy(random.choice(ODD_VALUES))


def as_text(body):
    """A list stands for NDJSON."""
    lines = body if isinstance(body, list) else [] if body is None else [body]
    return "".join(json.dumps(line) + "\n" for line in lines)


def read_requests(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path else []


def mutated(seeds, random):
    line, body = copy.deepcopy(random.choice(seeds))
    method, target = line.split(" ", 1)
    if body is None or random.random() < 0.05:
        name = random.choice(sorted(find(method, target)[0].params))
        target += f"{'&' if '?' in target else '?'}{name}={quote(str(random.choice(ODD_VALUES)).lower())}"
    for _ in range(random.choice([1, 1, 1, 1, 2, 3])):
        mutate_body(body, random.choice(seeds)[1], random)
    text = as_text(body)
    if random.random() < 0.05:
        target, text = (
            (scrambled(target, random), text) if random.random() < 0.5 else (target, scrambled(text, random))
        )
    return method, target, text


def loaded_engine(setup, random):
    engine = esplan.memory(deterministic=True)
    index = engine.create_index(
        "fuzz", mappings=MAPPINGS, settings={"number_of_shards": random.choice([1, 2])}
    )
    for start in (0, 15):
        index.bulk((sample_document(n, random) | {"_id": n} for n in range(start, start + 20)), refresh=True)
    for request in setup:
        send(engine, *request)
    return engine


def send(engine, method, target, text):
    return respond(engine.node, method, target, {"content-type": "application/json"}, text.encode())


def outcome(engine, request, seconds):
    """The status. For a failure that must not happen, its kind and its place in the source."""
    signal.alarm(seconds)
    try:
        return send(engine, *request).status
    except RecursionError:
        return 400
    except (Exception, Hang) as error:
        if getattr(error, "status", 500) < 500:
            return error.status
        ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "/esplan/" in frame.filename]
        return f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}"
    finally:
        signal.alarm(0)


def raise_hang(*_):
    raise Hang


def add_limits(parser):
    parser.add_argument("-n", type=int, default=10_000, help="requests to send")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--memory", type=int, default=4, help="the cap on the process's data, in GB")
    parser.add_argument("--timeout", type=int, default=60, help="seconds after which a request has hung")


def confine(args):
    resource.setrlimit(resource.RLIMIT_DATA, (args.memory << 30, args.memory << 30))
    signal.signal(signal.SIGALRM, raise_hang)
    faulthandler.enable()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=Path, help="more requests to mutate")
    parser.add_argument("--setup", type=Path, help="requests that prepare each new engine")
    add_limits(parser)
    args = parser.parse_args()
    confine(args)
    seeds = [*OTHER_SEEDS * 2, *(("POST /fuzz/_search", body) for body in sample_requests())]
    setup = [(*line.split(), as_text(body)) for line, body in read_requests(args.setup)]
    seeds += read_requests(args.seeds)
    random, outcomes = Random(args.seed), Counter()
    for start in range(0, args.n, REQUESTS_PER_ENGINE):
        with loaded_engine(setup, random) as engine:
            for _ in range(min(REQUESTS_PER_ENGINE, args.n - start)):
                method, target, text = request = mutated(seeds, random)
                outcomes[result := outcome(engine, request, args.timeout)] += 1
                if isinstance(result, str) and outcomes[result] == 1:
                    print(f"{result}\n    {method} {target[:200]} {text[:1000].strip()}", flush=True)
    print(*(f"{count:7} {result}" for result, count in outcomes.most_common()), sep="\n")
    return any(isinstance(result, str) for result in outcomes)


if __name__ == "__main__":
    sys.exit(main())
