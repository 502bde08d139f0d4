"""knn searches against a naive scan in float64."""

import numpy as np
import pytest

import esplan
from esplan.engine.search.options import DEFAULT_OPTIONS
from esplan.engine.search.shapes import answer_by_shape
from esplan.engine.search.views import views_of
from esplan.planner import vector_strategy
from esplan.runtime.errors import EsplanError
from esplan.storage import vectors_writer

SIMILARITIES = ("cosine", "dot_product", "l2_norm", "max_inner_product")
SPACES = [(kind, each) for kind in ("float", "byte") for each in SIMILARITIES] + [("bit", "l2_norm")]


@pytest.fixture
def engine():
    with esplan.memory(deterministic=True, embedders={"axes": lambda text: [len(text), 1]}) as engine:
        yield engine


def random_vectors(rng, count, dims, kind="float", similarity="l2_norm"):
    if kind != "float":
        return rng.integers(-128, 128, (count, dims))
    vectors = rng.normal(rng.normal(0, 3, dims), 1, (count, dims))
    if similarity == "dot_product":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors.astype(np.float32)


def naive_scores(vectors, query, kind="float", similarity="l2_norm"):
    if kind == "bit":
        return 1 - np.unpackbits((vectors ^ query).astype(np.uint8), axis=1).mean(1)
    vectors, query = vectors.astype(np.float64), query.astype(np.float64)
    dots = vectors @ query
    if similarity == "l2_norm":
        return 1 / (1 + np.square(vectors - query).sum(1))
    if similarity == "cosine":
        return (1 + dots / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)) / 2
    if similarity == "dot_product":
        return 0.5 + dots / (32768 * len(query) if kind == "byte" else 2)
    return np.where(dots < 0, 1 / (1 + abs(dots)), 1 + dots)


def index_of(engine, vectors, segments=1, shards=1, **options):
    properties = {"v": {"type": "dense_vector", "similarity": "l2_norm"} | options, "n": {"type": "integer"}}
    index = engine.create_index(
        "v", mappings={"properties": properties}, settings={"number_of_shards": shards}
    )
    for part in np.array_split(np.arange(len(vectors)), segments):
        index.bulk([{"_id": n, "n": n, "v": vectors[n].tolist()} for n in part.tolist()], refresh=True)
    return index


def knn(query, k=5, **options):
    return {"field": "v", "query_vector": np.asarray(query).tolist(), "k": k} | options


def found(response):
    return {int(hit["_id"]): hit["_score"] for hit in response["hits"]["hits"]}


def reason_of(index, section):
    return index.search({"knn": section, "profile": True})["profile"]["shards"][0]["dfs"]["knn"][0]["query"][
        0
    ]["debug"]["reason"]


@pytest.mark.parametrize("dims", [3, 70])
@pytest.mark.parametrize(("kind", "similarity"), SPACES)
def test_a_scan_finds_the_very_nearest(engine, kind, similarity, dims):
    vectors = random_vectors(np.random.default_rng(dims), 123, dims, kind, similarity)
    index = index_of(engine, vectors[:120], 2, 2, element_type=kind, similarity=similarity)
    index.delete("50", refresh=True)
    for query, least in zip(vectors[120:], (0, 40, 117), strict=True):
        scores = naive_scores(vectors[:120], query, kind, similarity)
        best = sorted((scores[n] for n in range(least, 120) if n != 50), reverse=True)[:5]
        hits = found(
            index.search({"knn": knn(query, filter={"range": {"n": {"gte": least}}} if least else [])})
        )
        assert list(hits.values()) == pytest.approx(best, rel=2e-6)
        assert list(hits.values()) == pytest.approx(scores[list(hits)], rel=2e-6)


def test_scores_have_the_same_bits_at_both_speeds(engine):
    """Whichever speed this runs at must give these."""
    vectors = (np.arange(3 * 53).reshape(3, 53) ** 2 % 101 - 40) / np.float32(7)
    index = index_of(engine, vectors[:2], similarity="cosine")
    assert found(index.search({"knn": knn(vectors[2])})) == {0: 0.53670263, 1: 0.4252588}


def test_ties_go_to_the_earlier_document(engine):
    index = index_of(engine, np.array([[1.0, 2.0]] * 30 + [[9.0, 9.0]]), segments=3)
    assert list(found(index.search({"knn": knn([1, 2], k=4)}))) == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
def test_vectors_of_very_different_sizes(engine):
    vectors = np.array([[1e19, 1e19], [-1e19, 1e18], [1e-20, 0], [1, 1], [2, 2], [0, 0]], np.float32)
    assert list(found(index_of(engine, vectors).search({"knn": knn([1.9, 2], k=2)}))) == [4, 3]


@pytest.mark.parametrize("vector", [[1e30, 1], [1e300, 1], [1], [float("nan"), 1], "!"])
def test_a_bad_query_vector_is_refused(engine, vector):
    with pytest.raises(EsplanError) as raised:
        index_of(engine, np.eye(2)).search({"knn": knn(vector)})
    assert raised.value.status == 400


@pytest.mark.parametrize("options", [{}, {"similarity": 2.0}])
@pytest.mark.parametrize("shards", [1, 3])
def test_the_short_ways_give_what_two_rounds_do(engine, shards, options):
    vectors = random_vectors(np.random.default_rng(1), 40, 4)
    index = index_of(engine, vectors, shards=shards)
    totals = ({"track_total_hits": most} for most in (2, False))
    for page in ({}, {"from": 2, "size": 2}, {"from": 50}, {"size": 0}, {"_source": False}, *totals):
        body = {"knn": knn(vectors[0], **options)} | page
        short, long = index.search(body), index.search(body | {"post_filter": {"match_all": {}}})
        assert short | {"took": 0} == long | {"took": 0}


def test_a_repeated_request_follows_its_vector_and_the_mapping(engine):
    index = engine.create_index("v")
    assert found(index.search({"knn": knn([0], k=1)})) == {}
    engine.request(
        "PUT", "/v/_mapping", {"properties": {"v": {"type": "dense_vector", "similarity": "l2_norm"}}}
    )
    index.bulk([{"_id": n, "v": [n]} for n in range(3)], refresh=True)
    assert [found(index.search({"knn": knn([n], k=1)})) for n in (2, 0, "1")] == [{2: 1}, {0: 1}, {1: 1}]
    views = views_of(engine.node.resolve("v"), DEFAULT_OPTIONS)
    assert answer_by_shape(engine.node, views, {"knn": knn([0])})
    assert not answer_by_shape(engine.node, views, {"knn": knn([0], filter={"match_all": {}})})


def test_similarity_is_explained(engine):
    index = index_of(engine, np.array([[0.0], [1.0], [3.0], [9.0]]))
    query = {"knn": knn([0], k=3, similarity=1, boost=2)}
    assert found(index.search({"query": query})) == {0: 2.0, 1: 1.0}
    near, far, beyond = (index.explain(id, query)["explanation"] for id in "123")
    assert (near["description"], near["details"][0]["description"]) == (
        "vector similarity within limit",
        "within top 3 docs",
    )
    assert far["description"] == (
        "vector found, but score [0.1] is less than matching minimum score [0.5] from similarity [1.0]"
    )
    assert beyond["description"] == "not in top 3 docs"


def test_an_alias_filters_before_the_nearest_are_chosen(engine):
    index_of(engine, np.arange(9.0)[:, None])
    engine.request("PUT", "/v/_alias/late", {"filter": {"range": {"n": {"gte": 6}}}})
    for body in ({"knn": knn([0], k=2)}, {"query": {"knn": knn([0], k=2)}}):
        assert list(found(engine.index("late").search(body))) == [6, 7]


def test_a_registered_embedder_builds_the_vector(engine):
    index = index_of(engine, np.array([[1.0, 1], [3, 1]]))

    def search(model):
        builder = {"text_embedding": {"model_id": model, "model_text": "abc"}}
        return index.search({"knn": {"field": "v", "k": 1, "query_vector_builder": builder}})

    assert found(search("axes")) == {1: 1.0}
    with pytest.raises(EsplanError) as raised:
        search("other")
    assert "no embedder named [other]" in raised.value.root_cause()["reason"]


class TestNested:
    @pytest.fixture
    def index(self, engine):
        part = {"v": {"type": "dense_vector", "similarity": "l2_norm"}, "kind": {"type": "keyword"}}
        index = engine.create_index(
            "n", mappings={"properties": {"p": {"type": "nested", "properties": part}}}
        )
        places = [range(12), [20, 13], [14], [], [30, 40]]
        parts = [[{"v": [x], "kind": "odd" if x % 2 else "even"} for x in own] for own in places]
        index.bulk([{"_id": n, "n": n, "p": own} for n, own in enumerate(parts)], refresh=True)
        return index

    @staticmethod
    def bodies(inner_hits=None, **options):
        section = knn([0], k=3, field="p.v", **options)
        inner = {"inner_hits": inner_hits} if inner_hits else {}
        return {"knn": section | inner}, {
            "query": {"nested": {"path": "p", "query": {"knn": section}} | inner}
        }

    def test_each_parent_counts_once_by_its_best_object(self, index):
        for body in self.bodies():
            assert found(index.search(body)) == pytest.approx({0: 1, 1: 1 / 170, 2: 1 / 197})

    def test_filters_apply_to_the_parent_or_to_the_object(self, index):
        filters = [{"bool": {"must_not": {"term": {"n": 0}}}}, {"term": {"p.kind": "even"}}]
        for body in self.bodies(filter=filters):
            assert found(index.search(body)) == pytest.approx({2: 1 / 197, 1: 1 / 401, 4: 1 / 901})

    def test_inner_hits_score_every_object(self, index):
        for body in self.bodies({"size": 2}, similarity=15):
            inner = [hit["inner_hits"]["p"]["hits"] for hit in index.search(body)["hits"]["hits"]]
            assert [each["total"]["value"] for each in inner] == [12, 1, 1]
            assert [[hit["_nested"]["offset"] for hit in each["hits"]] for each in inner] == [
                [0, 1],
                [1],
                [0],
            ]


class TestGraph:
    VECTORS = random_vectors(np.random.default_rng(7), 310, 6)
    OPTIONS = {"type": "hnsw", "m": 4, "ef_construction": 16}  # noqa: RUF012

    @pytest.fixture(autouse=True)
    def small_graphs(self, monkeypatch):
        monkeypatch.setattr(vectors_writer, "GRAPH_FROM", 100)
        monkeypatch.setattr(vector_strategy, "SCAN_RATIO", 0.5)

    def recall(self, index, passing, **options):
        hits = 0
        for query in self.VECTORS[300:]:
            scores = naive_scores(self.VECTORS, query)
            own = found(index.search({"knn": knn(query, num_candidates=20, **options)}))
            assert list(own.values()) == pytest.approx(scores[list(own)], rel=2e-6)
            assert own.keys() <= set(passing)
            hits += len(own.keys() & sorted(passing, key=lambda n: -scores[n])[:5])
        return hits / 50

    def test_a_walk_keeps_its_recall_under_filters_deletions_and_merges(self, engine):
        index = index_of(engine, self.VECTORS[:300], segments=2, index_options=self.OPTIONS)
        assert (
            reason_of(index, knn(self.VECTORS[0]))
            == "graph walk with 8 candidates (300 vectors in 2 segments)"
        )
        assert self.recall(index, range(300)) >= 0.94
        for n in range(0, 300, 20):
            index.delete(str(n))
        index.force_merge()
        for least, way in ((0, "graph walk"), (100, "graph walk"), (270, "exact scan, as the filter")):
            filter = {"range": {"n": {"gte": least}}}
            assert reason_of(index, knn(self.VECTORS[0], filter=filter)).startswith(way)
            assert self.recall(index, [n for n in range(least, 300) if n % 20], filter=filter) >= 0.94

    def test_a_walk_far_from_all_that_passes_gives_way_to_a_scan(self, engine):
        index = index_of(engine, np.arange(300.0)[:, None], index_options=self.OPTIONS)
        section = knn([0], k=2, filter={"range": {"n": {"gte": 200}}})
        assert "the walk met too few" in reason_of(index, section)
        assert list(found(index.search({"knn": section}))) == [200, 201]

    def test_a_flat_type_has_no_graph(self, engine):
        index = index_of(engine, self.VECTORS, index_options={"type": "int8_flat"})
        assert reason_of(index, knn(self.VECTORS[0])).startswith("exact scan, as the type is flat")
