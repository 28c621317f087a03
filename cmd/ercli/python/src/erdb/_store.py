"""A store on disk that stays clustered as records come and go."""

import contextlib
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from erdb import _frames
from erdb._process import Error, run_command
from erdb._server import Server

RecordID = str | int


class Store:
    """The store in the directory `path`, which is created on first use. Threads may share one.

    `options` are those that `ercli add` takes for a store, such as `id`, `source` and `veto`.
    Calls on single records go to one process that stays open until `close`.
    """

    def __init__(self, path: str | os.PathLike[str], **options: Any) -> None:
        self._path = Path(path).absolute()
        self._options = options
        self._lock = threading.RLock()
        self._server: Server | None = None
        self._is_closed = False
        # A new store waits for its first records, against which ercli checks the column names in options.
        if self._path.exists():
            self._server = Server(self._path, options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the process and release the store. It may be called again."""
        with self._lock:
            self._is_closed = True
            self._stop_server()

    def add(self, records: Any, **options: Any) -> Any:
        """Add records, or update those whose ids are known.

        For a dict, or a list of dicts, it returns the same with each record's cluster_id and outcome.
        For a table it returns counts, takes the options of `ercli add`, and reads a named pandas index as columns.
        """
        if _frames.get_frame_kind(records):
            with _frames.create_work_directory() as directory:
                return self._run_command("add", [write_records(records, directory)], self._options | options)
        if isinstance(records, Mapping):
            return self._send_request("POST", "/v1/records", records, **options)["records"][0]
        if isinstance(records, str | os.PathLike) or not isinstance(records, Iterable):
            raise TypeError(f"expected a table, a dict or a list of dicts, not {type(records).__name__}")
        return self._send_request("POST", "/v1/records", list(records), **options)["records"]

    def delete(self, *ids: RecordID | Iterable[RecordID], ignore_missing: bool = False) -> int:
        """Delete records by ID or SOURCE:ID, and return how many. An unknown id raises Error and deletes none."""
        groups = [item if isinstance(item, Iterable) and not isinstance(item, str) else [item] for item in ids]
        addresses = [str(address) for group in groups for address in group]
        if len(addresses) == 1:
            try:
                self._send_request("DELETE", "/v1/records", id=addresses[0])
            except Error as error:
                if ignore_missing and error.code == "not_found":
                    return 0
                raise
            return 1
        with _frames.create_work_directory() as directory:
            path = _frames.write_input(pa.table({"id": pa.array(addresses, pa.string())}), directory)
            return int(self._run_command("delete", [], {"from": path, "ignore_missing": ignore_missing})["deleted"])

    def match(self, records: Any, *, threshold: float | None = None, k: int | None = None) -> Any:
        """Return up to k likely duplicates of each record, best first, and store nothing.

        For a dict it returns a list of dicts. For a table it returns the same kind, as `ercli match` writes it.
        """
        if isinstance(records, Mapping):
            answer = self._send_request("POST", "/v1/match", records, threshold=threshold, k=k)
            if unknown := answer.get("unknown_fields"):
                warnings.warn(f"no stored record has the fields {unknown}", stacklevel=2)
            return answer["matches"]
        with _frames.create_work_directory() as directory:
            output, options = directory / "matches.parquet", {"threshold": threshold, "k": k}
            self._run_command("match", [write_records(records, directory)], options | {"output": output})
            return _frames.convert_from_arrow(_frames.read_output(output), _frames.get_frame_kind(records))

    def export(self, kind: _frames.FrameKind = "pandas", **options: Any) -> Any:
        """Return the records, as text, with their clusters. `options` are those of `ercli export`."""
        with _frames.create_work_directory() as directory:
            output = directory / "records.parquet"
            self._run_command("export", [], options | {"output": output})
            return _frames.convert_from_arrow(_frames.read_output(output), kind)

    def explain(self, left: RecordID, right: RecordID) -> dict[str, Any]:
        """Return the score of two records, the reason for it and the evidence of each column."""
        return self._send_request("GET", "/v1/explain", left=left, right=right)

    def link(self, left: RecordID, right: RecordID) -> dict[str, Any]:
        """Record that two records are the same entity, and return their explanation."""
        return self._send_request("POST", "/v1/link", {"left": str(left), "right": str(right)})

    def unlink(self, left: RecordID, right: RecordID) -> dict[str, Any]:
        """Record that two records are different entities, and return their explanation."""
        return self._send_request("POST", "/v1/unlink", {"left": str(left), "right": str(right)})

    def changes(self, since: int = 0) -> Iterator[dict[str, Any]]:
        """Yield the change feed after the change whose seq is `since`."""
        page: dict[str, Any] = {"next": since, "more": True}
        while page["more"]:
            page = self._send_request("GET", "/v1/changes", since=page["next"])
            yield from page["changes"]

    @contextlib.contextmanager
    def _lock_open(self) -> Iterator[None]:
        with self._lock:
            if self._is_closed:
                raise Error("the store is closed", "closed")
            yield

    def _stop_server(self) -> None:
        server, self._server = self._server, None
        if server:
            server.stop()

    def _send_request(self, method: str, path: str, body: Any = None, /, **parameters: Any) -> dict[str, Any]:
        with self._lock_open():
            if self._server and not self._server.process.is_running():
                self._stop_server()  # raises the cause, and the next call starts another
            self._server = self._server or Server(self._path, self._options)
            answer: dict[str, Any] = self._server.send_request(method, path, body, parameters)
            return answer

    def _run_command(self, command: str, arguments: Sequence[Path], options: Mapping[str, Any]) -> dict[str, Any]:
        """Run a command on a whole table. One process owns a store, so the server stops until it is next needed."""
        with self._lock_open():
            self._stop_server()
            return run_command(command, [self._path, *arguments], {"memory": self._options.get("memory"), **options})


def write_records(frame: Any, directory: Path) -> Path:
    if _frames.get_frame_kind(frame) == "pandas":
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    return _frames.write_input(_frames.convert_to_arrow(frame), directory)
