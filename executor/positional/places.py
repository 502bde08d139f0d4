"""Reading where terms stand in one segment."""

import numpy as np

from esplan.executor.dictionary.expansion import ordinals_of
from esplan.executor.positional.stretches import ROW_SHIFT, Places, TermSource
from esplan.runtime import bitsets
from esplan.runtime.arrays import I64, U64
from esplan.runtime.patience import spend
from esplan.storage.segment import Segment


def places_in(segment: Segment, rows: U64) -> Places:
    """The places that lie in `rows`."""

    def places(source: TermSource) -> I64:
        runs = [np.empty(0, np.int64)]
        if postings := segment.postings.get(source.field):
            ordinals = ordinals_of(source, postings.terms)
            spend(int(postings.doc_freq[ordinals].sum()) * 30 + len(ordinals) * 20_000)
            for ordinal in ordinals.tolist():
                _, holders, freqs, positions = postings.read(ordinal, ordinal + 1)
                wanted = bitsets.contains(rows, holders)
                bases = holders[wanted].astype(np.int64) << ROW_SHIFT
                runs.append(bases.repeat(freqs[wanted]) + positions[wanted.repeat(freqs)])
        return runs[-1] if len(runs) <= 2 else np.sort(np.concatenate(runs))

    return places
