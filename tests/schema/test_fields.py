import base64
import math
import struct

import pytest

from esplan.runtime.errors import EsplanError
from esplan.schema import geo
from esplan.schema.mapping import Mapping


def field(type, **options):
    return Mapping.parse({"properties": {"f": {"type": type, **options}}}).field("f")


@pytest.mark.parametrize(
    ("type", "ends", "closed"),
    [
        ("integer", (4.5, None, False), (5, 2**31 - 1)),
        ("integer", (-4.5, "7", True, False), (-4, 6)),
        ("long", (3, 4, False, False), None),
        ("unsigned_long", (-5, 2**64 - 1), (0, 2**64 - 1)),
        ("double", (None, 0, True, False), (-math.inf, -5e-324)),
        ("float", (1, 1e300, False), (1 + 2**-23, math.inf)),
        ("half_float", (1, 2, False), (1 + 2**-10, 2)),
        ("boolean", (False, None, False), (1, 1)),
        ("date", ("1970-01-01", "1970-01-02", False), (86_400_000, 172_799_999)),
        ("date", (2024, 2024), (2024, 2024)),
    ],
)
def test_ranges_close(type, ends, closed):
    bounds = field(type).bounds(*ends)
    assert (bounds and bounds[:2]) == closed


def test_a_scaled_float_finds_what_it_stored():
    price = field("scaled_float", scaling_factor=100)
    for cents in range(300):
        stored = price.parse(cents / 100)
        assert price.equal_to(cents / 100).low == price.bounds(cents / 100, cents / 100).high == stored


def test_a_fraction_equals_no_integer():
    assert field("integer").equal_to(2.5) is None


def test_a_block_of_addresses():
    ip = field("ip")
    assert [ip.value_format().format(end) for end in ip.equal_to("10.1.2.3/16")[:2]] == [
        "10.1.0.0",
        "10.1.255.255",
    ]
    with pytest.raises(EsplanError, match="Illegal prefix length"):
        ip.equal_to("10.0.0.0/33")


@pytest.mark.parametrize(
    "point",
    [
        {"lat": 41.12, "lon": "-71.34"},
        [-71.34, 41.12, 7],
        "41.12, -71.34",
        "POINT (-71.34 41.12)",
        {"type": "Point", "coordinates": [-71.34, 41.12]},
        "drm3btev3e86",
    ],
)
def test_every_way_to_write_a_point(point):
    assert geo.decode(field("geo_point").parse(point)) == pytest.approx((41.12, -71.34), abs=1e-6)


def test_vector_encodings():
    packed = base64.b64encode(struct.pack(">2f", 0.5, -2)).decode()
    assert field("dense_vector", dims=2).parse(packed).tolist() == [0.5, -2]
    assert field("dense_vector", dims=2, element_type="byte").parse("7f80").tolist() == [127, -128]
    assert field("dense_vector", dims=8, element_type="bit").parse([-1]).tolist() == [-1]
    assert field("dense_vector", dims=1, element_type="bfloat16").parse([1.01]).tolist() == [1.0078125]


@pytest.mark.parametrize(
    ("options", "vector", "reason"),
    [
        ({}, [0, 0], "zero magnitude. Preview of invalid vector: [0.0, 0.0]"),
        ({}, [1], "a different number of dimensions [1]"),
        ({}, [1, 1e39], "do not support infinite values but found [Infinity] at dim [1]"),
        ({"similarity": "dot_product"}, [0.6, 0.9], "unit-length vectors"),
        ({"element_type": "byte"}, [1, 128], "between [-128, 127] but found [128] at dim [1]"),
    ],
)
def test_bad_vectors(options, vector, reason):
    with pytest.raises(EsplanError) as caught:
        field("dense_vector", dims=2, **options).parse(vector)
    assert reason in caught.value.reason


def test_search_as_you_type_adds_shingles_and_prefixes():
    pairs, triples, prefixes = field("search_as_you_type").multi_fields
    assert pairs.index_analyzer.terms("To be or") == ["to be", "be or"]
    assert triples.index_analyzer.terms("To be") == []
    assert prefixes.index_analyzer.terms("a b") == ["a", "a ", "a b", "a b ", "b", "b ", "b  "]


def test_text_has_no_column_and_names_the_field_that_has():
    with pytest.raises(EsplanError, match="Fielddata is disabled") as caught:
        field("text", fields={"raw": {"type": "keyword"}}).require_column()
    assert caught.value.help == "use `f.raw`"
