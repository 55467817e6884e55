"""How often `pool`'s intervals cover, and how often its verdict on the form is right."""

import sys

import numpy as np

import lcfit
from benchmarks.common import REAL, heading, row
from tests.naive_averaging import scores_table
from tests.populations import coverage, people, verdicts

SEED = 2029
CASES = {
    "40 people, 200 trials": {},
    "6 people a group": {"count": 12},
    "15 trials, a third of the way learned": {"trials": 15},
    "15 trials, rate 0.25": {"trials": 15, "rate": 0.25},
    "A third drop out early": {"dropouts": 1 / 3},
    "Daily shifts of 0.4 SD": {"shifts": 0.4},
    "0/1 scores": {"noise": "binomial"},
    "Additive noise": {"noise": "additive"},
    "1% of times 30 times too long": {"wild": 0.01},
    "Power laws, own c, d = 10": {"delay": 10},
    "Power laws, own c and d": {"delay": (0, 30)},
    "One learner": {"count": 1},
}
FORMS = {"Exponential": None, "d = 0": 0, "d = 10": 10, "d = 30": 30, "d from 0 to 30": (0, 30)}
SIZES = ((30, 400), (400, 30), (12, 100), (6, 100), (5, 30), (1, 400))


def main(studies: int = 400) -> None:
    rng = np.random.default_rng(SEED)
    heading(
        f"Coverage in {studies} studies, and false alarms in as many with equal groups",
        *("Study", "Error in log rate", "Initial", "Final", "Half-time", "Asymptote (share fixed)"),
        *("Contrasts: initial", "final", "half-time", "Equal groups differ"),
    )
    for name, case in CASES.items():
        found = coverage(people(rng, **case) for _ in range(studies))
        cells = [f"{found.error:.2f}", *(f"{share:.1%}" for share in found.people)]
        cells[-1] = f"{cells[-1] if found.fixed else '–'} ({found.fixed:.0%})"
        if case.get("count") != 1:
            equal = coverage(people(rng, **case, faster=0) for _ in range(studies))
            cells += [f"{share:.1%}" for share in (*found.contrasts, equal.alarms)]
        row(name, *cells)

    sizes = (f"{count} × {trials}" for count, trials in SIZES)
    heading(f"Verdicts right / wrong, of {studies // 2}, by people × trials", "Truth", *sizes)
    for name, delay in FORMS.items():
        cells = []
        for size in SIZES:
            found = verdicts(people(rng, *size, 0, delay=delay) for _ in range(studies // 2))
            shares = [found.count(form) / len(found) for form in ("exponential", "power")]
            cells.append("{:.0%} / {:.1%}".format(*shares[:: 1 if delay is None else -1]))
        row(name, *cells)
    if REAL:
        curves = np.loadtxt(REAL, delimiter=",")
        share = real_alarms(curves, studies, rng)
        print(f"\nRandom groups of 10 real learners differ in {share:.1%}.")


def real_alarms(curves, studies, rng):
    alarms = 0
    for _ in range(studies):
        scores = scores_table(rng.choice(curves, 20, replace=False), group=["a", "b"] * 10)
        pooled = lcfit.pool(scores, {"input.group": "group"}, 1)
        alarms += pooled.side("contrasts").column("p_adjusted").min() <= 0.05
    return alarms / studies


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
