import pytest

from esplan.runtime.errors import EsplanError
from esplan.runtime.units import format_bytes, format_millis, parse_bytes, parse_millis


def test_durations():
    assert [parse_millis(text, "t") for text in ("2m", "1D", "1500micros", -1)] == [
        120_000,
        86_400_000,
        1,
        -1,
    ]
    assert [format_millis(millis) for millis in (0, 90_000, 86_400_000)] == ["0s", "1.5m", "1d"]


@pytest.mark.parametrize("text", ["10", "1M", "1.5s", "1y", "", "-5s"])
def test_bad_durations(text):
    with pytest.raises(EsplanError, match="failed to parse"):
        parse_millis(text, "t")


def test_sizes():
    assert [parse_bytes(text, "s") for text in ("1k", "1.5MB", "7b")] == [1024, 1_572_864, 7]
    assert [format_bytes(size) for size in (0, 1023, 2047, 2**30)] == ["0b", "1023b", "1.9kb", "1gb"]
