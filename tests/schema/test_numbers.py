import pytest

from esplan.runtime.errors import EsplanError
from esplan.schema.decimal_format import DecimalFormat
from esplan.schema.numbers import java_double, parse_number


@pytest.mark.parametrize(
    ("value", "text"),
    [(1.0, "1.0"), (1e7, "1.0E7"), (0.001, "0.001"), (-1.25e-4, "-1.25E-4"), (-0.0, "-0.0")],
)
def test_doubles_print_as_in_java(value, text):
    assert java_double(value) == text


def test_whole_numbers_stay_exact():
    assert parse_number("9007199254740993") == 9007199254740993
    with pytest.raises(EsplanError, match='For input string: "1_000"'):
        parse_number("1_000")


@pytest.mark.parametrize(
    ("pattern", "value", "text"),
    [
        ("0.00", 2.675, "2.67"),
        ("0", 2.5, "2"),
        ("#.0", 0.5, ".5"),
        ("#.##", 0.5, "0.5"),
        ("#,##0.0", -1234567.89, "-1,234,567.9"),
        ("000.00", 5, "005.00"),
        ("0.0%", 0.256, "25.6%"),
        ("Value is ##0.0", 50, "Value is 50.0"),
        ("0.00;(0.00)", -1, "(1.00)"),
        ("0.0E0", 12345, "1.2E4"),
        ("'#'0", 7, "#7"),
    ],
)
def test_decimal_format(pattern, value, text):
    assert DecimalFormat(pattern).format(value) == text


def test_decimal_format_reads_its_own_output():
    assert DecimalFormat("$#,##0.00").parse("-$1,234.50") == -1234.5
    with pytest.raises(EsplanError, match="Malformed pattern"):
        DecimalFormat("0.0.0")
