import subprocess
import sys

import numpy as np
import pytest

from esplan.runtime import bitsets, kernel, patience
from esplan.runtime.intrinsics import bits_float, float_bits, popcount, trailing_zeros, widen, wrapping_mul
from esplan.runtime.jit import compile_kernel


@kernel.kernel
def all_intrinsics(word, small, value):
    difference = widen(small[0]) - widen(small[1])
    return (
        popcount(word),
        trailing_zeros(word),
        wrapping_mul(word, word),
        difference,
        bits_float(float_bits(value)),
    )


@pytest.mark.parametrize("word", [1, 1 << 63, 0xDEADBEEF12345670])
def test_intrinsics_give_the_same_bits_at_both_speeds(word):
    arguments = np.uint64(word), np.array([3, 65535], np.uint16), np.float32(0.1)
    assert compile_kernel(all_intrinsics)(*arguments) == all_intrinsics(*arguments)


def test_auto_compiles_for_a_large_job_or_after_many_small_ones(monkeypatch):
    monkeypatch.setattr(kernel, "MODE", "auto")
    function = kernel.kernel(lambda: 1)
    assert kernel.launch(function, 10) is function
    assert kernel.worth_compiling(function, kernel.LARGE_JOB)
    while not kernel.worth_compiling(function, 100_000):
        assert kernel.launch(function, 100_000) is function
    assert kernel.KERNELS[function].steps_interpreted > kernel.LARGE_JOB


def test_a_small_search_never_imports_numba():
    program = (
        "import sys, esplan; index = esplan.memory().create_index('a'); index.bulk([{'t': 'x y'}] * 200);"
        "index.refresh(); assert index.search({'query': {'match_phrase': {'t': 'x y'}}})['hits']['hits'];"
        "assert 'numba' not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", f"import os; os.environ.pop('ESPLAN_JIT', None); {program}"], check=True
    )


def test_brief_jobs_give_up_before_long_work():
    assert patience.briefly(lambda: patience.spend(10) or "done") == "done"
    with pytest.raises(patience.TooSlow):
        patience.briefly(patience.may_block)
    patience.may_block()


@pytest.mark.parametrize("count", [1, 63, 64, 4096, 4097])
def test_bitsets_round_trip(count):
    flags = np.random.default_rng(count).random(count) < 0.3
    docs = np.flatnonzero(flags)
    bits = bitsets.from_docs(docs, count)
    assert (bits == bitsets.from_flags(flags)).all()
    assert bitsets.to_docs(bits).tolist() == docs.tolist()
    assert (bitsets.contains(bits, np.arange(count)) == flags).all()
    assert bitsets.count(bitsets.full(count)) == count
