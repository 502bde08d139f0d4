"""Fuzz each small language and the `_bulk` reader. An input that reaches new lines is mutated further.

NUMBA_BOUNDSCHECK=1 ESPLAN_JIT=always python benchmarks/fuzz_grammars.py -n 20000 [LANGUAGE ...]
"""

import argparse
import json
import re
import sys
from collections import Counter
from random import Random

from fuzz_requests import (
    ODD_VALUES,
    PUNCTUATION,
    REQUESTS_PER_ENGINE,
    add_limits,
    confine,
    loaded_engine,
    outcome,
)

LONGEST_INPUT = 600
LINES_TRACED = 100_000  # Of one request. Tracing a long loop to its end would pass for a hang.
_TOKEN = re.compile(r"\w+|\W")


def searching(query):
    return "POST", "/fuzz/_search", json.dumps({"query": query})


# For each language: the request that carries a text, and the texts to start from.
LANGUAGES = {
    "query_string": (
        lambda text: searching({"query_string": {"query": text, "default_field": "text"}}),
        [
            '+quick -"lazy dog"~2^3 AND (fox OR NOT br*n) && !d?g~1 || text.\\*:/fo[a-z]/',
            "byte:[1 TO *} date:{2024-01-01 TO now/d] short:>=5 _exists_:ip keyword:(a b)^0.5 *:*",
        ],
    ),
    "simple_query_string": (
        lambda text: searching({"simple_query_string": {"query": text, "fields": ["text", "keyword"]}}),
        ['quick + (fox | -"lazy dog"~2) bro* quik~1 \\+'],
    ),
    "regexp": (
        lambda text: searching({"regexp": {"keyword": text}}),
        ['(f[a-z]{1,3}|d.g)+x?"lit"\\d*', "~(ab)&@|#<1-20>[^\\w.-]{2,}"],
    ),
    "date_math": (
        lambda text: searching({"range": {"date": {"lte": text, "time_zone": "Europe/Berlin"}}}),
        ["now-1y+2M-3w+4d/h-5m+6s/d", "2024-02-29T01:02:03.456+05:30||+1M/w"],
    ),
    "painless": (
        lambda text: searching({"script_score": {"query": {"match_all": {}}, "script": text}}),
        [
            "Math.log(2 + doc['double'].value) * _score + (doc['byte'].size() == 0 ? 1L : (int) 2.5f << 1)",
            "def m = ['a': [1, 2]]; int t = 0; for (x in m.a) { if (x > 1) break; t += x } return t;",
            "String s = doc['keyword'].value + 1; while (s.length() < 9) s += 'a'; s.indexOf('a') + 1",
            "int f(int n) { n < 2 ? 1 : f(n - 1) } int[] a = new int[3]; a[0] = f(3); [3, 1].stream()"
            ".map(x -> x * a[0]).count() + doc['date'].value.getYear() + (params.z?.y ?: 1)",
        ],
    ),
    "bulk": (
        lambda text: ("POST", "/fuzz/_bulk?refresh", text),
        [
            '{"index":{"_id":"1","routing":"r","version":3,"version_type":"external"}}\n{"byte":1,"a":{"b":[1]}}\n',
            '{"update":{"_id":2,"if_seq_no":1,"if_primary_term":1}}\r\n{"doc":{"text":"a"}}\n{"delete":{"_id":3}}\n',
            '{"create":{}}\n{"date":"2024-01-01","parts":[{"size":1}]}\n\n{"index":{"_index":"b"}}\n{}\n',
        ],
    ),
}


class Coverage:
    """The steps from one line of esplan to the next that have been taken."""

    def __init__(self):
        self.steps, self.lines_left = set(), 0

    def start(self):
        self.lines_left = LINES_TRACED
        sys.settrace(self)

    def __call__(self, frame, event, argument):
        if "/esplan/" not in frame.f_code.co_filename:
            return None
        previous = 0

        def on_line(frame, event, argument):
            nonlocal previous
            self.steps.add((frame.f_code, previous, frame.f_lineno))
            previous, self.lines_left = frame.f_lineno, self.lines_left - 1
            if not self.lines_left:
                sys.settrace(None)
            return on_line

        return on_line


def mutated(corpus, random):
    tokens, donor = (_TOKEN.findall(random.choice(corpus)) for _ in range(2))
    start, cut = random.randint(0, len(tokens)), random.randint(0, len(donor))
    gift = donor[cut : cut + random.choice([1, 1, 3, 10])]
    tokens[start : start + random.choice([0, 1, 1, 4])] = random.choice(
        [[], gift, gift, gift * 30, [random.choice(PUNCTUATION)], [str(random.choice(ODD_VALUES))]]
    )
    return "".join(tokens)[:LONGEST_INPUT]


def fuzz(name, args):
    (carry, corpus), random = LANGUAGES[name], Random(args.seed)
    coverage, outcomes = Coverage(), Counter()
    for start in range(0, args.n, REQUESTS_PER_ENGINE):
        with loaded_engine([], random) as engine:
            for _ in range(min(REQUESTS_PER_ENGINE, args.n - start)):
                text, known = mutated(corpus, random), len(coverage.steps)
                coverage.start()
                outcomes[result := outcome(engine, carry(text), args.timeout)] += 1
                sys.settrace(None)
                if isinstance(result, str) and outcomes[result] == 1:
                    print(f"{result}\n    {text!r}", flush=True)
                elif len(coverage.steps) > known:
                    corpus.append(text)
    print(
        f"{name}: {len(coverage.steps)} steps covered by {len(corpus)} inputs; {dict(outcomes)}", flush=True
    )
    return any(isinstance(result, str) for result in outcomes)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("languages", nargs="*", default=LANGUAGES, help=" ".join(LANGUAGES))
    add_limits(parser)
    args = parser.parse_args()
    confine(args)
    return max(fuzz(name, args) for name in args.languages)


if __name__ == "__main__":
    sys.exit(main())
