import math

import numpy as np
import pytest

from esplan.executor.aggregations import grouped


@pytest.mark.parametrize(("count", "size"), [(0, 1), (50, 7), (500, 1), (20_000, 1), (20_000, 300)])
@pytest.mark.parametrize("limit", [0, 1, 5])
def test_the_first_of_each_group(count, size, limit):
    rng = np.random.default_rng([count, size])
    groups = rng.integers(size, size=count)
    first = rng.integers(9, size=count) / 1
    second = rng.integers(3, size=count)
    first[first == 8] = np.nan
    by_group = {}
    for index in np.lexsort((second, np.nan_to_num(first, nan=99), groups)).tolist():
        by_group.setdefault(groups[index], []).append(index)
    expected = [index for own in by_group.values() for index in own[:limit]]
    assert grouped.first_of_each(groups, [first, second], limit).tolist() == expected


@pytest.mark.parametrize("bound", [100, 2**30, 2**50])
def test_renumbering(bound):
    numbers = np.random.default_rng(bound).choice([0, 3, bound // 2, bound - 1], 40)
    distinct, places = grouped.renumber(numbers, bound)
    assert distinct.tolist() == sorted(set(numbers.tolist()))
    assert (distinct[places] == numbers).all()


def test_each_group_is_summed_at_its_own_scale():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=3000)
    values = rng.uniform(-1, 1, 3000) * np.array([1e-30, 1, 1e30])[groups]
    assert grouped.sums(groups, values, 4).tolist() == [
        math.fsum(values[groups == group]) for group in range(4)
    ]
