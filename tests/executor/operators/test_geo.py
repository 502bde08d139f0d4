import math
import random

import pytest

from tests.executor.operators.indices import index_of, matched, refusal

_rng = random.Random(4)
PLACES = [
    [(_rng.uniform(-90, 90), _rng.uniform(-180, 180)) for _ in range(_rng.randrange(3))] for _ in range(300)
]
PLACES.append([(10.1, 20.3)])


@pytest.fixture(scope="module")
def index():
    documents = [{"at": [{"lat": lat, "lon": lon} for lat, lon in points]} for points in PLACES]
    return index_of({"at": {"type": "geo_point"}, "n": {"type": "long"}}, documents)


def having(test):
    return {number for number, points in enumerate(PLACES) if any(test(*point) for point in points)}


def kilometres(*angles):
    lat1, lon1, lat2, lon2 = map(math.radians, angles)
    cosine = math.sin(lat1) * math.sin(lat2) + math.cos(lat1) * math.cos(lat2) * math.cos(lon1 - lon2)
    return 6371.0088 * math.acos(cosine)


@pytest.mark.parametrize("centre", [(0, 0), (60, 179), (-85, -30), (35, -175)])
@pytest.mark.parametrize("reach", [900, 3000, 9000, 30000])
def test_a_circle_may_cover_a_pole_or_the_date_line(index, centre, reach):
    query = {"geo_distance": {"distance": f"{reach}km", "at": "{},{}".format(*centre)}}
    assert matched(index, query) == having(lambda lat, lon: kilometres(*centre, lat, lon) <= reach)


@pytest.mark.parametrize(
    "box",
    [
        {"top_left": [20.3, 50], "bottom_right": [-150, 10.1]},
        {"top_right": "50,-150", "bottom_left": "POINT (20.3 10.1)"},
        {"top": 50, "left": 20.3, "bottom": 10.1, "right": -150},
        {"wkt": "BBOX (20.3, -150, 50, 10.1)"},
    ],
)
def test_a_box_across_the_date_line_holds_its_edges(index, box):
    expected = having(lambda lat, lon: 10.1 <= lat <= 50 and not -150 < lon < 20.3)
    assert matched(index, {"geo_bounding_box": {"at": box}}) == expected


def test_a_polygon(index):
    query = {"geo_polygon": {"at": {"points": [[-80, -40], [80, -40], [0, 40]]}}}
    assert matched(index, query) == having(lambda lat, lon: -40 <= lat <= 40 - abs(lon))


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({"geo_distance": {"distance": "far", "at": [0, 0]}}, "For input string"),
        ({"geo_distance": {"distance": "0m", "at": [0, 0]}}, "greater than zero"),
        ({"geo_distance": {"distance": "1m", "at": [0, 91]}}, "illegal latitude"),
        ({"geo_distance": {"distance": "1m", "n": [0, 0]}}, "unsupported type [long]"),
        ({"geo_distance": {"distance": "1m", "x": [0, 0]}}, "failed to find geo field [x]"),
        ({"geo_bounding_box": {"at": {"top_left": [0, 0], "bottom_right": [1, 1]}}}, "top is below bottom"),
        ({"geo_bounding_box": {"at": {"top_left": [0, 0]}}}, "needs a top, a bottom"),
        ({"geo_polygon": {"at": {"points": []}}}, "too few points"),
    ],
)
def test_refusals(index, query, reason):
    assert reason in refusal(index, query)
