"""Runs ercli as a child process."""

import collections
import contextlib
import json
import os
import subprocess
import sys
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from erdb._progress import ProgressDisplay

BINARY = Path(__file__).with_name("ercli.exe" if sys.platform == "win32" else "ercli")
POLL_SECONDS = 0.25
# ercli parses the values of these flags as CSV.
COLUMN_LIST_OPTIONS = frozenset({"columns", "ignore", "veto", "must_match", "kind"})


class Error(Exception):
    """An error reported by ercli. `code` is "usage", "failure" or an error code of the HTTP API."""

    def __init__(self, message: str, code: str = "failure") -> None:
        super().__init__(message)
        self.code = code


def list_values(value: Any) -> list[str]:
    """Return the flag values for one option: a list's items, a dict's KEY=VALUE pairs, or the value alone."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [str(item) for item in value]
    return [str(value)]


def format_flags(options: Mapping[str, Any]) -> list[str]:
    """Convert keyword arguments to flags: link_only=True is --link-only=True."""
    flags = []
    for name, value in options.items():
        flag = "--neighbours" if name == "k" else "--" + name.replace("_", "-")
        for text in list_values(value):
            flags.append(flag + "=" + ('"' + text.replace('"', '""') + '"' if name in COLUMN_LIST_OPTIONS else text))
    return flags


class Process:
    """A running ercli command. It stops by itself if this interpreter dies."""

    def __init__(
        self,
        command: str,
        arguments: Sequence[str | os.PathLike[str]],
        options: Mapping[str, Any],
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._popen = subprocess.Popen(
            [BINARY, command, "--json", *format_flags(options), "--", *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **(environment or {}), "ERDB_SUBPROCESS": "1"},
            # Ctrl-C must reach only Python, so that an interrupted cell does not stop an open Store.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._summary: dict[str, Any] | None = None
        self._progress: dict[str, Any] | None = None
        self._messages: collections.deque[str] = collections.deque(maxlen=100)
        self._has_result = threading.Event()
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def _read_output(self) -> None:
        assert self._popen.stdout is not None
        with self._popen.stdout as lines:
            for line in lines:
                if not line.startswith(b'{"'):
                    self._messages.append(line.decode(errors="replace").rstrip())
                elif "stage" in (event := json.loads(line)):
                    self._progress = event
                else:
                    self._summary = event
                    self._has_result.set()
        self._has_result.set()

    def wait_for_summary(self) -> dict[str, Any]:
        """Return the JSON summary that the command prints. On any exception, the command is stopped first."""
        display = ProgressDisplay()
        try:
            while not self._has_result.wait(POLL_SECONDS):
                if self._progress:
                    display.update(**self._progress)
        except BaseException:
            with contextlib.suppress(Error):
                self.stop()
            raise
        finally:
            display.clear()
        if self._summary is None:
            self.stop()
            raise Error("ercli printed no summary: " + "\n".join(self._messages))
        return self._summary

    def is_running(self) -> bool:
        return self._popen.poll() is None

    def stop(self) -> None:
        """Ask the command to stop, wait until it has cleaned up, and raise Error if it failed."""
        assert self._popen.stdin is not None
        # Closing is not enough, since a forked interpreter may hold the pipe open too.
        with contextlib.suppress(OSError, ValueError), self._popen.stdin as control:
            control.write(b"\n")
        try:
            self._reader.join()
        except KeyboardInterrupt:
            self._popen.kill()
            raise
        finally:
            status = self._popen.wait()
        if status != 0:
            message = "\n".join(line for line in self._messages if not line.startswith("Run 'ercli "))
            raise Error(
                message.removeprefix("ercli: ") or f"ercli exited with status {status}",
                "usage" if status == 2 else "failure",
            )


def run_command(
    command: str, arguments: Sequence[str | os.PathLike[str]], options: Mapping[str, Any]
) -> dict[str, Any]:
    """Run a command to completion and return its summary. Its notes become warnings."""
    process = Process(command, arguments, options)
    summary = process.wait_for_summary()
    process.stop()
    for note in summary.get("notes", ()):
        warnings.warn(note, stacklevel=3)
    return summary


def run_command_line() -> NoReturn:
    """The entry point of the ercli script."""
    if sys.platform == "win32":  # its exec does not wait for the new process
        sys.exit(subprocess.call([BINARY, *sys.argv[1:]]))
    os.execv(BINARY, ["ercli", *sys.argv[1:]])
