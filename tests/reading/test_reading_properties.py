"""A study reads back the same in any supported form, and in any order of rows."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lcfit.reading import read_scores
from lcfit.reading.ordering import sort_order, uneven

NAMES = ["participant", "task", "trial", "timestamp", "score"]
PEOPLE = ["001", "1", "NA", "Zoë", "José María", "O'Neil, J", "10", "2", "Müller"]
DATES = [
    datetime.isoformat,
    lambda time: f"{time:%d-%b-%Y %H:%M:%S}",
    lambda time: f"{time:%d/%m/%Y %H:%M:%S}",
    lambda time: f"{time:%m/%d/%Y %I:%M:%S %p}",
    lambda time: f"{time + timedelta(hours=2):%Y-%m-%dT%H:%M:%S}+02:00",
    lambda time: int(time.replace(tzinfo=UTC).timestamp()),
    lambda time: int(time.replace(tzinfo=UTC).timestamp()) * 1000,
]


def pick(rng, options):
    return options[rng.integers(len(options))]


def study(rng):
    """Rows of NAMES, sorted; a score may be None."""
    rows, first = [], int(rng.integers(2))
    for task in ["a b", "é"][: rng.integers(1, 3)]:
        for person in sorted(rng.choice(PEOPLE, rng.integers(1, 5), replace=False).tolist()):
            time = datetime(2014, 2, 25)
            for trial in range(first, rng.integers(4, 30)):
                time += timedelta(seconds=int(rng.integers(1, 80_000)))
                score = (
                    round(rng.normal(0, 900), 1) + 0.25 if trial < 3 or rng.random() < 0.9 else None
                )
                rows.append([person, task, trial, time, score and round(score, 2)])
    return rows


def write_text(rng, folder, header, rows):
    delimiter, date = pick(rng, ",;\t"), pick(rng, DATES)
    mark, absent = pick(rng, ".," if delimiter != "," else "."), pick(rng, ["", "NA", "NaN"])
    spell = {
        datetime: date,
        float: lambda x: repr(x).replace(".", mark),
        type(None): lambda _: absent,
    }
    grid = [header] + [[spell.get(type(cell), str)(cell) for cell in row] for row in rows]
    if rng.random() < 0.3:
        grid = [[*row, ""] for row in grid]
    if rng.random() < 0.3:
        grid.insert(rng.integers(1, len(grid) + 1), pick(rng, [[], [""] * len(grid[0])]))
    if rng.random() < 0.3:
        grid = [["Scores, spring term"], [], *grid]
    text = io.StringIO()
    ending, quoting = pick(rng, ["\n", "\r", "\r\n"]), pick(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting).writerows(grid)
    data = text.getvalue().encode(pick(rng, ["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    path = folder / pick(rng, ["study.csv", "study.txt", "study.csv.gz"])
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def write_workbook(rng, folder, header, rows):
    book = openpyxl.Workbook()
    for row in [["Scores"], []] * rng.integers(2) + [header, *rows]:
        book.active.append(row)
    book.save(folder / "study.xlsx")
    return folder / "study.xlsx"


def write_json(rng, folder, header, rows):
    records = [dict(zip(header, row, strict=True)) for row in rows]
    lines = [json.dumps(record, default=pick(rng, DATES[:2])) for record in records]
    path = folder / pick(rng, ["study.jsonl", "study.json"])
    path.write_text("\n".join(lines) if path.suffix == ".jsonl" else "[" + ",\n".join(lines) + "]")
    return path


def as_arrow(rng, folder, header, rows):
    return pa.table(list(map(list, zip(*rows, strict=True))), header)


def write_parquet(rng, folder, header, rows):
    pq.write_table(as_arrow(rng, folder, header, rows), folder / "study.parquet", row_group_size=7)
    return folder / "study.parquet"


FORMS = [write_text] * 6 + [write_workbook, write_json, write_parquet, as_arrow]


def read_back(source, columns=None, **flags):
    table = read_scores(source, {"input": flags}).to_arrow(columns)
    return [list(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize("seed", range(150))
def test_any_form_and_any_order_of_rows_read_the_same(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows, columns = study(rng), rng.permutation(len(NAMES))
    header = [pick(rng, [str.upper, str.title, " {} ".format])(NAMES[at]) for at in columns]
    shuffled = [[rows[row][at] for at in columns] for row in rng.permutation(len(rows))]
    source = FORMS[seed % len(FORMS)](rng, tmp_path, header, shuffled)
    expected = [[*ids, at.replace(tzinfo=UTC), y] for *ids, at, y in rows if y is not None]
    assert read_back(source) == expected
    by_time = read_back(source, ["participant", "task", "timestamp", "raw"], trial="")
    assert by_time == [row[:2] + row[3:] for row in expected]


@pytest.mark.parametrize("seed", range(60))
def test_wide_layouts_read_as_the_long_one(seed, tmp_path):
    rng = np.random.default_rng(seed)
    rows = [row for row in study(rng) if row[1] == "a b"]
    score = {(person, trial): value for person, _, trial, _, value in rows}
    people, trials = (
        rng.permutation(sorted(set(keys))).tolist() for keys in zip(*score, strict=True)
    )
    expected = [[*key, value] for key, value in score.items() if value is not None]
    for layout, header, grid in [
        (
            "rows",
            ["participant", *map(str, trials)],
            [[p, *(score.get((p, t)) for t in trials)] for p in people],
        ),
        (
            "columns",
            ["trial", *people],
            [[t, *(score.get((p, t)) for p in people)] for t in trials],
        ),
    ]:
        source = FORMS[seed % len(FORMS)](rng, tmp_path, header, grid)
        assert read_back(source, ["participant", "trial", "raw"], layout=layout) == expected


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_data_frames(library):
    frames = pytest.importorskip(library)
    frame = frames.DataFrame({"participant": ["b", "a"], "task": ["x", "x"], "score": [1, None]})
    kinds = {"task": "category" if library == "pandas" else frames.Categorical}
    frame = frame.astype(kinds) if library == "pandas" else frame.cast(kinds)
    assert read_back(frame) == [["b", "x", 1, None, 1]]


@pytest.mark.parametrize("seed", range(10))
def test_sorting_and_unevenness_match_the_obvious_way(seed):
    rng = np.random.default_rng(seed)
    keys = [rng.integers(-5, 5, 300, np.int32), rng.integers(-3, 3, 300) * 10 ** (2 * seed)]
    assert sort_order(keys).tolist() == sorted(range(300), key=lambda at: [key[at] for key in keys])
    curves = [np.cumsum(rng.integers(1, 4, length) ** 3) for length in rng.integers(0, 9, 50)]
    expected = [
        len(trial) > 1
        and abs((trial - trial[0]) / np.ptp(trial) - np.linspace(0, 1, len(trial))).max() > 0.25
        for trial in curves
    ]
    offsets = np.cumsum([0, *map(len, curves)])
    assert uneven(np.concatenate(curves), offsets).tolist() == expected
