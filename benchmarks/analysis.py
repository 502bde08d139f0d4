"""Time analysis for indexing and for queries, on the `body` of each line of DATA/text.ndjson."""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np
import orjson

from esplan.schema.analysis import Analysis, Analyzer
from esplan.schema.analysis.batch import analyze_batch

BULK = 5_000
ANALYSIS = Analysis({"analyzer": {"shingles": {"tokenizer": "standard", "filter": ["lowercase", "shingle"]}}})


def indexing_seconds(analyzer: Analyzer, texts: list[str]) -> float:
    """The best time of one bulk, which leaves out compiling."""
    rows, times = np.arange(BULK, dtype=np.int32), []
    for first in range(0, len(texts) - BULK + 1, BULK):
        start = time.process_time()
        analyze_batch(analyzer, texts[first : first + BULK], rows)
        times.append(time.process_time() - start)
    return min(times)


def query_seconds(analyzer: Analyzer, queries: list[str]) -> float:
    start = time.process_time()
    for query in queries:
        analyzer.terms(query)
    return (time.process_time() - start) / len(queries)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    with (parser.parse_args().data / "text.ndjson").open("rb") as lines:
        texts = [orjson.loads(line)["body"] for line in islice(lines, 3 * BULK)]
    queries = [" ".join(text.split()[5:8]) for text in texts]
    for name in ("standard", "english", "shingles"):
        analyzer = ANALYSIS.analyzer(name)
        rate, query = BULK / indexing_seconds(analyzer, texts), query_seconds(analyzer, queries)
        print(f"{name:10} {rate:9,.0f} documents/s {query * 1e6:6.1f} µs a query")


if __name__ == "__main__":
    main()
