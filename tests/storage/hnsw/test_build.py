import numpy as np
import pytest

from esplan.runtime.arrays import frozen
from esplan.runtime.kernel import launch
from esplan.storage.hnsw.build import Inheritance, build_graph
from esplan.storage.hnsw.codes import Codes, closeness, doubt, encode
from esplan.storage.hnsw.walk import NO_NODE

VECTORS = frozen(np.random.default_rng(3).normal(5, 1, (120, 9)).astype(np.float32))
CENTRE = frozen(VECTORS.mean(0))


def codes_of(vectors, by_distance=True):
    codes = Codes.empty(*vectors.shape)
    launch(encode, 0)(frozen(vectors), CENTRE, False, by_distance, codes, 0)
    return codes


def reachable(graph):
    reached = [graph.entry]
    for node in reached:
        reached += [
            other for other in graph.links[node].tolist() if other != NO_NODE and other not in reached
        ]
    return len(reached)


@pytest.mark.parametrize("by_distance", [False, True])
def test_closeness_is_never_further_off_than_its_doubt(by_distance):
    codes, exact = codes_of(VECTORS, by_distance), VECTORS.astype(np.float64)
    truths = np.square(exact - exact[0]).sum(1) / -2 if by_distance else exact @ exact[0] - CENTRE @ CENTRE
    for node, truth in enumerate(truths):
        assert abs(closeness(codes, 0, codes, node) - truth) <= doubt(codes, 0, codes, node) < 0.5


def test_a_build_is_repeatable_and_reaches_every_node():
    graph, again = (build_graph(codes_of(VECTORS), 4, 12) for _ in range(2))
    assert np.array_equal(graph.links, again.links)
    assert graph.fits(120)
    assert reachable(graph) == 120


def test_an_inherited_graph_keeps_its_links():
    old = build_graph(codes_of(VECTORS[:80]), 4, 12)
    moved = np.arange(79, -1, -1, dtype=np.int32) - 1  # Reversed, and without the last.
    same = build_graph(codes_of(VECTORS[78::-1].copy()), 4, 12, Inheritance(old, moved))
    for node in range(79):
        links = [moved[other] for other in old.links[node] if other not in (NO_NODE, 79)]
        assert same.links[moved[node]].tolist() == links + [NO_NODE] * (8 - len(links))
    grown = build_graph(codes_of(VECTORS), 4, 12, Inheritance(old, np.arange(80, dtype=np.int32)))
    assert grown.fits(120)
    assert reachable(grown) > 114


@pytest.mark.parametrize(("m", "beam"), [(1, 1), (40, 2)])
def test_extreme_options_and_equal_vectors(m, beam):
    assert build_graph(codes_of(VECTORS[[0, 1] * 20]), m, beam).fits(40)


def test_a_link_to_nowhere_is_noticed():
    graph = build_graph(codes_of(VECTORS[:30]), 2, 4)
    for row, node in ((0, 30), (-1, int(np.diff(graph.upper).argmin()))):
        links = graph.links.copy()
        links[row, 0] = node
        assert not graph._replace(links=links).fits(30)
