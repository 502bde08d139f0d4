import pytest

from esplan.engine.field_caps import FieldCapsOptions, field_caps
from tests.engine.writing import open_engine, write


@pytest.fixture(scope="module")
def caps():
    with open_engine() as engine:
        shelf = {
            "n": {"type": "long", "doc_values": False, "meta": {"unit": "m"}},
            "a.b": {"type": "wildcard"},
        }
        engine.create_index("shelves", {"mappings": {"properties": shelf}})
        write(engine, "index", "1", {"n": 1, "a": {"b": 1.5}, "title": "Dune"})
        engine.indices["books"].refresh()
        yield lambda body, **options: field_caps(
            engine, engine.resolve("*"), body, FieldCapsOptions(**options)
        )


def test_one_type_is_summed_up_over_the_indices(caps):
    assert caps({"fields": "n"})["fields"]["n"] == {
        "long": {
            "type": "long",
            "metadata_field": False,
            "searchable": True,
            "aggregatable": False,
            "non_aggregatable_indices": ["shelves"],
            "meta": {"unit": ["m"]},
        }
    }


def test_conflicting_types_name_their_indices(caps):
    fields = caps({}, fields=["a.*", "title"], include_unmapped=True)["fields"]
    assert {
        name: {kind: found.get("indices") for kind, found in kinds.items()} for name, kinds in fields.items()
    } == {
        "a": {"object": None},
        "a.b": {"float": ["books"], "keyword": ["shelves"]},
        "title": {"text": ["books"], "unmapped": ["shelves"]},
    }


def test_filters(caps):
    fields = caps(
        {"fields": "*"}, filters=["-metadata", "-multifield", "-parent"], include_empty_fields=False
    )
    assert {name: list(kinds) for name, kinds in fields["fields"].items()} == {
        "a.b": ["float"],
        "n": ["long"],
        "title": ["text"],
    }
    assert caps({"fields": "_id", "index_filter": {"range": {"n": {"gte": 1}}}})["indices"] == ["books"]
