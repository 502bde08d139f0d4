"""The limits on one run of a script."""

import threading
import time

from esplan.grammar.painless.faults import Thrown
from esplan.runtime.patience import PYTHON_STEP, spend

MAX_STEPS = 1_000_000  # turns of loops and calls of functions: Elasticsearch's `max_loop_counter`
MAX_BYTES = 256 << 20  # all that a run allocates, whether it is kept or not
MAX_SECONDS = 10.0
MAX_DEPTH = 64
SLOT_BYTES = 32  # what an element of a collection is charged

LIMIT = "PainlessError"
"""The kind of fault that no script can catch."""


class Budget(threading.local):
    steps = 0
    bytes = 0
    depth = 0
    deadline = 0.0

    def renew(self) -> None:
        self.steps, self.bytes, self.depth = MAX_STEPS, MAX_BYTES, MAX_DEPTH
        self.deadline = time.monotonic() + MAX_SECONDS

    def step(self) -> None:
        self.steps -= 1
        if self.steps < 0:
            raise Thrown(
                "The maximum number of statements that can be executed in a loop has been reached.", LIMIT
            )
        self.work()

    def work(self, steps: int = 2) -> None:
        """Announce work that is no turn of a loop, such as a walk over a collection."""
        spend(steps * PYTHON_STEP)
        if time.monotonic() > self.deadline:
            raise Thrown(f"The script ran for more than {MAX_SECONDS:.0f} seconds.", LIMIT)

    def allocate(self, size: int) -> None:
        self.bytes -= size
        if self.bytes < 0:
            raise Thrown(f"The script allocated more than {MAX_BYTES >> 20}mb.", LIMIT)
        spend(size)

    def allocate_slots(self, count: int) -> None:
        self.allocate(count * SLOT_BYTES)


budget = Budget()
