"""A shard's jobs on other threads. There is no thread while there is nothing to do."""

import logging
import threading
from collections.abc import Callable

from esplan.runtime.errors import EsplanError

Job = Callable[[], object]


class Background:
    def __init__(self, name: str, *, enabled: bool) -> None:
        self.enabled, self._name = enabled, name
        self._lock = threading.Lock()
        self._waiting: dict[Job, threading.Timer] = {}
        self._running: set[threading.Timer] = set()

    def schedule(self, job: Job, delay_millis: int = 0) -> None:
        """Run `job` after the delay, unless it is waiting already."""
        with self._lock:
            if self.enabled and job not in self._waiting:
                seconds = min(delay_millis / 1000, threading.TIMEOUT_MAX / 2)
                timer = self._waiting[job] = threading.Timer(seconds, self._run, (job,))
                timer.name, timer.daemon = f"esplan {self._name}", True
                timer.start()

    def cancel(self, job: Job) -> None:
        with self._lock:
            if timer := self._waiting.pop(job, None):
                timer.cancel()

    def stop(self) -> None:
        """Drop the jobs that wait, and wait for those that run."""
        with self._lock:
            self.enabled = False
            timers = [*self._waiting.values(), *self._running]
            self._waiting.clear()
        for timer in timers:
            timer.cancel()
            timer.join()

    def _run(self, job: Job) -> None:
        with self._lock:
            if self._waiting.get(job) is not threading.current_thread():
                return
            self._running.add(timer := self._waiting.pop(job))
        try:
            job()
        except EsplanError as error:  # Nothing is lost: the log has the writes, and the next job tries again.
            logging.getLogger("esplan").error("%s: %s", self._name, error.reason)
        finally:
            with self._lock:
                self._running.discard(timer)
