from bisect import bisect_left

from hypothesis import given, settings
from hypothesis import strategies as st

from esplan.runtime.ragged import pack
from esplan.storage.terms import Terms

quick = settings(max_examples=50)
pieces = st.sampled_from([b"\0", b"a", b"\xff", b"1234567", b"12345678"])
strings = st.lists(pieces, max_size=4).map(b"".join)


@quick
@given(st.lists(strings, max_size=30))
def test_packed_strings_sort_as_bytes_do(values):
    terms, ordinals = Terms.of_packed(*pack(values))
    assert list(terms) == sorted(set(values))
    assert terms.take(ordinals) == values


@quick
@given(st.sets(strings, max_size=30).map(sorted), strings)
def test_look_ups(values, wanted):
    terms = Terms.from_sorted(values)
    assert terms.seek(wanted) == bisect_left(values, wanted)
    assert terms.find(wanted) == (values.index(wanted) if wanted in values else -1)
    assert values[slice(*terms.prefixed(wanted))] == [value for value in values if value.startswith(wanted)]


def test_a_large_dictionary_is_searchable():
    assert Terms.from_sorted([b"%06d" % number for number in range(50_000)]).find(b"031416") == 31416
