import random

import numpy as np
import pytest

from esplan.runtime import bitsets
from esplan.storage.column import Column


@pytest.mark.parametrize("most", [1, 3])
@pytest.mark.parametrize("spread", [3, 256, 10**12])
def test_numbers_come_back_by_row_and_by_value(most, spread):
    rng = random.Random(spread)
    by_row = [[rng.randrange(spread) for _ in range(rng.randint(0, most))] for _ in range(5000)]
    rows, values = np.array([(row, value) for row, own in enumerate(by_row) for value in own]).T
    column = Column.build(rows, values, len(by_row))
    assert (column.starts is None) == (most == 1)
    assert [column.values_of(row) for row in range(0, 5000, 7)] == list(map(sorted, by_row[::7]))
    assert bitsets.to_flags(column.present(), 5000).tolist() == list(map(bool, by_row))
    assert column.take(column.pairs(np.arange(10, 20))[1]) == [
        v for own in by_row[10:20] for v in sorted(own)
    ]
    holders = column.rows_by_value[column.before[1] : column.before[2]]
    assert holders.tolist() == [row for row, own in enumerate(by_row) if column.values[1] in own]


def test_terms_lose_their_repeats():
    column = Column.build(np.array([0, 0, 2]), ["b", "b", "a"], 3)
    assert column.starts is None
    assert [column.values_of(row) for row in range(3)] == [[b"b"], [], [b"a"]]


def test_bounds_are_exact_beyond_the_precision_of_a_double():
    column = Column.build(np.arange(3), np.array([2**60, 2**60 + 1, 2**60 + 2]), 3)
    assert column.ordinal_range(float(2**60), None, include_low=False) == (1, 3)
    assert column.ordinal_range(-(2**70), 2**60 + 1, include_high=False) == (0, 1)
    assert column.ordinal_range(2**70, 0) == (3, 3)
