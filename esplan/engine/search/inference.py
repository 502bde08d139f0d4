"""Calling the models that the user has registered on the engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from esplan.runtime.errors import EsplanError, Unsupported
from esplan.runtime.patience import may_block

if TYPE_CHECKING:
    from esplan.engine.node import Engine

Model = Callable[..., Sequence[float]]


def embed(engine: Engine, name: str, text: str) -> list[float]:
    embedder = _find(engine.options.embedders, "embedder", name, "query_vector_builder")
    return _call(embedder, f"embedder [{name}]", text)


def rerank(engine: Engine, name: str, query: str, texts: list[str]) -> list[float]:
    reranker = _find(engine.options.rerankers, "reranker", name, "text_similarity_reranker")
    scores = _call(reranker, f"reranker [{name}]", query, texts) if texts else []
    if len(scores) != len(texts) or not all(abs(score) < 1e38 for score in scores):
        raise EsplanError(f"the reranker [{name}] must give one finite score for each text")
    return scores


def _find(models: Mapping[str, Model], kind: str, name: str, key: str) -> Model:
    if name not in models:
        help = f"start the engine with `{kind}s={{{name!r}: a_function}}`"
        raise Unsupported(f"[{key}] with no {kind} named [{name}]", help=help)
    return models[name]


def _call(model: Model, name: str, *arguments: Any) -> list[float]:
    may_block()
    try:
        return list(map(float, model(*arguments)))
    except Exception as error:
        raise EsplanError(f"the {name} failed: {type(error).__name__}: {error}") from error
