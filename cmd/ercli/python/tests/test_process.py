import _thread
import re
import shutil
import subprocess
import sys
import time
import types

import pyarrow as pa
import pytest

import erdb
from erdb import _process, _progress


@pytest.fixture
def large_table():
    numbers = range(200_000)
    return pa.table({"name": [f"name{n % 9973} family{n % 7919}" for n in numbers], "phone": [str(n) for n in numbers]})


def test_interrupt_stops_the_child(large_table, monkeypatch):
    children = []
    start_child = subprocess.Popen
    stages = []

    def record_child(*args, **kwargs):
        children.append(start_child(*args, **kwargs))
        return children[-1]

    def interrupt(_, stage, done, total):
        stages.append(stage)
        _thread.interrupt_main()

    monkeypatch.setattr(subprocess, "Popen", record_child)
    monkeypatch.setattr(_process, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(_progress.ProgressDisplay, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        erdb.dedupe(large_table)
    assert stages
    assert [child.returncode for child in children] == [130]


def test_the_server_stops_when_python_is_killed(tmp_path):
    script = "import erdb, os, sys; erdb.Store(sys.argv[1]).add({'id': 1, 'name': 'Ida Moss'}); os._exit(0)"
    subprocess.run([sys.executable, "-c", script, tmp_path / "store"], check=True)
    deadline = time.monotonic() + 30
    while True:
        try:
            store = erdb.Store(tmp_path / "store")
            break
        except erdb.Error:
            assert time.monotonic() < deadline
    with store:
        assert store.export("arrow").num_rows == 1


def test_a_notebook_gets_one_display_that_is_updated_and_cleared(large_table, monkeypatch):
    import IPython
    import IPython.display

    shown = []

    def show(bundle, **_):
        shown.append(bundle["text/plain"])

    def display(bundle, raw, display_id):
        assert not shown
        show(bundle)
        return types.SimpleNamespace(update=show)

    monkeypatch.setattr(IPython, "get_ipython", lambda: types.SimpleNamespace(kernel=None))
    monkeypatch.setattr(IPython.display, "display", display)
    monkeypatch.setattr(_process, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(_progress, "DELAY_SECONDS", 0)
    erdb.dedupe(large_table[:20_000])
    assert any(text.startswith("Matching") for text in shown)
    assert shown[-1] == ""


def test_the_entry_point_runs_ercli():
    script = "from erdb._process import run_command_line; run_command_line()"
    assert subprocess.check_output([sys.executable, "-c", script, "--version"], text=True).startswith("ercli")


def test_documented_examples(checkout, tmp_path, monkeypatch):
    (tmp_path / "docs").mkdir()
    shutil.copy(checkout / "docs" / "customers.csv", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (checkout / "docs" / "python.md").read_text(), re.DOTALL)
    assert examples
    namespace = {}
    exec("\n".join(examples), namespace)  # noqa: S102 (the examples are this repository's own)
    assert namespace["matches"]
