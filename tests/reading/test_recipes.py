"""Each command in docs/recipes.md reads the kind of file that it is written for."""

import json
import re
import shlex
from itertools import product
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner

from lcfit import Table
from lcfit.cli import cli

PAGE = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text(encoding="utf-8")
COMMANDS = re.findall(r"^lcfit .*", PAGE.replace("\\\n", " "), re.MULTILINE)
PEOPLE = [f"{number:03}" for number in range(1, 13)]
TRIALS = range(1, 121)

# For each command: its curves, and the scores of each person. Every tenth trial is an error.
EXPECTED = [
    (24, 216), (12, 108), (12, 119), (12, 120), (12, 120), (12, 120), (24, 214), (12, 240),
    (12, 120), (12, 8),
]  # fmt: skip


def write_files(folder):
    rng = np.random.default_rng(0)

    def rt(trial):
        return round(0.4 + trial**-0.4 * rng.lognormal(0, 0.15), 4)

    def save(name, header, rows, encoding="utf-8"):
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(lines) + "\n", encoding=encoding)

    book = openpyxl.Workbook()
    book.active.append(["id", "arm", "age", *(f"t{trial}" for trial in TRIALS), "Mean"])
    arm = {who: ("massed", "spaced")[int(who) % 2] for who in PEOPLE}
    (folder / "jspsych").mkdir()
    for who in PEOPLE:
        for day in (0, 1):
            tail = [who, f"00{day + 1}", "2024-01-15_14h30.05.123", ""]
            rows = [[t % 2, t - 1, int(t % 10 > 0), rt(120 * day + t), "", *tail] for t in TRIALS]
            save(
                f"psychopy/{who}_stroop_{day}.csv",
                "congruent,trials.thisN,key_resp.corr,key_resp.rt,ready.rt,participant,session,date,",
                [["", "", "", "", 3.2, *tail], *rows],
                "utf-8-sig",
            )
        screens = [{"rt": 5310, "stimulus": "<p>Press a key</p>", "response": {"Q0": "yes"}}]
        for trial in TRIALS:
            screens.append({"rt": None, "task": "fixation"})
            screens.append({"rt": 1000 * rt(trial), "task": "response", "correct": trial % 10 > 0})
        screens = [screen | {"trial_index": index} for index, screen in enumerate(screens)]
        (folder / "jspsych" / f"{who}.json").write_text(json.dumps(screens))
        plays = [
            [f"{t // 5 + 1}-Feb-2014 13:{t % 5}7:01", round(90 - 40 * rt(t))] for t in TRIALS[::-1]
        ]
        save(f"people/{who}.csv", "played_at,points", plays)
        book.active.append([who, arm[who], 24, *map(rt, TRIALS), 0.6])
    book.save(folder / "by_row.xlsx")
    rows = [[who, 1, t, (t != 7) * round(1000 * rt(t))] for who, t in product(PEOPLE, TRIALS)]
    above = [["INTEGER"] * 4, ["SUBJECT", "SESSION", "LOG_LEVEL", "VARIABLE"], [1, 1, 2, 2]]
    rows = [*above, ["Subject", "Session", "Trial", "Probe.RT"], *rows]
    (folder / "eprime.txt").write_text("\n".join("\t".join(map(str, r)) for r in rows), "utf-16")
    header = ",".join(["attempt", *PEOPLE])
    save("by_column.csv", header, ([t, *(rt(t) for _ in PEOPLE)] for t in TRIALS))
    rows = [
        [
            who,
            arm[who],
            (8, 12)[t % 2],
            block + 1,
            t,
            int(t % 10 > 0),
            (t != 7) * rt(120 * block + t),
        ]
        for who, block, t in product(PEOPLE, (0, 1), TRIALS)
    ]
    save("trials.csv", "subject,arm,set_size,block,trial,correct,rt", rows)
    rows = [
        [who, day, *np.minimum(range(1, 21), 2 + day // 2 + rng.integers(0, 2, 20))]
        for who, day in product(PEOPLE, range(1, 7))
    ]
    save("sessions.csv", ",".join(["sub", "session", *map(str, range(1, 21))]), rows)
    rows = [[who, t, 2 - rt(t)] for who, t in product(PEOPLE, (1, 2, 5, 10, 20, 50, 100, 200))]
    save("probes.csv", "participant,trial,score", rows)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_files(path := tmp_path_factory.mktemp("recipes"))
    return path


@pytest.mark.parametrize(("command", "expected"), list(zip(COMMANDS, EXPECTED, strict=True)))
def test_recipe(folder, command, expected):
    """Through `normalize`, which takes the flags of `run` and stops after reading."""
    _, _, pattern, *flags, _ = shlex.split(command)
    output = folder / "normalized.parquet"
    arguments = ["normalize", *map(str, folder.glob(pattern)), "-q", *flags, str(output)]
    done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    table = Table.open(output)
    assert sorted(set(table.curves.keys["participant"].to_pylist())) == PEOPLE
    assert (len(table.curves), len(table) / len(PEOPLE)) == expected
    scores = np.split(table.column("score"), table.curves.offsets[1:-1])
    if "--score correct" not in command:
        assert all(curve[0] < curve[-1] for curve in scores)
