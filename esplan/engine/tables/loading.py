"""Indexing a table's rows. They take the path of `_bulk`, with their columns beside their sources."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import repeat
from typing import Any

import numpy as np

from esplan.engine import bulk
from esplan.engine.items import Items
from esplan.engine.node import Engine
from esplan.engine.tables.arrow import pa
from esplan.engine.tables.cells import Cells, cells_of, matrix_of, rows_of
from esplan.engine.writes import Write
from esplan.runtime.arrays import Array
from esplan.runtime.errors import EsplanError
from esplan.runtime.json import dumps
from esplan.schema.documents.columns import Table

ROWS_AT_A_TIME = 5_000
_METADATA = ("_id", "_routing")


def load(engine: Engine, index: str, table: Any, vectors: Mapping[str, Any]) -> Iterator[Items]:
    """Writes a batch of rows for each item that is taken. `vectors` adds a column for each matrix."""
    with _reading():
        batches, names, count = _open(table, counted=bool(vectors))
        _require_distinct([*names, *vectors])
        matrices = {name: _matrix(name, given, count) for name, given in vectors.items()}
        done = 0
        for batch in _small(batches):
            rows = slice(done, done := done + len(batch))
            yield _write(engine, index, batch, {name: matrix[rows] for name, matrix in matrices.items()})


def _write(engine: Engine, index: str, batch: Any, matrices: dict[str, Array]) -> Items:
    vectors, table = _vector_fields(engine, index), Table()
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        matrix = matrix_of(column) if name in vectors else None
        table[name] = cells_of(column, name) if matrix is None else _vectors(matrix)
    for name, matrix in matrices.items():
        table[name] = _vectors(matrix) if name in vectors else cells_of(_as_column(matrix), name)
    writes = _writes(index, len(batch), *(table.pop(key, None) for key in _METADATA))
    return bulk.perform(engine, writes, list(map(dumps, rows_of(table, len(batch)))), "false", table)


def _writes(index: str, count: int, ids: Cells | None, routings: Cells | None) -> list[Write]:
    if ids is None and routings is None:
        return [Write("index", index)] * count
    texts = [
        [None if cell is None else str(cell) for cell in cells or [None] * count] for cells in (ids, routings)
    ]
    return list(map(Write, repeat("index"), repeat(index), *texts))


def _vector_fields(engine: Engine, index: str) -> set[str]:
    """Only these take an array for a value. The index is created if need be, as by any write."""
    fields = engine.write_target(index).index.mapping.fields
    return {name for name, field in fields.items() if field.kind == "dense_vector"}


def _vectors(matrix: Array) -> Cells:
    return list(np.ascontiguousarray(matrix))


def _as_column(matrix: Array) -> Any:
    return pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])


def _open(table: Any, *, counted: bool) -> tuple[Any, list[str], int]:
    """Record batches and their columns' names. The number of rows is right if `counted`."""
    if isinstance(table, str | os.PathLike):
        from pyarrow import dataset, fs

        files = dataset.dataset(
            os.path.abspath(table), format="parquet", filesystem=fs.LocalFileSystem(), partitioning="hive"
        )
        return files.to_batches(), files.schema.names, files.count_rows()
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        _require_distinct(list(map(str, table.columns)))
        table = pa.Table.from_pandas(table, preserve_index=any(table.index.names))
    if not hasattr(table, "__arrow_c_stream__"):
        raise EsplanError(
            f"a [{type(table).__name__}] is not a table",
            help="pass an Arrow table or reader, a pandas or polars DataFrame, or the path of a Parquet file",
        )
    reader = pa.RecordBatchReader.from_stream(table)
    batches = list(reader) if counted else reader
    return batches, reader.schema.names, sum(map(len, batches)) if counted else 0


def _small(batches: Any) -> Iterator[Any]:
    for batch in batches:
        for first in range(0, len(batch), ROWS_AT_A_TIME):
            yield batch.slice(first, ROWS_AT_A_TIME)


def _matrix(name: str, given: Any, count: int) -> Array:
    matrix = np.asarray(given)
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or len(matrix) != count or not matrix.shape[1]:
        raise EsplanError(
            f"the vectors of [{name}] must be a matrix of numbers with one row for each of the table's "
            f"[{count}], but have the shape {list(matrix.shape)} and the type [{matrix.dtype}]"
        )
    return matrix.astype(matrix.dtype.newbyteorder("="), copy=False)


def _require_distinct(names: list[str]) -> None:
    if repeated := [name for name in set(names) if names.count(name) > 1]:
        raise EsplanError(f"the column [{min(repeated)}] is given twice")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise EsplanError(f"there is no file or folder [{error}]") from None
    except (pa.ArrowException, OSError, OverflowError) as error:
        raise EsplanError(f"failed to read the table: {error}") from None
