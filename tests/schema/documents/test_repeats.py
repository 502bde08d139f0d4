from esplan.schema.documents import parse_documents
from esplan.schema.mapping import Mapping


def test_only_the_documents_that_repeat_a_key_are_refused():
    sources = [
        b'{"a": "x:y", "b": [{"a": 1}, {"a": 2}]}',
        b'{"a": "x", "a": "y"}',
        b'{"a": "\\u003a"}',
        b"{",
        b'{"b": {"a": 1, "\\u0061": 2}}',
    ]
    batch, errors, _ = parse_documents(Mapping.parse(), sources)
    assert (sorted(errors), len(batch.roots)) == ([1, 3, 4], 2)
    assert [errors[at].caused_by.reason for at in (1, 4)] == ["Duplicate field 'a'"] * 2
