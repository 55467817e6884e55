"""Data as pandas, spreadsheets and experiment software leave them."""

import json
import zipfile
from datetime import time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lcfit import InputError, read_scores
from lcfit.reading import identify


def read(source, *columns, **flags):
    table = read_scores(source, {"input": flags}).to_arrow(columns or ["raw"])
    return [tuple(row.values()) for row in table.to_pylist()] if columns else table[0].to_pylist()


@pytest.fixture
def write(tmp_path):
    def write(lines, name="ann.csv", encoding="utf-8"):
        (tmp_path / name).write_text("\n".join(lines), encoding)
        return tmp_path / name

    return write


@pytest.fixture
def workbook(tmp_path):
    def save(rows, cells=None, edit=(b"", b"")):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for where, value in (cells or {}).items():
            book.active[where] = value
            book.active[where].number_format = "0.0"
        book.save(tmp_path / "plain.xlsx")
        with (
            zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
            zipfile.ZipFile(tmp_path / "book.xlsx", "w") as edited,
        ):
            for name in plain.namelist():
                edited.writestr(name, plain.read(name).replace(b" />", b"/>").replace(*edit))
        return tmp_path / "book.xlsx"

    return save


@pytest.fixture(params=["frame", "parquet"])
def given(request, tmp_path):
    def saved(frame):
        frame.to_parquet(tmp_path / "frame.parquet")
        return tmp_path / "frame.parquet"

    return saved if request.param == "parquet" else lambda frame: frame


def test_a_named_index_is_columns_and_an_unnamed_one_is_nothing(given):
    wide = pd.DataFrame({"1": [5.5, 6.5, 7.5, 8.5], "2": [1.5, 2.5, 3.5, 4.5]})
    assert read(given(wide.iloc[[0, 1, 3]]), layout="rows") == [5.5, 1.5, 6.5, 2.5, 8.5, 4.5]
    for ids in (pd.RangeIndex(101, 105), pd.Index([101, 102, 104, 109])):
        frame = given(wide.set_axis(ids.rename("participant")))
        assert read(frame, "participant", layout="rows")[::2] == [(str(who),) for who in ids]
    by_column = wide.set_axis(pd.RangeIndex(10, 50, 10, name="attempt"))
    found = read(given(by_column), "trial", layout="columns", trial="attempt")
    assert found == [(10,), (20,), (30,), (40,)] * 2
    with pytest.raises(InputError, match=r"index attempt.*--trial"):
        read(given(by_column), layout="columns")
    long = pd.DataFrame({"participant": ["b", "a"], "trial": [3, 7], "score": [1, 2]})
    for frame in (long.set_index(["participant", "trial"]), long.set_index("trial", drop=False)):
        assert read(given(frame), "participant", "trial") == [("a", 7), ("b", 3)]


def test_float_ids_are_written_in_full(given):
    frame = pd.DataFrame({"participant": [20240115001, np.nan], "task": 1.5, "score": [1, np.nan]})
    for ids in (frame, frame.astype({"participant": "category"})):
        assert read(given(ids), "participant", "task") == [("20240115001", "1.5")]


def test_columns_that_arrow_cannot_hold():
    frame = pd.DataFrame({"score": [1.5, "DNF", 3], "mixed": [1, "a", {}], "complex": 1j})
    frame["task"] = pd.cut([1, 2, 9], [0, 5, 10])
    for source in (frame, frame.set_index("task")):
        assert read(source, "task", "raw", missing="DNF") == [("(0, 5]", 1.5), ("(5, 10]", 3)]
    assert frame["complex"].dtype == complex


def test_text_that_looks_the_same_is_the_same(write):
    path = write(["participant,score", "Jos\xe9 M,1 \xb5s", "Jose\u0301\xa0M,2", "ann,3"])
    assert read(path, "participant", strip="\xb5s") == [("Jos\xe9 M",)] * 2 + [("ann",)]
    for spelling in ("Jos\xe9 M", "Jose\u0301\u202fM"):
        assert read(path, where=f"participant!={spelling}") == [3]


def test_durations_are_seconds(write, workbook, given):
    cells = ["1:34:50", "58:10.5", "59.5", "0:07", "1 days 00:00:01", "25:00:00", "DNF"]
    expected = [5690, 3490.5, 59.5, 7, 86_401, 90_000]
    assert read(write(["score", *cells]), missing="DNF") == expected
    assert read(write(["trial;score", "1;1:02,5"])) == [62.5]
    typed = [["score"], [time(1, 34, 50)], [timedelta(hours=25, seconds=0.5)]]
    assert read(workbook(typed)) == [5690, 90_000.5]
    assert read(given(pd.DataFrame({"score": pd.to_timedelta(["1.5s", None])}))) == [1.5]
    assert read(given(pd.DataFrame({"score": [time(0, 1, 2)]}))) == [62]
    with pytest.raises(InputError, match="'1:75'"):
        read(write(["score", "1:75"]))


def test_scores_as_words(write):
    path = write(["score", "Correct", " incorrect", "NA", "None", "0", "2"])
    with pytest.raises(InputError, match=r"'Correct'.*--recode"):
        read(path)
    pairs = ["Correct=1", "Incorrect=0", "None=0", "2=0.5"]
    assert read(path, recode=pairs, missing="0") == [1, 0, 0, 0.5]
    headless = write(["hit,miss", "miss,hit"])
    assert read(headless, layout="rows", recode={"hit": 1, "miss": 0}) == [1, 0, 0, 1]
    for wrong in (["Correct"], ["a=b"], ["a=nan"], ["a=1", "A=2"]):
        with pytest.raises(InputError, match=r"input\.recode"):
            read(path, recode=wrong)


@pytest.mark.parametrize("above", [[], [r"C:\Study\Demo-7-1.edat3"]])
def test_e_prime(write, above):
    lines = ["STRING\tINTEGER\tINTEGER", "EXPNAME\tSUBJECT\tVARIABLE", "1\t1\t2"]
    lines += ["ExperimentName\tSubject\tProbe.RT", "Demo\t7\t821", "Demo\t7\tNULL", "Demo\t7\t686"]
    path = write([*above, *lines], "export.txt", "utf-16")
    found = read(path, "participant", "raw", participant="Subject", score="Probe.RT")
    assert found == [("7", 821), ("7", 686)]


@pytest.mark.parametrize("between", ["\n", ""])
def test_jatos(write, between):
    arrays = [json.dumps([{"id": who, "score": 1}, {"id": who, "score": 2}]) for who in "ab"]
    path = write([between.join(arrays)], "jatos_results.txt")
    assert read(path, "participant", participant="id") == [("a",), ("a",), ("b",), ("b",)]
    assert read(path, "participant", participant="array") == [("1",), ("1",), ("2",), ("2",)]
    assert read(path, participant="") == [1, 2, 1, 2]
    with pytest.raises(InputError, match=r"several arrays.*--participant"):
        read(path)
    with pytest.raises(InputError, match="line 2"):
        read(write([arrays[0], arrays[1][:-9]], "cut.txt"))


def test_text_that_starts_like_parquet(write):
    assert read(write(["PAR1,score", "PAR1,3"])) == [3]


@pytest.mark.parametrize("tried", ["utf-8", "cp1252"])
def test_the_encoding_that_failed_is_not_suggested(write, tried):
    with pytest.raises(InputError, match="such as") as caught:
        read(write(["score,note", "1,\x81\x8d"], encoding="latin-1"), encoding=tried)
    assert tried not in str(caught.value).partition("such as")[2]


def test_formulas_need_their_values(workbook):
    rows = [["score", "twice"], [1, "=A2*2"], ["=A2+1", 4]]
    for stored in (b"<v/>", b"", b"<v>0</v>"):
        with pytest.raises(InputError, match="cell A3, is a formula"):
            read(workbook(rows, edit=(b"<v/>", stored)))
    assert read(workbook(rows[:2])) == [1]
    assert read(workbook(rows, edit=(b"<v/>", b"<v>2</v>"))) == [1, 2]
    assert read(workbook(rows, edit=(b'"A3">', b'"A3" t="str">'))) == [1]


def test_far_off_cells(workbook):
    rows = [["score"], [1], [2]]
    with pytest.raises(InputError, match="as far out as XFD1048576"):
        read(workbook(rows, {"XFD1048576": "x"}))
    assert read(workbook(rows, {"XFD1048576": None, "XFD2": "x"})) == [1, 2]


def test_too_many_rows_are_refused_from_the_footer(tmp_path, monkeypatch):
    monkeypatch.setattr("lcfit.reading.records.MAX_ROWS", 2)
    pq.write_table(pa.table({"score": [1, 2, 3]}), tmp_path / "long.parquet")
    with pytest.raises(InputError, match="has 3 rows, and the limit is 2"):
        identify(tmp_path / "long.parquet")


@pytest.mark.parametrize("code", [0, -1, -999])
@pytest.mark.parametrize("unit", [1, 20, 1000])
def test_a_code_among_times_is_ambiguous(code, unit):
    times = np.random.default_rng(0).lognormal(-0.5, 0.3, 500) * unit
    times = times.round(3 if unit == 1 else 0)
    times[[3, 40]], times[7] = code, times[7] / 20  # and an anticipation
    table = pa.table({"score": times})
    with pytest.raises(InputError, match=f"2 of 500.*--missing {code};.*--keep-zeros"):
        read(table, better="lower")
    assert len(read(table, better="lower", missing=code)) == 498
    assert len(read(table, better="lower", keep_zeros=True)) == 500
    assert len(read(table, better="higher")) == 500


def test_zeros_that_other_scores_lead_up_to_are_scores():
    rng = np.random.default_rng(0)
    errors = rng.poisson(12 * np.exp(-np.arange(500) / 80))
    distances = np.abs(rng.normal(0, 3, 500)).round(1)
    for scores in (errors, errors / 20, errors > 2, distances, rng.normal(2, 3, 500).round()):
        assert read(pa.table({"score": scores}), better="lower").count(0) > 0


def test_swapped_counters_are_ambiguous():
    rows = pa.table({"block": [1, 1, 2, 2], "trial": [1, 2, 1, 2], "score": [1, 2, 3, 4]})
    right, swapped = ["block", "trial"], ["trial", "block"]
    assert read(rows, trial=right) == [1, 2, 3, 4]
    with pytest.raises(InputError, match=r"--trial block --trial trial.*--keep-trial-order"):
        read(rows, trial=swapped)
    assert read(rows, trial=swapped, keep_trial_order=True) == [1, 3, 2, 4]
    timed = rows.append_column("timestamp", [1_700_000_000 + np.arange(4)]).sort_by("trial")
    assert read(timed, trial=right) == [1, 2, 3, 4]
    with pytest.raises(InputError, match="timestamps follow block then trial"):
        read(timed, trial=swapped)
