import datetime
import decimal
import io
import random
import subprocess

import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest

import erdb
from erdb._process import BINARY

RESULT_COLUMNS = ["cluster_id", "cluster_size", "confidence"]


def test_pandas_keeps_order_index_types_and_nulls(people):
    frame = pd.DataFrame(people, index=pd.Index(["d", "a", "a", "b"], name="key")).assign(
        visits=pd.array([3, None, 3, 1], "Int16"),
        seen=pd.to_datetime(["2020-01-02", None, "2020-01-02", "2021-05-06"]).tz_localize("Asia/Tokyo"),
        tier=pd.Categorical(["x", None, "x", "y"]),
        mixed=[1, "two", 1, None],
        tags=[["a"], [], ["a"], None],
    )
    frame[5] = [2**70, 1, 2**70, 2]
    original = frame.copy()
    result = erdb.dedupe(frame)
    pd.testing.assert_frame_equal(frame, original)
    pd.testing.assert_frame_equal(result.drop(columns=RESULT_COLUMNS), original)
    assert result["cluster_size"].tolist() == [2, 1, 2, 1]
    assert result[RESULT_COLUMNS].dtypes.tolist() == ["int64", "int64", "float64"]


def test_polars_keeps_types_and_nulls(people):
    frame = pl.DataFrame(people).with_columns(
        tier=pl.Series(["x", None, "x", "y"], dtype=pl.Categorical), home=pl.struct(city=pl.lit("Hull"))
    )
    result = erdb.dedupe(frame)
    polars.testing.assert_frame_equal(result.drop(RESULT_COLUMNS), frame)
    assert result["cluster_size"].to_list() == [2, 1, 2, 1]


def test_arrow_keeps_types_nulls_and_metadata(people):
    extra = {"born": [datetime.date(1981, 6, 14), None] * 2, "balance": [decimal.Decimal("-1.50"), None] * 2}
    table = pa.table(people | extra | {"nothing": [None] * 4}, metadata={"origin": "crm"})
    result = erdb.dedupe(table)
    assert result.drop_columns(RESULT_COLUMNS).equals(table, check_metadata=True)
    assert result["cluster_size"].to_pylist() == [2, 1, 2, 1]


def test_clusters_equal_those_of_the_command_line(tmp_path):
    # More rows than the model is fitted to, so that the result depends on which are sampled.
    rng = random.Random(1)
    entities = [rng.randrange(40_000) for _ in range(70_000)]
    frame = pd.DataFrame(
        {
            "id": range(len(entities), 0, -1),
            "name": [f"given{n % 997} family{n % 1009}" for n in entities],
            "phone": [str(3125500000 + n * 7 + rng.randrange(2)) for n in entities],
            "email": [f"user{n}@example.org" if rng.random() < 0.7 else "" for n in entities],
        }
    )
    frame.to_csv(tmp_path / "people.csv", index=False)
    expected = pd.read_csv(io.BytesIO(subprocess.check_output([BINARY, "dedupe", "--quiet", tmp_path / "people.csv"])))
    result = erdb.dedupe(frame)
    assert result["cluster_size"].max() > 1
    pd.testing.assert_frame_equal(result[RESULT_COLUMNS], expected[RESULT_COLUMNS], check_dtype=False)


@pytest.mark.parametrize("ids", [[None, 1, 2, 3, 4, 5], [0, 1, 1, 2, 2, 3], list(" abcde"), ["a ", *"abcde"], None])
def test_blank_rows_and_invalid_ids_come_back(people, ids):
    rows = {name: [None, *values, None] for name, values in people.items() if name != "id"}
    if ids:
        rows["id"] = ids
    rows["note"] = [None, None, '=a,\r\n"b"\x00', None, None, None]
    assert erdb.dedupe(pa.table(rows))["cluster_size"].to_pylist() == [1, 2, 1, 2, 1, 1]


@pytest.mark.parametrize("create_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_row_selection(people, create_frame):
    frame = create_frame(people)

    def get_column(result, name):
        assert type(result) is type(frame)
        return pa.table(result)[name].to_pylist()

    assert get_column(erdb.dedupe(frame[:0]), "cluster_id") == []
    assert get_column(erdb.dedupe(frame, duplicates=True), "id") == [7, 9]
    golden = erdb.dedupe(frame, golden=True)
    assert sorted(get_column(golden, "name")) == ["Eve Park", "Ida Moss", "Tom Reed"]
    assert {8, 10} < set(get_column(golden, "id"))
    again = erdb.dedupe(erdb.dedupe(frame))
    assert get_column(again, "input_cluster_id") == get_column(again, "cluster_id")


def test_options_become_flags(people):
    frame = pd.DataFrame(people | {'tax "no", main': ["1", "2", "3", "4"], "system": ["a", "a", "a", "b"]})
    assert erdb.dedupe(frame, ignore='tax "no", main', kind={"phone": "phone"})["cluster_size"].max() == 2
    assert erdb.dedupe(frame, veto=['tax "no", main'])["cluster_size"].max() == 1
    assert erdb.dedupe(frame, source="system", link_only=True)["cluster_size"].max() == 1
    with pytest.warns(UserWarning, match="nothing can match"):
        erdb.dedupe(frame, link_only=True)


def test_errors(people):
    frame = pd.DataFrame(people)
    with pytest.raises(erdb.Error, match=r'^--veto: there is no column "emial"[^\n]*$') as raised:
        erdb.dedupe(frame, veto=["emial"])
    assert raised.value.code == "usage"
    with pytest.raises(erdb.Error, match="treshold"):
        erdb.dedupe(frame, treshold=0.5)
    with pytest.raises(TypeError, match="not dict"):
        erdb.dedupe(people)
    with pytest.raises(TypeError, match="store"):
        erdb.dedupe(frame, store="crm.erdb")
    with pytest.raises(ValueError, match="repeat"):
        erdb.dedupe(frame[["name", "name"]])
