"""Deduplicates a table in memory."""

from pathlib import Path
from typing import Any, TypeVar, cast

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from erdb import _frames
from erdb._process import list_values, run_command

Frame = TypeVar("Frame")

# The id column of a table that has no valid one. It also keeps ercli from omitting blank rows.
ROW_COLUMN = "erdb_row_index"
RESULT_TYPES = {"cluster_id": pa.int64(), "cluster_size": pa.int64(), "confidence": pa.float64()}
MAX_CSV_ROW_BYTES = 4 << 20  # a record is at most 1 MiB before quoting


def dedupe(frame: Frame, **options: Any) -> Frame:
    """Return a pandas, Polars or Arrow table with the columns cluster_id, cluster_size and confidence added.

    The rows keep their order, index, types and nulls, and frame is not modified.
    `options` are those of `ercli dedupe`, as in `threshold=0.9, veto=["ssn"]`.
    `duplicates=True` returns only the rows that have duplicates, cluster by cluster,
    and `golden=True` one merged row for each cluster.
    """
    if unsupported := sorted(options.keys() & {"store", "output", "output_table", "format", "select"}):
        raise TypeError(f"dedupe returns a table and does not take {unsupported}; erdb.Store keeps records")
    table = _frames.convert_to_arrow(frame)
    table, options = ensure_ids(table, options)
    only_duplicates = options.get("duplicates")
    with _frames.create_work_directory() as directory:
        path = _frames.write_input(table, directory)
        if options.get("golden"):
            output = directory / "golden.parquet"
            run_command("dedupe", [path], options | {"output": output})
            golden = _frames.read_output(output)
            golden = golden.select([name for name in golden.column_names if name != ROW_COLUMN])
            return cast(Frame, _frames.convert_from_arrow(golden, _frames.get_frame_kind(frame)))
        output = directory / "clusters.csv"  # faster to write than Parquet, and in the order of the input
        run_command("dedupe", [path], options | {"output": output, "raw": True, "duplicates": False})
        results = read_results(output)
    frame = _frames.append_columns(frame, results)
    if only_duplicates:
        order = pc.sort_indices(results["cluster_id"])
        frame = _frames.take_rows(frame, order.filter(pc.greater(results["cluster_size"].take(order), 1)))
    return frame


def ensure_ids(table: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return table and options unchanged if ercli accepts the ids, and otherwise with row indices as ids."""
    id_columns = list_values(options.get("id")) or [name for name in table.column_names if name.strip().lower() == "id"]
    if id_columns and is_valid_key(table, list_values(options.get("source")) + id_columns[:1]):
        return table, options
    compared = [name for option in ("columns", "veto", "must_match") for name in list_values(options.get(option))]
    ignored = list_values(options.get("ignore")) + [name for name in id_columns if name not in compared]
    return table.append_column(ROW_COLUMN, pa.arange(0, table.num_rows)), options | {
        "id": ROW_COLUMN,
        "ignore": ignored,
    }


def is_valid_key(table: Any, names: list[str]) -> bool:
    """Report whether the named columns are never blank, and together distinguish every row."""
    key = {}
    for name in names:
        if name not in table.column_names or table[name].null_count:
            return False
        column = table[name]
        if not pa.types.is_integer(column.type):
            if pa.types.is_floating(column.type) or pa.types.is_nested(column.type):
                return False
            try:
                column = pc.utf8_trim_whitespace(column.cast(pa.large_string()))
            except pa.ArrowException:
                return False
            if pc.any(pc.equal(column, "")).as_py():
                return False
        key[name] = column
    return bool(pa.table(key).group_by(list(key)).aggregate([]).num_rows == table.num_rows)


def read_results(path: Path) -> Any:
    return pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(block_size=MAX_CSV_ROW_BYTES),
        pyarrow.csv.ParseOptions(newlines_in_values=True),
        pyarrow.csv.ConvertOptions(include_columns=list(RESULT_TYPES), column_types=RESULT_TYPES),
    )
