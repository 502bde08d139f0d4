import orjson
import pytest

from esplan.grammar import hits
from esplan.schema.mapping import Mapping
from esplan.schema.source import SourceFilter, values_at
from esplan.schema.source_view import SourceView

SOURCE = {"a": {"b": 1, "c": [{"d": 2}, {"e": 3}, 4]}, "a.f": 5, "g": []}


@pytest.mark.parametrize(
    ("includes", "excludes", "kept"),
    [
        (["a.b"], [], {"a": {"b": 1}}),
        (["a.c.d"], [], {"a": {"c": [{"d": 2}]}}),
        (["*.e", "g"], [], {"a": {"c": [{"e": 3}]}, "g": []}),
        (["a"], ["a.c"], {"a": {"b": 1}, "a.f": 5}),
        ([], ["a.*"], {"a": {}, "g": []}),
        (["a.b.x"], [], {}),
    ],
)
def test_filtering(includes, excludes, kept):
    assert SourceFilter(includes, excludes).apply(SOURCE) == kept


def test_paths_pass_through_arrays_and_dotted_keys():
    assert [list(values_at(SOURCE, path)) for path in ("a.c.d", "a.f", "a.x")] == [[2], [5], []]


@pytest.mark.parametrize(
    "source",
    [
        {"v": [1.5, 2], "n": 1},
        {"o": {"v": [1, 2]}},
        {"o": {"v": [1, 2]}, "v": [3, 4]},
        {'say "v': [1, 2], "t": "v"},
    ],
)
def test_vectors_are_left_out_unless_asked_for(source):
    mapping = Mapping.parse({"properties": {"v": {"type": "dense_vector"}}})

    def shown(**request):
        view = SourceView(mapping, hits.SourceFilter(**request))
        return orjson.loads(orjson.dumps(view.show_all([orjson.dumps(source)])[0]))

    assert shown() == {key: value for key, value in source.items() if key != "v"}
    assert shown(exclude_vectors=False) == source
    assert shown(includes=["v"]).get("v") == source.get("v")
