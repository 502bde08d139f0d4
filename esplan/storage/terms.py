"""Sorted, distinct byte strings: a term dictionary."""

from dataclasses import dataclass

from esplan.runtime.arrays import I64, U8


@dataclass(frozen=True, slots=True)
class Terms:
    """Term t is `blob[starts[t]:starts[t + 1]]`."""

    blob: U8
    starts: I64

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, ordinal: int) -> bytes:
        return self.blob[self.starts[ordinal] : self.starts[ordinal + 1]].tobytes()
