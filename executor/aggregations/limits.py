"""Refusing work before its memory is taken."""

from esplan.runtime.errors import EsplanError
from esplan.runtime.patience import spend

MAX_BUCKETS = 65_536  # The default of search.max_buckets.
MAX_ENTRIES = 100_000_000  # Of (document, bucket) pairs at once: with their scratch, a few gigabytes.
ENTRY_STEPS = 25  # What NumPy spends on one of them, in compiled steps.
BUCKET_ENTRIES = 20  # A bucket with its sub-aggregations takes the memory of about this many.


def announce(count: float) -> None:
    """Refuse to make more entries than memory is meant to hold."""
    if count > MAX_ENTRIES:
        reason = (
            f"[request] Data too large: an aggregation would place {count:,.0f} documents in buckets at once"
        )
        help = "narrow the query, or use fewer or wider buckets"
        raise EsplanError(
            f"{reason}, over the limit of {MAX_ENTRIES:,}", "circuit_breaking_exception", 429, help=help
        )
    spend(int(count) * ENTRY_STEPS)


def too_many_buckets(limit: int) -> EsplanError:
    return EsplanError(
        f"Trying to create too many buckets. Must be less than or equal to: [{limit}] but "
        "this number of buckets was exceeded. This limit can be set by changing the "
        "[search.max_buckets] cluster level setting.",
        "too_many_buckets_exception",
        code="too-many-buckets",
        help="use a wider interval or a smaller size, or page with `composite`",
        max_buckets=limit,
    )
