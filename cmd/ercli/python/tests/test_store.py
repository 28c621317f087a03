import concurrent.futures
import datetime
import socket

import numpy as np
import pandas as pd
import polars as pl
import pytest

import erdb

IDA = {"name": "Ida Moss", "email": "ida.moss@example.org", "phone": "312 555 0142"}


@pytest.fixture
def store(tmp_path, people):
    with erdb.Store(tmp_path / "crm.erdb") as store:
        assert store.add(pd.DataFrame(people).set_index("id"))["added"] == 4
        yield store


def get_cluster_sizes(store):
    records = store.export()
    return dict(zip(records["id"], records["cluster_size"], strict=True))


def test_add_delete_and_changes(store):
    last_seq = list(store.changes())[-1]["seq"]
    assert store.add(IDA | {"id": "a/b?"})["cluster_size"] == 3
    assert [change["kind"] for change in store.changes(last_seq)] == ["joined"]
    assert [result["outcome"] for result in store.add([IDA | {"id": 7}, {"id": 11, "name": "Al Fox"}])] == [
        "unchanged",
        "added",
    ]
    assert store.delete("a/b?") == 1
    assert store.delete("a/b?", ignore_missing=True) == 0
    for ids in ([99], [8, 99]):
        with pytest.raises(erdb.Error, match="99"):
            store.delete(ids)
    assert store.delete([]) == 0
    assert store.delete(10, 11) == 2
    assert get_cluster_sizes(store) == {"7": 2, "8": 1, "9": 2}


def test_match(store):
    assert {match["id"] for match in store.match(IDA)} == {"7", "9"}
    assert len(store.match(IDA, k=1)) == 1
    with pytest.warns(UserWarning, match="emial"):
        store.match({"emial": "x"})
    matches = store.match(pl.DataFrame([IDA | {"id": "lead"}]))
    assert sorted(matches.select("query", "id").rows()) == [("lead", "7"), ("lead", "9")]


def test_decisions(store):
    assert store.explain(7, 9)["score"] > store.explain(7, 8)["score"]
    store.unlink(7, 9)
    store.link(8, 10)
    assert get_cluster_sizes(store) == {"7": 1, "8": 2, "9": 1, "10": 2}
    assert store.export("arrow", golden=True).num_rows == 3


def test_a_dict_is_stored_like_a_row_of_a_frame(tmp_path):
    record = {
        "id": np.int64(1),
        "zip": 2134.0,
        "height": 1.8,
        "weight": float("nan"),
        "member": np.True_,
        "born": datetime.date(1981, 6, 14),
        "joined": datetime.datetime.fromisoformat("2020-01-02"),
        "seen": pd.Timestamp("2020-01-02 09:30:00.5", tz="Asia/Tokyo"),
        "left": pd.NaT,
        "age": pd.NA,
        "tags": ["a", "b"],
    }
    with erdb.Store(tmp_path / "store") as store:
        store.add(pd.DataFrame([record]))
        assert store.add(record)["outcome"] == "unchanged"


def test_one_process_answers_every_thread_and_survives_a_closed_connection(store):
    store.match(IDA)
    server = store._server
    server._connection.sock.shutdown(socket.SHUT_RDWR)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert {len(matches) for matches in pool.map(store.match, [IDA] * 40)} == {2}
    assert store._server is server


def test_a_killed_process_is_reported_and_replaced(store):
    store.match(IDA)
    child = store._server.process._popen
    child.kill()
    child.wait()
    with pytest.raises(erdb.Error, match="exited with status"):
        store.match(IDA)
    assert len(store.match(IDA)) == 2


def test_close_releases_the_store(store, tmp_path):
    store.match(IDA)
    with pytest.raises(erdb.Error, match="in use"):
        erdb.Store(tmp_path / "crm.erdb")
    store.close()
    with pytest.raises(erdb.Error, match="closed"):
        store.match(IDA)
    with erdb.Store(tmp_path / "crm.erdb") as reopened:
        assert len(reopened.match(IDA)) == 2


def test_options_apply_to_a_new_store(tmp_path, people):
    frame = pd.DataFrame(people).rename(columns={"id": "key"}).assign(ssn=["1", "2", "3", "4"])
    with erdb.Store(tmp_path / "store", id="key", veto=["ssn"]) as store:
        store.add(frame)
        assert store.add(IDA | {"key": 1, "ssn": "5"})["cluster_size"] == 1
        assert store.delete(7, 8) == 2
