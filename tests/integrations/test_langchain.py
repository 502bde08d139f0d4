import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import Generation
from langchain_elasticsearch import (
    BM25Strategy,
    DenseVectorScriptScoreStrategy,
    DenseVectorStrategy,
    ElasticsearchCache,
    ElasticsearchChatMessageHistory,
    ElasticsearchEmbeddingsCache,
    ElasticsearchStore,
)

TEXTS = ["red fox", "lazy dog", "red dog"]


class WordCounts(Embeddings):
    def embed_query(self, text):
        return [0.1 + text.count(word) for word in ("red", "fox", "dog")]

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


def store_of(engine, strategy):
    store = ElasticsearchStore("notes", embedding=WordCounts(), client=engine.client(), strategy=strategy)
    store.add_texts(TEXTS, [{"page": page} for page in range(3)], ids=["a", "b", "c"])
    return store


@pytest.mark.parametrize(
    "strategy",
    [
        DenseVectorStrategy(),
        DenseVectorStrategy(hybrid=True),
        DenseVectorStrategy(hybrid=True, rrf=False),
        DenseVectorScriptScoreStrategy(),
        BM25Strategy(k1=1.0, b=0.5),
    ],
    ids=["knn", "rrf", "sum", "script", "bm25"],
)
def test_strategies(engine, strategy):
    store = store_of(engine, strategy)
    assert store.similarity_search("red fox", k=1)[0].page_content == "red fox"
    later_pages = [{"range": {"metadata.page": {"gt": 0}}}]
    assert store.similarity_search("red fox", k=1, filter=later_pages)[0].page_content == "red dog"
    store.delete(["a"])
    assert store.similarity_search("red fox", k=1)[0].page_content == "red dog"


def test_marginal_relevance_gets_the_vectors_back(engine):
    found = store_of(engine, DenseVectorStrategy()).max_marginal_relevance_search(
        "red fox", k=2, lambda_mult=0.1
    )
    assert [document.page_content for document in found] == ["red fox", "lazy dog"]


def test_chat_history(url):
    history = ElasticsearchChatMessageHistory(index="chats", session_id="one", es_url=url)
    messages = [HumanMessage("hello"), AIMessage("hi")]
    history.add_messages(messages)
    assert history.messages == messages
    history.clear()
    assert history.messages == []


def test_caches(url):
    answers = ElasticsearchCache(index_name="answers", es_url=url)
    answers.update("prompt", "model", [Generation(text="answer")])
    assert answers.lookup("prompt", "model")[0].text == "answer"
    vectors = ElasticsearchEmbeddingsCache(index_name="vectors", es_url=url)
    vectors.mset([("text", b"\x00\x01")])
    assert vectors.mget(["text", "missing"]) == [b"\x00\x01", None]
