import os
import subprocess
import sys

import numpy as np
import pytest

from esplan.runtime import bitsets, jit, kernel, patience, simd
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
    monkeypatch.setattr(jit, "is_cached", lambda _: False)
    function = kernel.kernel(lambda: 1)
    assert kernel.launch(function, 10) is function
    assert kernel.worth_compiling(function, kernel.LARGE_JOB)
    while not kernel.worth_compiling(function, 100_000):
        assert kernel.launch(function, 100_000) is function
    assert kernel.KERNELS[function].steps_interpreted > kernel.LARGE_JOB


def test_a_cached_kernel_soon_takes_small_jobs_once_numba_is_loaded(tmp_path):
    program = """
import numpy as np
from esplan.runtime import bitsets, kernel
bitsets.from_docs(np.zeros(kernel.LARGE_JOB, np.int32), 1)
print(kernel.worth_compiling(bitsets.list_bits, kernel.LOADING))
kernel.launch(bitsets.list_bits, kernel.LARGE_JOB)(bitsets.full(1), 0, np.zeros(1, np.int32))
"""
    variables = os.environ | {"ESPLAN_JIT": "auto", "ESPLAN_CACHE": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, "-c", program], env=variables) for _ in range(2)]
    assert [run.strip() for run in runs] == [b"False", b"True"]


@kernel.kernel
def block_between(values, low, high):
    return simd.between(values, 3, low, high)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16, np.int32])
def test_a_block_is_compared_alike_at_both_speeds(kind):
    rng, most = np.random.default_rng(0), int(np.iinfo(kind).max)
    values = rng.integers(0, most, 70, kind, endpoint=True)
    compiled = compile_kernel(block_between)
    for low, high in [(0, most), (0, 0), (most, most), *np.sort(rng.choice(values, (20, 2))).tolist()]:
        wanted = sum(1 << bit for bit, value in enumerate(values[3:67].tolist()) if low <= value <= high)
        assert compiled(values, low, high) == block_between(values, low, high) == wanted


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
