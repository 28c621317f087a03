"""Converts between pandas, Polars and Arrow tables. pandas and Polars are imported only by their users."""

import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

FrameKind = Literal["pandas", "polars", "arrow"]


def get_frame_kind(value: object) -> FrameKind | None:
    if isinstance(value, pa.Table):
        return "arrow"
    kind: FrameKind
    for kind in ("pandas", "polars"):
        if kind in sys.modules and isinstance(value, sys.modules[kind].DataFrame):
            return kind
    return None


def convert_series(series: Any) -> Any:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # an object column of mixed types
        cells = zip(series, series.isna(), strict=True)
        return pa.array([None if is_missing else str(value) for value, is_missing in cells], pa.large_string())


def convert_to_arrow(frame: Any) -> Any:
    """Return the columns of frame, without a pandas index, as an Arrow table."""
    match get_frame_kind(frame):
        case "arrow":
            table = frame
        case "polars":
            table = frame.to_arrow()
        case "pandas":
            table = pa.table([convert_series(series) for _, series in frame.items()], list(map(str, frame.columns)))
        case _:
            raise TypeError(f"expected a pandas or Polars DataFrame or an Arrow Table, not {type(frame).__name__}")
    names = table.column_names
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"column names must be distinct, but these repeat: {repeated}")
    return table


def convert_from_arrow(table: Any, kind: FrameKind | None) -> Any:
    match kind:
        case "arrow":
            return table
        case "pandas":
            return table.to_pandas(integer_object_nulls=True)
        case "polars":
            import polars

            return polars.from_arrow(table)
    raise ValueError(f'kind must be "pandas", "polars" or "arrow", not {kind!r}')


def take_rows(frame: Any, indices: Any) -> Any:
    return frame[indices.to_numpy()] if get_frame_kind(frame) == "polars" else frame.take(indices.to_numpy())


def append_columns(frame: Any, table: Any) -> Any:
    """Return frame with the columns of an Arrow table added. One of the same name gets the prefix input_."""
    kind = get_frame_kind(frame)
    names = list(frame.column_names if kind == "arrow" else frame.columns)
    renames = {}
    for name in set(names) & set(table.column_names):
        renames[name], suffix = f"input_{name}", 1
        while renames[name] in names:
            suffix += 1
            renames[name] = f"input_{name}_{suffix}"
    if kind == "pandas":
        return frame.rename(columns=renames).assign(**{name: table[name].to_numpy() for name in table.column_names})
    if kind == "polars":
        return frame.rename(renames).hstack(convert_from_arrow(table, kind))
    frame = frame.rename_columns(renames) if renames else frame
    for name in table.column_names:
        frame = frame.append_column(name, table[name])
    return frame


@contextlib.contextmanager
def create_work_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="erdb-") as directory:
        yield Path(directory)


def write_input(table: Any, directory: Path) -> Path:
    """Write table as plain Parquet, which is the fastest to read and cannot exceed ercli's expansion limit."""
    path = directory / "frame.parquet"
    pq.write_table(table, path, compression="none", use_dictionary=False, write_statistics=False, store_schema=False)
    return path


def read_output(path: Path, columns: list[str] | None = None) -> Any:
    with pq.ParquetFile(path) as file:
        return file.read(columns)
