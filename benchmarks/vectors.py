"""Time knn searches beside faiss and usearch, and measure filtered recall and the cost of rrf.

    python -m benchmarks.vectors DATA [--count N]

DATA holds vectors.npy and vector_queries.npy, of unit length, and text.ndjson, whose `body` they embed.
Every search is one call on one thread, and returns ids and scores. A hit is right if it is as near as the
true tenth neighbour, since many vectors are equal. Times are CPU time. esplan's build includes parsing,
storing and merging the documents, and indexing their text. The peers are built in processes of their own.
"""

import argparse
import gc
import itertools
import json
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np
import usearch.index

import esplan

K, M, EF_CONSTRUCTION = 10, 16, 100
BEAMS = (10, 14, 20, 28, 40, 56, 80, 110, 160, 220, 320)
TARGETS = (0.90, 0.95)
FILTER_SHARES = (1, 0.5, 0.05, 0.001)
WARM_UP_DOCUMENTS = 11_000
VECTOR = {
    "type": "dense_vector",
    "index_options": {"type": "int8_hnsw", "m": M, "ef_construction": EF_CONSTRUCTION},
}


def build_faiss(vectors, folder):
    """Returns the seconds that it took."""
    faiss.omp_set_num_threads(1)
    index, started = faiss.IndexHNSWFlat(vectors.shape[1], M, faiss.METRIC_INNER_PRODUCT), time.process_time()
    index.hnsw.efConstruction = EF_CONSTRUCTION
    index.add(vectors)
    seconds = time.process_time() - started
    faiss.write_index(index, f"{folder}/faiss")
    return seconds


def build_usearch(vectors, folder):
    options, started = {"connectivity": M, "expansion_add": EF_CONSTRUCTION}, time.process_time()
    index = usearch.index.Index(ndim=vectors.shape[1], metric="ip", **options)
    index.add(np.arange(len(vectors)), vectors, threads=1)
    seconds = time.process_time() - started
    index.save(f"{folder}/usearch")
    return seconds


def build(engine, name, documents):
    mappings = {"properties": {"vector": VECTOR, "lot": {"type": "integer"}, "body": {"type": "text"}}}
    index = engine.create_index(name, mappings=mappings, settings={"refresh_interval": -1})
    index.bulk({"_id": number} | document for number, document in enumerate(documents))
    index.force_merge()
    return index


def knn(query, beam, **options):
    return {"field": "vector", "query_vector": query, "k": K, "num_candidates": beam} | options


def ids_of(response):
    return [int(hit["_id"]) for hit in response["hits"]["hits"]]


def contenders(index, folder, queries):
    """For each: the queries as it takes them, a search for a beam, and the ids of a result."""
    first, second = faiss.read_index(f"{folder}/faiss"), usearch.index.Index.restore(f"{folder}/usearch")
    faiss.omp_set_num_threads(1)

    def in_esplan(beam):
        return lambda query: index.search({"knn": knn(query, beam), "_source": False})

    def in_faiss(beam):
        first.hnsw.efSearch = beam
        return lambda query: first.search(query, K)

    def in_usearch(beam):
        second.expansion_search = beam
        return lambda query: second.search(query, K, threads=1)

    return {
        "esplan": (queries.tolist(), in_esplan, ids_of),
        "faiss": (list(queries[:, None]), in_faiss, lambda result: result[1][0]),
        "usearch": (list(queries), in_usearch, lambda result: result.keys),
    }


def timed(search, queries):
    """The mean microseconds of CPU. Results are dropped, as a server drops them."""
    started = time.thread_time()
    for query in queries:
        search(query)
    return (time.thread_time() - started) / len(queries) * 1e6


def tenth_nearest(vectors, queries):
    return np.concatenate([np.partition(part @ vectors.T, -K)[:, -K] for part in np.array_split(queries, 10)])


def recall(vectors, queries, bars, found):
    rows = zip(queries, bars, found, strict=True)
    return statistics.fmean((vectors[ids] @ query >= bar - 1e-6).sum() / K for query, bar, ids in rows)


def compare_speed(searches, vectors, queries):
    bars, curves = tenth_nearest(vectors, queries), {name: [] for name in searches}
    print(f"\n{'beam':>5}" + "".join(f"{name:>18}" for name in searches))
    for beam in BEAMS:
        for name, (own, search, ids) in searches.items():
            found = recall(vectors, queries, bars, map(ids, map(search(beam), own)))
            curves[name].append((found, timed(search(beam), own)))
        print(f"{beam:5}" + "".join("{:9.3f} {:5.0f} µs".format(*curve[-1]) for curve in curves.values()))
        if all(curve[-1][0] >= max(TARGETS) for curve in curves.values()):
            break
    for target in TARGETS:
        micros = {
            name: np.interp(target, *zip(*curve, strict=True), right=np.inf) for name, curve in curves.items()
        }
        ratio = min(micros["faiss"], micros["usearch"]) / micros["esplan"]
        times = ", ".join(f"{name} {each:.0f} µs" for name, each in micros.items())
        print(f"at recall {target:.2f}: {times}; esplan is {ratio:.2f}x as fast as the better peer")


def compare_filters(index, vectors, lots, queries):
    print(f"\n{'kept':>6}" + "".join(f"{f'{beam} candidates':>18}" for beam in (20, 100)))
    for share in FILTER_SHARES:
        bars, cells = tenth_nearest(vectors[lots < share * len(lots)], queries), []
        options = {"filter": {"range": {"lot": {"lt": share * len(lots)}}}} if share < 1 else {}
        for beam in (20, 100):
            bodies = [{"knn": knn(query, beam, **options), "_source": False} for query in queries.tolist()]
            found = recall(vectors, queries, bars, map(ids_of, map(index.search, bodies)))
            cells.append(f"{found:9.3f} {timed(index.search, bodies[:200]):5.0f} µs")
        print(f"{share:6.1%}" + "".join(cells))


def compare_fusion(index, texts, queries):
    matches = [{"match": {"body": " ".join(re.findall("[a-z]{3,}", text.lower())[:3])}} for text in texts]
    sections = [knn(query, 100) for query in queries.tolist()]
    children = [
        [{"standard": {"query": match}}, {"knn": near}] for match, near in zip(matches, sections, strict=True)
    ]
    bodies = {
        "match": [{"query": match} for match in matches],
        "knn": [{"knn": section} for section in sections],
        "rrf": [{"retriever": {"rrf": {"retrievers": pair}}} for pair in children],
    }
    micros = {
        name: min(timed(index.search, [body | {"_source": False} for body in own]) for _ in range(4))
        for name, own in bodies.items()
    }
    ratio = micros["rrf"] / (micros["match"] + micros["knn"])
    print(
        "\n" + ", ".join(f"{name} {each:.0f} µs" for name, each in micros.items()),
        f"= {ratio:.2f}x its children",
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, help="use only the first vectors")
    arguments = parser.parse_args()
    vectors, queries = np.load(arguments.data / "vectors.npy"), np.load(arguments.data / "vector_queries.npy")
    with (arguments.data / "text.ndjson").open("rb") as lines:
        texts = [json.loads(line)["body"] for line in itertools.islice(lines, len(vectors) + len(queries))]
    vectors = vectors[: arguments.count]
    lots = np.random.default_rng(0).permutation(len(vectors))
    pool = ProcessPoolExecutor(2, get_context("spawn"))
    with TemporaryDirectory() as folder, pool, esplan.memory() as engine:
        peers = {
            "faiss": pool.submit(build_faiss, vectors, folder),
            "usearch": pool.submit(build_usearch, vectors, folder),
        }
        fields = zip(vectors, lots.tolist(), texts, strict=False)
        documents = [{"vector": vector, "lot": lot, "body": text[:600]} for vector, lot, text in fields]
        build(engine, "warm-up", documents[:WARM_UP_DOCUMENTS])  # This compiles the kernels.
        started = time.process_time()
        index = build(engine, "all", documents)
        seconds = {"esplan": time.process_time() - started} | {
            name: job.result() for name, job in peers.items()
        }
        print(
            f"{len(vectors):,} vectors built in",
            ", ".join(f"{name} {s:.1f} s" for name, s in seconds.items()),
        )
        gc.freeze()  # Collections are not to pay for the data set.
        compare_speed(contenders(index, folder, queries), vectors, queries)
        compare_filters(index, vectors, lots, queries)
        compare_fusion(index, texts[-len(queries) :], queries)


if __name__ == "__main__":
    main()
