"""What the flags mean, and what is refused."""

import gzip
import zipfile
from datetime import UTC, datetime

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lcfit import InputError, Settings, Table
from lcfit.cli.input_options import input_options
from lcfit.config.input_settings import Input
from lcfit.reading import (
    MAX_CURVE_LENGTH,
    MAX_FILE_BYTES,
    identify,
    read_participants,
    read_scores,
)
from lcfit.tables.curves import Curves
from lcfit.tables.provenance import Provenance


@pytest.fixture
def write(tmp_path):
    def write(text, name="ann.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.replace("|", "\n").encode())
        return path

    return write


def read(source, **flags):
    return read_scores(source, {"input": flags})


def rows(table, *names):
    return [tuple(row.values()) for row in table.to_arrow(names).to_pylist()]


def facts(table):
    return table.provenance.facts["scores"]


def test_every_setting_has_a_flag():
    options = input_options(lambda: None).__click_params__
    assert {option.name for option in options} == {f"input__{key}" for key in Input.model_fields}


def test_table_has_the_documented_shape(write):
    table = read(
        write("Participant,Task,Trial,Score|b,x,2,1.5|b,x,1,2.5|001,y,0,3|1,y,0,NA|NA,y,7,4")
    )
    ids = pa.dictionary(pa.int32(), pa.string())
    assert table.schema.types == [ids, ids, pa.int64(), pa.timestamp("us", "UTC"), pa.float64()]
    assert rows(table) == [
        ("b", "x", 1, None, 2.5),
        ("b", "x", 2, None, 1.5),
        ("001", "y", 0, None, 3),
        ("NA", "y", 7, None, 4),
    ]
    assert rows(table.side("skipped")) == [("1", "y", "no scores")]
    assert facts(table) == {
        "files": 1, "rows_read": 5, "rows_filtered": 0, "rows_missing": 1, "scores": 4,
        "score_column": "Score", "has_timestamps": False, "uneven_trials": False, "counters": [],
    }  # fmt: skip
    found = Curves.find(table.batches(["participant", "task"]))
    assert found.keys == table.curves.keys
    assert found.offsets.tolist() == table.curves.offsets.tolist()


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("3|1|2", {}, [3, 1, 2]),
        ("score,note|3,a\0b|1,c", {}, [3, 1]),
        ("rt|3|1", {}, [3, 1]),
        ("7,3|8,1", {"score": "2"}, [3, 1]),
        ("score|TRUE|false|True", {}, [1, 0, 1]),
        ("score|1|NA| n/a |NaN|None|null|2", {}, [1, 2]),
        ("score|1|DNF(3.2)|dnf|-99.0|2", {"missing": ["DNF*", "-99"]}, [1, 2]),
        ("score|12ms|13 MS|14%|0 ms", {"strip": ["ms", "%"], "missing": 0}, [12, 13, 14]),
        ("score|[0.5]|[]|-2-|$3", {"strip": ["[", "]", "-", "$"]}, [0.5, -2, 3]),
        (gzip.compress(b"score\n1\n2"), {}, [1, 2]),
        ("score|−1.5|+2e1|.5", {}, [-1.5, 20, 0.5]),
        ("score|1.234|2.345", {}, [1.234, 2.345]),
        ("score|1,5|2,25", {"delimiter": ";"}, [1.5, 2.25]),
        ("trial;score|1;1,234|2;0,987", {}, [1.234, 0.987]),
        ("trial;score|1;1.234,5|2;1.234|3;1 234,5", {}, [1234.5, 1234, 1234.5]),
        ('trial,score|1,"1,234"|2,"2,987.5"', {}, [1234, 2987.5]),
        ("trial;score|1;1.234|2;0.5|3;1,234|4;0,5", {}, [1.234, 0.5, 1.234, 0.5]),
        ("trial;score|1;1,234|2;987", {"decimal": "comma"}, [1.234, 987]),
        ("trial;score|1;1,234|2;987", {"decimal": "point"}, [1234, 987]),
        ("trial;score|1;1.234|2;987", {"decimal": "comma"}, [1234, 987]),
        ("trial score|2 5|1 6", {"delimiter": "space"}, [6, 5]),
        ("RT,rt|1,2|3,4", {"score": "rt"}, [2, 4]),
        ("Set Size,Reaction Time|1,2|3,4", {"score": "reaction_time"}, [2, 4]),
        ("participant,P01|date,today||trial,score,note|1,5,a|2,6,b", {}, [5, 6]),
        ('score,note|1,"two|lines"|# a comment|  |2,x', {}, [1, 2]),
        ("trial,score,|1,5|2,6", {}, [5, 6]),
        ("trial,score|1,5,|2,6,", {}, [5, 6]),
        ("trial,score|S10,5|S2,6", {}, [6, 5]),
        ("trial,score|2,5|1,6", {"trial": ""}, [5, 6]),
        ("kind,trial,score|intro,x,hello|go,1,6", {"where": "kind=go"}, [6]),
        ("timestamp,score|2020-01-02,5|2020-01-01,6", {}, [6, 5]),
        ("timestamp,score|2020-01-01,5|2020-01-01,4|2020-01-02,6", {}, [5, 4, 6]),
        ("timestamp,score|soon,5|later,6", {"timestamp": ""}, [5, 6]),
    ],
)
def test_scores(write, text, flags, expected):
    assert read(write(text), **flags).column("raw").tolist() == expected


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        (["ok=true"], [1, 3]),
        (["ok=1"], [1, 3]),
        (["size=8"], [1, 2]),
        (["size=8", "SIZE=12"], [1, 2, 3]),
        (["size=8", "ok!=FALSE"], [1]),
        (["kind=go*"], [1, 2]),
        (["kind!=go*"], [3, 4]),
        (["size!="], [1, 2, 3]),
        (["kind="], [4]),
        (["participant=01"], [1, 2]),
    ],
)
def test_where(write, where, expected):
    text = (
        "participant,ok,size,kind,score|01,True,8,go,1|01,false,8.0,go on,2|1,TRUE,12,no,3|1,,NA,,4"
    )
    table = read(write(text), where=where)
    assert table.column("raw").tolist() == expected
    assert facts(table)["rows_filtered"] == 4 - len(expected)


@pytest.mark.parametrize(
    ("stamps", "flags"),
    [
        (["2014-02-25 13:27:01", "2014-03-04T09:05:00"], {}),
        (["2014-02-25T14:27:01+01:00", "2014-03-04T09:05:00Z"], {}),
        (["25-Feb-2014 13:27:01", "04-Mar-2014 09:05:00"], {}),
        (["25/02/2014 13:27:01", "04/03/2014 09:05"], {}),
        (["25.02.14 13:27:01", "04.03.14 09:05"], {}),
        (["2/25/2014 1:27:01 PM", "3/4/2014 9:05 AM"], {}),
        (["2014/02/25 13:27:01", "2014/03/04 09:05"], {"date_order": "dmy"}),
        (["25 Feb 2014 13:27:01", "04/03/2014 09:05"], {"date_order": "dmy"}),
        (["Tue Feb 25 2014 14:27:01 GMT+0100", "Tue Mar 4 09:05:00 UTC 2014"], {}),
        (["2014-02-25 13:27:01,000", "2014-03-04T14:35:00.000000000+05:30"], {"delimiter": ";"}),
        (["2014-02-25T13-27-01", "2014-03-04_09-05"], {}),
        (["2014-02-25T13-27-01-000Z", "2014-03-04T04-05-00-0500"], {}),
        (["2014-02-25T09-57-01-03:30", "2014-03-04-10-05-00+01:00"], {}),
        (["2014-02-25_13:27:01", "2014_03_04_09_05_00"], {}),
        (["2014-02-25 13h27m01s", "20140304_090500"], {}),
        (["25.02.2014 13.27.01", "04.03.2014 9.05"], {}),
        (["2014-02-25 at 1.27.01 PM", "20140304T040500-0500"], {}),
        (["2014-02-25_13h27.01.000", "2014_Mar_04_0905"], {}),
        (["2014-02-25 14h27.01.000000 +0100", "2014-03-04 09:05:00:000"], {}),
        (
            [
                "Tue Feb 25 2014 14:27:01 GMT+0100 (Central European Standard Time)",
                "Tue Mar 04 2014 12:05:00 GMT+0300 (GMT+03:00)",
            ],
            {},
        ),
        (["1393334821", "1393923900.0"], {}),
        (["1393334821000", "1393923900"], {}),
        (["2014-02-25 13:27:01", "1393923900"], {}),
        (["1393334821000", "1393923900000"], {}),
        (["41695.5604282407", "41702.3784722222"], {"time_unit": "days"}),
    ],
)
def test_timestamps(write, stamps, flags):
    table = read(write("timestamp;score|{1};2|{0};1".format(*stamps)), **flags)
    assert rows(table, "trial", "timestamp", "raw") == [
        (1, datetime(2014, 2, 25, 13, 27, 1, tzinfo=UTC), 1),
        (2, datetime(2014, 3, 4, 9, 5, tzinfo=UTC), 2),
    ]
    assert facts(table)["has_timestamps"]


def test_counters_run_on_before_rows_are_filtered_or_split(write):
    text = "Score2,Trial,task,ok,rt|2,1,a,1,13|1,1,a,1,10|1,2,b,1,11|1,3,a,0,12|2,2,b,1,|2,3,b,1,15"
    table = read(write(text), trial=["score2", "trial"], score="rt", where="ok=1")
    assert rows(table, "task", "trial", "raw", "Score2", "Trial_counter") == [
        ("a", 1, 10, 1, 1),
        ("a", 4, 13, 2, 1),
        ("b", 2, 11, 1, 2),
        ("b", 6, 15, 2, 3),
    ]


def test_tasks_groups_and_curves_left_out(write):
    text = "participant,hand,size,arm,score|a,l,8,x,1|a,r,8,x,2|b,l,8,y,3|c,l,9,y,"
    table = read(write(text), task=["hand", "size"], group="arm", where="hand=l")
    assert rows(table, "participant", "task", "group") == [("a", "l/8", "x"), ("b", "l/8", "y")]
    assert rows(table.side("skipped")) == [
        ("c", "l/9", "y", "no scores"),
        ("a", "r/8", "x", "every row is left out by --where"),
    ]


def test_ids_that_are_spelled_in_two_ways(write):
    path = write("participant,score|ann,1|Ann,2|bob,3|ａｎｎ,4|ann,5")
    merged = rows(read(path, ids="merge"), "participant", "raw")
    assert merged == [("ann", 1), ("ann", 2), ("ann", 4), ("ann", 5), ("bob", 3)]
    assert len(read(path, ids="exact").curves) == 4


def test_invisible_padding_makes_no_second_curve(write):
    table = read(write("participant,score|ann,1|ann\0,2\u200b|\ufeffann\xa0,3"))
    assert rows(table, "participant", "raw") == [("ann", 1), ("ann", 2), ("ann", 3)]


def test_fractions_of_a_second_and_dates_alone(write):
    table = read(write("timestamp;score|2020-01-01 09:00:01,25;1|2020-01-01T09:00:01.000007;2"))
    assert [time.microsecond for (time,) in rows(table, "timestamp")] == [7, 250_000]
    table = read(write("trial,timestamp,score|1,2020-03-04,1|2,NA,2"))
    assert rows(table, "timestamp") == [(datetime(2020, 3, 4, tzinfo=UTC),), (None,)]


def test_only_the_users_own_trial_numbers_count_as_uneven(write):
    spaced = write("trial,score|" + "|".join(f"{trial},1" for trial in (1, 2, 5, 10, 20, 50)))
    assert facts(read(spaced))["uneven_trials"]
    assert facts(read(write("t1,t2,t5,t10,t50|5,4,3,2,1"), layout="rows"))["uneven_trials"]
    gaps = "|".join(
        f"{trial * 10},{trial if trial in (1, 2, 3, 50) else ''}" for trial in range(51)
    )
    assert not facts(read(write("trial,score|" + gaps)))["uneven_trials"]
    assert read(write("trial,score|0.5,1|1,2")).schema.field("trial").type == pa.float64()


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("5,4|3,,1.5|7", {}, "1:1=5 1:2=4 2:1=3 2:3=1.5 3:1=7"),
        ("5,4|   |3,2", {}, "1:1=5 1:2=4 2:1=3 2:2=2"),
        ('participant,t1,t2|"a|b",5,4|c,3', {}, "a\nb:1=5 a\nb:2=4 c:1=3"),
        ("participant,1,2|a,5,4|Sum,5,4", {"where": "participant!=Sum"}, "a:1=5 a:2=4"),
        ("a,Sum|5,4", {"layout": "columns", "ids": "exact"}, "Sum:1=4 a:1=5"),
        ("A title||5.5,4|3,2", {}, "1:1=5.5 1:2=4 2:1=3 2:2=2"),
        ("DNF,4,2|3,2,1", {"missing": "DNF"}, "1:2=4 1:3=2 2:1=3 2:2=2 2:3=1"),
        ("a,5,4|b,3,2", {"participant": "1"}, "a:1=5 a:2=4 b:1=3 b:2=2"),
        ("1,2,3|5.5,4.5,3.5", {}, "1:1=5.5 1:2=4.5 1:3=3.5"),
        ("1,2,3|5,4,3", {"header": True}, "1:1=5 1:2=4 1:3=3"),
        ("1,2,3", {"header": False}, "1:1=1 1:2=2 1:3=3"),
        (",0,1,2|a,5,4,3", {}, "a:0=5 a:1=4 a:2=3"),
        ("participant,age,t10,t2,|a,31,5,4,", {"ignore": "age"}, "a:2=4 a:10=5"),
        ("participant,day,1,2|a,2,7,8|a,1,5,6", {"trial": "day"}, "a:1=5 a:2=6 a:3=7 a:4=8"),
        ("b,a|5,3|4,", {"layout": "columns"}, "a:1=3 b:1=5 b:2=4"),
        ("5.5,3|4,2|1", {"layout": "columns"}, "1:1=5.5 1:2=4 1:3=1 2:1=3 2:2=2"),
        ("trial,101,102|5,1,2|0,3,4", {"layout": "columns"}, "101:0=3 101:5=1 102:0=4 102:5=2"),
    ],
)
def test_wide_layouts(write, text, flags, expected):
    table = read(write(text), **{"layout": "rows"} | flags)
    found = rows(table, "participant", "trial", "raw")
    assert " ".join(f"{who}:{trial}={raw:g}" for who, trial, raw in found) == expected


COUNTING = "|".join(f"{row},5.5,4.5" for row in range(1, 12))


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("", {}, "is empty"),
        ("trial,score|", {}, "no rows under the header"),
        ("trial,score|1,NA", {}, "no scores"),
        ("sub,rt|a,1", {}, "no column 'score'.*'sub', 'rt'.*--score"),
        ("sub,score|a,1", {"participant": "who"}, "no column 'who'.*--participant"),
        ("score,Score|1,2", {}, "2 columns named"),
        (
            "Title||trial,score|1,2||  |2,oops",
            {},
            "ann.csv, row 7, column score: 'oops'.*--missing",
        ),
        ("score|1|inf", {}, "row 3.*not a finite"),
        ("score|1|1e999", {}, "row 3.*not a finite"),
        ("trial;score|1;987|2;1,234", {}, "row 3.*--decimal"),
        ("trial;score|1;0.5|2;1,234", {}, "row 3.*--decimal"),
        ("trial;score|1;987|2;1.234", {}, "row 3.*--decimal"),
        ("trial,score|1,2|2,3,5|3,4", {}, "row 3.*3 fields"),
        ("trial,score|1,1,5|2,3,5", {}, "row 2.*3 fields"),
        ("trial,score,note|1,2,a|2,3", {}, "row 3.*2 fields"),
        ('trial,score,note|1,2,a|2,3,"b|3,4,c|', {}, "row 3.*quotation mark"),
        ('trial,score,note|1,2,a|2,3,"b|3,4,c', {}, "row 3.*quotation mark"),
        ("trial,score|1,2|2,3|1,4", {}, "row 4 and .*row 2.*in trial.*--trial"),
        ("trial,score|1,2|Total,3", {}, "row 3, column trial.*--where"),
        ("trial,score|about 1,2|2,3", {}, "row 2, column trial: 'about 1'"),
        ("task,score|8,2|8.0,3|8,1", {}, "'8.0' is also written '8'"),
        ("participant,pre,post,Mean|a,1,3,2", {"layout": "rows"}, "Mean.*summary.*--ignore"),
        ("task,score|,2|,3", {}, "names no task.*--task ''"),
        ("participant,score|a b,2|a  b,3", {}, "is also written"),
        ("trial,score|1,2|,3", {}, "row 3, column trial: an empty cell"),
        ("participant,score|a,2|,3", {}, "row 3.*names no participant"),
        ("participant,score|ann,2|Ann,3|ann,4", {}, "row 3.*'Ann' is also written 'ann'.*--ids"),
        ("task,score|go,2|go.,3", {}, "row 3.*'go.' is also written 'go'.*--ids"),
        ("participant,1,2|a,5,4|Total,5,4", {"layout": "rows"}, "row 3.*summary.*--where"),
        ("a,b,Mean|1,3,2", {"layout": "columns"}, "'Mean'.*summary.*--ignore"),
        ('participant,1,2|a,5,4|"b,5,4|c,3,2', {"layout": "rows"}, "quotation mark"),
        ("g,score|x,2|y,3", {"group": "g"}, "second group for participant ann.*--task"),
        ("ok,score|yes,2", {"where": "ok=Y"}, "No row meets --where ok=Y.*'yes'"),
        ("a,b,score|1,0,2|0,1,2", {"where": ["a=1", "b=1"]}, "No row meets all"),
        ("ok,score|1,2", {"where": "ok>=1"}, "COL=VALUE"),
        ("timestamp,score|03/04/2020,2", {}, "row 2.*--date-order"),
        ("timestamp,score|13/04/2020,2|04/14/2020,2", {}, "row 3.*--date-order"),
        ("timestamp,score|31-Feb-2020,2", {}, "not a date"),
        ("timestamp,score|2020-01-01 13:27:01:12,2", {}, "not a date"),
        ("timestamp,score|2020-01-01T13-7-1,2", {}, "not a date"),
        ("timestamp,score|13:27:01,2", {}, "not a date"),
        ("timestamp,score|41695.5,2", {}, "--time-unit"),
        ("timestamp,score|2020-01-01,2|,3", {}, "row 3.*time orders"),
        ("timestamp,score|2020-01-02,1|2020-01-01,2|2020-01-01,3", {}, "one timestamp.*--trial"),
        ("1,2,3|5,4,3", {"layout": "rows"}, "--header or --no-header"),
        ("101,107|5.5,4.5", {"layout": "columns"}, "--header or --no-header"),
        ("sub,t1,t2|201,5,4", {"layout": "rows"}, "Column sub.*--participant"),
        ("participant,1,2|a,5,4|a,3,2", {"layout": "rows"}, "two rows for one curve.*--trial"),
        ("a,5,4|b,3,2", {"layout": "rows"}, "row 1, column 1.*--participant"),
        (COUNTING, {"layout": "rows"}, "counts up.*--participant"),
        ("day,a,b|" + COUNTING, {"layout": "columns"}, "counts up.*--trial"),
        ("a,a|1,2", {"layout": "columns"}, "Two columns"),
        (b"\x00\x01\xff\x90\x00\x00\x81" * 99, {}, "not text"),
        (b"PK\x03\x04broken", {}, "not a workbook"),
        (
            "score,who|1,Zoë".replace("|", "\n").encode("cp1252"),
            {"encoding": "utf-8"},
            "--encoding",
        ),
        ("score|1", {"encoding": "klingon"}, "input.encoding"),
    ],
)
def test_refusals_name_the_cause_and_the_remedy(write, text, flags, message):
    with pytest.raises(InputError, match=message):
        read(write(text), **flags)


def test_broken_files_are_refused(write, tmp_path):
    pq.write_table(pa.table({"score": [1.0]}), tmp_path / "whole.parquet")
    cut = write((tmp_path / "whole.parquet").read_bytes()[:-9], "cut.parquet")
    packed = gzip.compress(b"score\n" + b"".join(b"%d\n" % number for number in range(9999)))
    large = write("score|1", "large.csv")
    with large.open("r+b") as file:
        file.truncate(MAX_FILE_BYTES + 1)  # sparse
    for source, message in [
        (cut, "cut short"),
        (write(packed[:-900], "cut.csv.gz"), "cut short"),
        (write('{"score": 1}|{"score": ', "cut.jsonl"), "line 2"),
        (tmp_path / "absent.csv", "does not exist"),
        (tmp_path, "not a file"),
        (large, "limit"),
        (pa.table({"score": np.ones(MAX_CURVE_LENGTH + 1)}), "limit is 200,000"),
        (pa.table({"score": [[1, 2]]}), "not plain text or numbers"),
        ([1.0, 2.0], "fit_curve"),
    ]:
        with pytest.raises(InputError, match=message):
            read(source)


def test_text_that_inflates_is_refused(write):
    with pytest.raises(InputError, match="over 200 times its size"):
        read(write(gzip.compress(b"1\n" * 10**6) * 40, "big.csv.gz"))


@pytest.mark.parametrize(("packed", "message"), [(0, "200 times"), (10**7, "limit.* is 1 GB")])
def test_workbook_that_inflates_is_refused(tmp_path, packed, message):
    with zipfile.ZipFile(path := tmp_path / "big.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", bytes(packed))
        book.infolist()[0].file_size = 15 * 10**8
    with pytest.raises(InputError, match=message):
        read(path)


def test_many_files(write):
    ann, bob = write("score,extra|1,x|2,y"), write("Other;SCORE|q;3,5", "more/bob.txt")
    table = read([bob, ann])
    assert rows(table, "participant", "raw") == [("ann", 1), ("ann", 2), ("bob", 3.5)]
    days = [write(f"participant,score|a,{day}", f"day{day}.csv") for day in (10, 2)]
    assert read(days).column("raw").tolist() == [2, 10]
    for files, message in [
        ([ann, write("score|5", "more/ann.csv")], "both be participant 'ann'"),
        ([ann, ann], "given twice"),
        ([ann, write("trial,score|1,5", "cy.csv")], "ann.csv has no column 'trial'"),
    ]:
        with pytest.raises(InputError, match=message):
            read(files)


def test_fingerprint_follows_stems_bytes_and_flags_only(write):
    ann, bob = write("score|1"), write("score|2", "bob.csv")
    fingerprint = read([ann, bob]).provenance.fingerprint
    assert identify([write("score|2", "moved/bob.csv"), ann]).fingerprint == fingerprint
    assert identify([ann, write("score|2", "cy.csv")]).fingerprint != fingerprint
    assert identify([ann, bob], {"input.missing": "2"}).fingerprint != fingerprint
    assert identify([ann, write("score|3", "bob.csv")]).fingerprint != fingerprint
    numbers = pa.table({"score": [1.0, 2.0, 3.0]})
    assert identify(numbers[:2]).fingerprint != identify(numbers[1:]).fingerprint


def test_lcfit_tables(write, tmp_path):
    def saved(kind, **columns):
        path = tmp_path / f"{kind}.parquet"
        Table.of(pa.table(columns), Provenance.derive(kind, Settings())).write(path)
        return path

    ids = {"participant": ["a"], "task": ["x"]}
    clean = saved("clean", **ids, raw=[1.0])
    assert read(clean).kind == read(Table.open(clean).to_arrow()).kind == "clean"
    assert identify(clean).fingerprint == Table.open(clean).provenance.fingerprint
    simulated = saved("simulated", **ids, group=["g"], trial=[4], score=[2.0])
    for source in (simulated, Table.open(simulated), Table.open(simulated).to_arrow()):
        assert rows(read(source)) == [("a", "x", "g", 4, None, 2)]
    with pytest.raises(InputError, match="holds fits, not scores"):
        read(saved("fits", **ids))
    with pytest.raises(InputError, match="Give it alone"):
        read([clean, write("score|1")])


def test_workbook_with_several_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes from 2020"])
    for name, cells in (("One", ["score", 1, 2]), ("Two", ["rt", 3, "#DIV/0!"])):
        sheet = book.create_sheet(name)
        for cell in cells:
            sheet.append([cell])
    book.save(path := tmp_path / "book.xlsx")
    assert read(path).column("raw").tolist() == [1, 2]
    assert read(path, sheet="two", missing="#*").column("raw").tolist() == [3]
    with pytest.raises(InputError, match="row 3, column rt: '#DIV/0!'"):
        read(path, sheet="two")
    with pytest.raises(InputError, match="--sheet: 'One', 'Two'"):
        read(path, layout="columns")


def test_participants(write):
    text = "People||Participant; Age ;sex;|002;31,5;f;|001;NA;;|001;40;;|;;;"
    assert read_participants(write(text), {"input.participant": "sub"}).to_pydict() == {
        "participant": ["001", "002"],
        "Age": [40, 31.5],
        "sex": [None, "f"],
    }
    bands = read_participants(write("participant,age,room|a,18-25,1|b,26-40,2|c,41,2b"))
    assert bands.schema.types == [pa.string()] * 3
    for text, message in [
        ("participant,age|a,21|b,about 22|c,23", "row 3, column age: 'about 22'"),
        ("participant,age|a,1|a,2", "differs"),
        ("id,age|a,1", "'id', 'age'"),
    ]:
        with pytest.raises(InputError, match=message):
            read_participants(write(text))
