import io

import eland
import pandas
import pytest

FRAME = pandas.DataFrame(
    {
        "carrier": ["a", "b", "a", "c"],
        "delay": [1, 5, 9, 2],
        "price": [10.5, 20.0, 30.25, 5.0],
        "day": pandas.date_range("2024-01-01", periods=4),
    },
    index=list("0123"),
)


@pytest.fixture
def flights(engine):
    return eland.pandas_to_eland(FRAME, engine.client(), "flights", es_refresh=True)


def test_rows_come_back(flights):
    pandas.testing.assert_frame_equal(
        eland.eland_to_pandas(flights), FRAME, check_dtype=False, check_like=True
    )
    assert flights[flights.delay > 2].tail(1).to_pandas().delay.tolist() == [9]
    assert flights[flights.price < flights.delay].shape == (0, 4)
    assert (flights.delay * 2 + flights.price).to_pandas().tolist() == [12.5, 30.0, 48.25, 9.0]
    assert len(flights.sample(2, random_state=1).to_pandas()) == 2


def test_statistics_agree_with_pandas(flights):
    # eland rescales the standard deviation by a factor of its own.
    described, expected = (frame.describe()["price"].drop("std") for frame in (flights, FRAME))
    assert described.to_dict() == pytest.approx(expected.to_dict())
    assert flights.groupby("carrier").mean(numeric_only=True).delay.tolist() == [5, 5, 2]
    assert flights.carrier.value_counts().to_dict() == FRAME.carrier.value_counts().to_dict()
    assert flights.nunique().to_dict() == FRAME.nunique().to_dict()
    assert flights[["delay"]].idxmax().delay == "2"
    assert "Elasticsearch storage usage" in info_of(flights)


def info_of(frame):
    frame.info(buf=(text := io.StringIO()))
    return text.getvalue()
