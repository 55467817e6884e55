"""Simulated studies with known people, for the tests and benchmarks of `pool`."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

import lcfit
from lcfit.numerics.ragged import Ragged

DAY = 20
TIMES = {"input.score": "rt", "input.better": "lower", "input.group": "group"}


class People(NamedTuple):
    """`truth` has each person's measures, and `typical` those of each group's middle person."""

    series: Ragged
    group: np.ndarray
    truth: dict
    typical: dict

    def table(self, task="all", column="rt"):
        lengths = self.series.lengths
        person = np.repeat(np.arange(len(lengths)), lengths)
        ids = pa.array([f"p{at:06}" for at in range(len(lengths))])
        return pa.table(
            {
                "participant": ids.take(person),
                "task": pa.repeat(task, len(person)),
                "group": pa.array(["a", "b"]).take(self.group[person]),
                column: self.series.values,
            }
        )


def people(
    rng,
    count=40,
    trials=200,
    faster=0.4,
    noise="multiplicative",
    delay=None,
    shifts=0.0,
    dropouts=0.0,
    wild=0.0,
    sigma=0.25,
    rate=0.03,
    draws=None,
):
    """Times are (A + B exp(-r t)) × lognormal(σ); log A, log B and log r have means log(0.45, 0.5,
    `rate`) and SDs 0.2, 0.4 and 0.5. Every second person is in group b, whose log r is `faster`.

    With a `delay` d (or a range for people's own), the shape is ((t + d) / (1 + d))^-c, with c
    around 0.6. `shifts` is the SD of a shift for each 20 trials, in noise SDs (0/1 scores: logits).
    `dropouts` leave within the first quarter. `draws` are people's three standard normals.
    """
    group = np.arange(count) % 2
    draws = rng.standard_normal((count, 3)) if draws is None else draws
    own = np.vstack([draws, np.zeros((2, 3))])
    speed = np.append(group, [0, 1]) * faster
    time = np.arange(1.0, trials + 1)
    if delay is None:
        rates = rate * np.exp(0.5 * own[:, 2] + speed)
        shape = np.exp(-rates[:, None] * time)
    else:
        delays = np.append(rng.uniform(*np.resize(delay, 2), count), [np.mean(delay)] * 2)
        powers = 0.6 * np.exp(0.3 * own[:, 2] + speed)
        shape = ((time + delays[:, None]) / (1 + delays[:, None])) ** -powers[:, None]
        rates = powers / (1 + delays)
    asymptote, gain = 0.45 * np.exp(0.2 * own[:, 0]), 0.5 * np.exp(0.4 * own[:, 1])
    if noise == "binomial":
        asymptote = special.expit(2 + 0.6 * own[:, 0])
        gain = special.expit(0.5 * own[:, 1] - 0.2) - asymptote
    level = asymptote[:, None] + gain[:, None] * shape
    done = (shape - shape[:, :1]) / (shape[:, -1:] - shape[:, :1])
    measures = {
        "initial": level[:, 0],
        "final": level[:, -1],
        "half_time": np.array([np.interp(0.5, row, time - 1) for row in done]),
        "asymptote": asymptote,
        "rate": rates,
    }
    days = shifts * rng.standard_normal((count, trials // DAY + 1)).repeat(DAY, axis=1)[:, :trials]
    errors = sigma * (days + rng.standard_normal((count, trials)))
    if noise == "binomial":
        scores = 1.0 * (rng.random(days.shape) < special.expit(special.logit(level[:-2]) + days))
    else:
        scores = (
            level[:-2] * np.exp(errors) if noise == "multiplicative" else level[:-2] + errors / 2
        )
        scores[rng.random(scores.shape) < wild] *= 30
    early = rng.integers(3, max(trials // 4, 4), count)
    lengths = np.where(rng.permutation(count) < dropouts * count, early, trials)
    series = Ragged.of(row[:length] for row, length in zip(scores, lengths, strict=True))
    truth, typical = ({k: v[part] for k, v in measures.items()} for part in np.s_[:-2, -2:])
    return People(series, group, truth, typical)


class Coverage(NamedTuple):
    """`people` is for initial, final, half_time and the asymptotes that are `fixed`. `alarms` is
    the share of studies in which the groups differ, and `error` is of the log rates."""

    error: float
    people: list
    fixed: float
    contrasts: np.ndarray
    alarms: float


def rows(table, side=None):
    return (table.side(side) if side else table).to_arrow().to_pylist()


def coverage(studies):
    covered = {name: [] for name in ("initial", "final", "half_time", "asymptote")}
    errors, contrasts, alarms = [], [], []
    for study in studies:
        pooled = lcfit.pool(study.table(), TIMES, 1)
        errors += np.log(pooled.column("rate") / study.truth["rate"]).tolist()
        for name, own in covered.items():
            low, high = pooled.column(f"{name}_low"), pooled.column(f"{name}_high")
            own += ((low <= study.truth[name]) & (study.truth[name] <= high))[low == low].tolist()
        found = rows(pooled, "contrasts")
        for row in found:
            a, b = study.typical[row["measure"]]
            truth = b / a if row["measure"] == "half_time" else b - a
            contrasts.append(row["low"] <= truth <= row["high"])
        alarms.append(any(row["p_adjusted"] <= 0.05 for row in found))
    return Coverage(
        np.sqrt(np.mean(np.square(errors))),
        [sum(own) / max(len(own), 1) for own in covered.values()],
        len(covered["asymptote"]) / len(errors),
        np.reshape(contrasts or [np.nan] * 3, (-1, 3)).mean(axis=0),
        np.mean(alarms),
    )


def verdicts(studies):
    return [rows(lcfit.pool(study.table(), TIMES, 1), "forms")[0]["favours"] for study in studies]
