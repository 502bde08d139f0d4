from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import ExactMatchFilter, MetadataFilters, VectorStoreQuery
from llama_index.vector_stores.elasticsearch import ElasticsearchStore


def test_vector_store(engine):
    store = ElasticsearchStore("notes", es_client=engine.async_client())
    store.add(
        [
            TextNode(id_="a", text="fox", embedding=[1.0, 0.0], metadata={"kind": "wild"}),
            TextNode(id_="b", text="dog", embedding=[0.0, 1.0], metadata={"kind": "tame"}),
        ]
    )
    assert store.query(VectorStoreQuery([1.0, 0.1], 2)).ids == ["a", "b"]
    tame = MetadataFilters(filters=[ExactMatchFilter(key="kind", value="tame")])
    assert store.query(VectorStoreQuery([1.0, 0.1], 2, filters=tame)).ids == ["b"]
    store.delete_nodes(["a"])
    assert store.query(VectorStoreQuery([1.0, 0.1], 2)).ids == ["b"]
