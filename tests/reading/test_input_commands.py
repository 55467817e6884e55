"""Files as people save them, and what is refused, through the real command."""

import gzip
import json
from datetime import UTC, datetime, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lcfit.reading import MAX_CURVE_LENGTH, MAX_FILE_BYTES

TRIALS = range(6)
TIMES = [datetime(2014, 2, 25, 13, 27, 1) + timedelta(days=trial) for trial in TRIALS]
EPOCH = [int(time.replace(tzinfo=UTC).timestamp()) for time in TIMES]
SCORES = [1.5, 2.25, None, 3.5, 4.75, 5.5]


def text(who, delimiter=",", end="\n", absent="", times=TIMES, mark="."):
    rows = [[" Participant", "TRIAL ", "timestamp", "Score", f"note {who}", ""], [""] * 6]
    for trial in reversed(TRIALS):
        score = str(SCORES[trial]).replace(".", mark) if SCORES[trial] else absent
        rows.append([who, str(trial), str(times[trial]), score, "x", ""])
    return end.join(["Spring term", "", *map(delimiter.join, rows), ""])


def test_one_study_in_every_form(tmp_path, lcfit_command):
    worded = [f"{time:%d-%b-%Y %H:%M:%S}" for time in TIMES]
    files = {
        "a.csv": text("001", end="\r\n", absent="NA").encode("utf-8-sig"),
        "b.csv": text("Zoë", ";", "\r", "NaN", worded, ",").encode("cp1252"),
        "c.tsv": text("José", "\t", times=EPOCH).encode("utf-16"),
        "d.TSV.GZ": gzip.compress(text("1", "\t", times=EPOCH).encode()),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    names = ["participant", "trial", "timestamp", "score"]
    rows = list(zip(TRIALS, TIMES, SCORES, strict=True))
    book = openpyxl.Workbook()
    for row in [names, *(["sheet", *row] for row in rows)]:
        book.active.append(row)
    book.save(tmp_path / "e.xlsx")
    records = [dict(zip(names, ["typed", *row], strict=True)) for row in rows]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "f.parquet")
    lines = [
        json.dumps(record | {"participant": "json", "timestamp": 1000 * epoch})
        for record, epoch in zip(records, EPOCH, strict=True)
    ]
    (tmp_path / "g.jsonl").write_text("\n".join(lines))

    output = tmp_path / "normalized.parquet"
    lcfit_command("normalize", *tmp_path.iterdir(), "-o", output)
    found = pq.read_table(output, columns=[*names[:3], "raw"]).to_pylist()
    people = ["001", "1", "José", "Zoë", "json", "sheet", "typed"]
    expected = [(who, n, at.replace(tzinfo=UTC), y) for who in people for n, at, y in rows if y]
    assert [tuple(row.values()) for row in found] == expected


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("timestamp,score\n03/04/2020,1", ["row 2", "03/04/2020", "--date-order"]),
        ('trial,score\n1,987\n2,"1,234"', ["row 3", "1,234", "--decimal"]),
        ("sub,rt\na,1", ["'sub', 'rt'", "--score"]),
        ("trial,score\n1,1\n2,2\n5,3\n10,4\n20,5\n99,6", ["fit.time=trial", "fit.time=count"]),
        ("score\n" + "1\n" * (MAX_CURVE_LENGTH + 1), [f"limit is {MAX_CURVE_LENGTH:,}"]),
        (None, ["limit for its format is 8 GB"]),
    ],
    ids=["date", "number", "column", "uneven", "long", "large"],
)
def test_refusals(tmp_path, lcfit_command, content, parts):
    with (tmp_path / "ann.csv").open("w") as file:
        file.write(content or "score\n")
        if content is None:
            file.truncate(MAX_FILE_BYTES + 1)  # sparse
    done = lcfit_command("fit", file.name, "-o", tmp_path / "fits.parquet", code=2)
    assert all(part in done.stderr for part in parts), done.stderr
    assert not (tmp_path / "fits.parquet").exists()
