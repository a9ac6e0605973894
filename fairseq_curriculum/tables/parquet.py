"""A Parquet file, read as records, and written with columns added."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow
import pyarrow.parquet

from fairseq_curriculum.errors import UserError
from fairseq_curriculum.storage.archives import check_growth
from fairseq_curriculum.tables.records import from_records
from fairseq_curriculum.tables.table import Addition, Layout

_BATCH_ROWS = 1000
_ROW_BYTES = 16  # the file states no size for its rows as text, and a short pair has this


class ParquetTable:
    def __init__(self, content: bytes, origin: object, layout: Layout) -> None:
        self._origin = origin
        with self._reading():
            self._file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        check_growth(origin, len(content), _ROW_BYTES * self._file.metadata.num_rows)
        records = ((number, record, "") for number, record in enumerate(self._records(), 1))
        self.table = from_records(records, origin, layout, "row")

    def _records(self) -> Iterator[dict[str, Any]]:
        names = self._file.schema_arrow.names
        columns = [name for name in names if not name.startswith("__index_level_")]  # pandas' own
        with self._reading():
            for batch in self._file.iter_batches(_BATCH_ROWS, columns=columns):
                yield from batch.to_pylist()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise UserError(
                f"{self._origin} cannot be read as Parquet ({error}); fetch or save it again"
            ) from error

    def extended(self, names: Sequence[str], additions: Mapping[int, Sequence[Addition]]) -> bytes:
        """The file, with each row once for each of the additions to it."""
        places = [number - 1 for number, added in additions.items() for _ in added]
        table = self._file.read().take(pyarrow.array(places, pyarrow.int64()))
        types = pyarrow.string(), pyarrow.list_(pyarrow.string()), pyarrow.float64()
        for index, (name, kind) in enumerate(zip(names, types, strict=False)):
            values = [addition[index] for added in additions.values() for addition in added]
            table = table.append_column(name, pyarrow.array(values, kind))
        pyarrow.parquet.write_table(table, out := pyarrow.BufferOutputStream())
        return bytes(out.getvalue())
