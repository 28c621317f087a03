"""Shows the progress of a long command in a notebook or on a terminal."""

import sys
import time
from typing import Any

DELAY_SECONDS = 1.0  # a command that ends sooner shows nothing


class ProgressDisplay:
    """One line of text that is replaced on each update."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._text = ""
        self._notebook_handle: Any = None

    def update(self, stage: str, done: int, total: int) -> None:
        elapsed = time.monotonic() - self._start_time
        if elapsed >= DELAY_SECONDS:
            counts = f" {done:,} of {total:,}" if total else ""
            self._show(f"{stage}{counts} ({elapsed:.0f} s)")

    def clear(self) -> None:
        self._show("")

    def _show(self, text: str) -> None:
        if text == self._text:
            return
        ipython = sys.modules.get("IPython")
        if self._notebook_handle is not None:
            self._notebook_handle.update({"text/plain": text}, raw=True)
        elif ipython and hasattr(ipython.get_ipython(), "kernel"):
            from IPython.display import display

            self._notebook_handle = display({"text/plain": text}, raw=True, display_id=True)
        elif sys.stderr and sys.stderr.isatty():
            print(text.ljust(len(self._text)), end="\r", file=sys.stderr, flush=True)
        self._text = text
