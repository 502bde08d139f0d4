"""CPU time to turn sources into columns, for each data set in a folder."""

import sys
import time
from itertools import islice
from pathlib import Path

import orjson

from esplan.schema.documents import parse_documents
from esplan.schema.mapping import Mapping

DOCUMENTS, BULK = 50_000, 5_000


def main(folder: Path) -> None:
    for definition in sorted(folder.glob("*.index.json")):
        name = definition.name.removesuffix(".index.json")
        with (folder / f"{name}.ndjson").open("rb") as lines:
            sources = list(islice(lines, DOCUMENTS))
        for label, mappings in (
            ("mapped", orjson.loads(definition.read_bytes())["mappings"]),
            ("dynamic", {}),
        ):
            mapping, started = Mapping.parse(mappings), time.process_time()
            for first in range(0, len(sources), BULK):
                _, errors, mapping = parse_documents(mapping, sources[first : first + BULK])
                assert not errors
            print(
                f"{name}, {label}: {(time.process_time() - started) / len(sources) * 1e6:.2f} µs a document"
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
