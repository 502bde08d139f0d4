"""One question, asked four ways of the docstrings of Python's own library: BM25, kNN, RRF and a reranker.

    python examples/hybrid/search.py "erase a folder with all its files" [--models]

With --models, all-MiniLM-L6-v2 and a cross-encoder come from the model hub (about 180 MB, with the
`examples` extra). Without, counts of letter triples stand in for them: those know spelling, not meaning.
"""

import argparse
import importlib
import inspect
import zlib

import numpy as np

import esplan

MODULES = (
    "os",
    "shutil",
    "tempfile",
    "random",
    "statistics",
    "math",
    "itertools",
    "textwrap",
    "heapq",
    "time",
)
MAPPINGS = {
    "properties": {"text": {"type": "text", "analyzer": "english"}, "vector": {"type": "dense_vector"}}
}


def docstrings():
    for module in map(importlib.import_module, MODULES):
        for name, function in inspect.getmembers(module, inspect.isroutine):
            if function.__doc__ and not name.startswith("_"):
                yield f"{module.__name__}.{name}", " ".join(function.__doc__.split())[:300]


def downloaded_models():
    from sentence_transformers import CrossEncoder, SentenceTransformer

    embedder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    judge = CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2")
    return embedder.encode, lambda question, texts: judge.predict([(question, text) for text in texts])


def stand_ins():
    def embed(text):
        padded = f"  {text.lower()} ".encode()
        counts = np.bincount(
            [zlib.crc32(padded[at : at + 3]) % 512 for at in range(len(padded) - 2)], minlength=512
        )
        return counts / np.linalg.norm(counts)

    return embed, lambda question, texts: [embed(question) @ embed(text.partition(". ")[0]) for text in texts]


def retrievers(question):
    words = {"standard": {"query": {"match": {"text": question}}}}
    vector = {"text_embedding": {"model_id": "embedder", "model_text": question}}
    meaning = {"knn": {"field": "vector", "query_vector_builder": vector, "k": 20, "num_candidates": 100}}
    fused = {"rrf": {"retrievers": [words, meaning], "rank_window_size": 20}}
    reranking = {"field": "text", "inference_id": "judge", "inference_text": question, "rank_window_size": 20}
    reranked = {"text_similarity_reranker": {"retriever": fused} | reranking}
    return {"BM25": words, "kNN": meaning, "RRF": fused, "Reranked": reranked}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("question", nargs="?", default="erase a folder with all its files")
    parser.add_argument("--models", action="store_true", help="download and use real models")
    arguments = parser.parse_args()
    embed, rerank = downloaded_models() if arguments.models else stand_ins()
    with esplan.memory(embedders={"embedder": embed}, rerankers={"judge": rerank}) as engine:
        library = engine.create_index("library", mappings=MAPPINGS)
        library.bulk(
            ({"_id": name, "text": text, "vector": embed(text)} for name, text in docstrings()), refresh=True
        )
        for title, retriever in retrievers(arguments.question).items():
            print(title)
            for hit in library.search({"retriever": retriever, "size": 3})["hits"]["hits"]:
                print(f"  {hit['_score']:7.4f}  {hit['_id']:26} {hit['_source']['text'][:64]}")


if __name__ == "__main__":
    main()
