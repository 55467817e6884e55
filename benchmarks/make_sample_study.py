"""Write sample_data/scores.csv and participants.csv. Every person and score in them is simulated.

Older participants are given curves with fewer pieces; 20 people are too few to show it reliably.
"""

import csv
from pathlib import Path

import numpy as np

import lcfit

FOLDER = Path(__file__).parent.parent / "sample_data"
PEOPLE, LENGTH = 20, 240
# Each task's typical score, and the points to one unit of the simulation's scale.
TASKS = {"flanker": (520, 70), "memory": (310, 55), "words": (140, 24)}


def write(name, header, rows):
    with (FOLDER / name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def main():
    random = np.random.default_rng(0)
    study = lcfit.simulate(
        {
            "simulate": {
                "curves": PEOPLE,
                "tasks": len(TASKS),
                "length": LENGTH,
                "pieces": [1, 2, 2, 3],
                "jump": -0.5,
                "noise": "days",
                "noise_sigma": 0.22,
                "day_shift": 0.25,
                "outliers": 0.01,
                "timestamps": True,
            }
        }
    )
    shape = len(TASKS), PEOPLE, LENGTH
    scores, times = (study.column(name).reshape(shape) for name in ("score", "timestamp"))
    times = np.char.replace(np.datetime_as_string(times, "m"), "T", " ")
    people = [f"p{number:02d}" for number in range(1, PEOPLE + 1)]
    rows = [
        [person, task, trial + 1, times[at, who, trial], round(mean + unit * score)]
        for who, person in enumerate(people)
        for at, (task, (mean, unit)) in enumerate(TASKS.items())
        for trial, score in enumerate(scores[at, who, : random.integers(200, LENGTH + 1)])
    ]
    write("scores.csv", ["participant", "task", "trial", "timestamp", "score"], rows)

    truth = study.side("truth")
    pieces = truth.column("n_pieces")[truth.column("piece") == 1][:PEOPLE]
    ages = np.rint(random.normal(68 - 10 * pieces, 9)).astype(int).tolist()
    genders = random.choice(["female", "male"], PEOPLE).tolist()
    education = random.integers(10, 21, PEOPLE).tolist()  # in years
    ages[6] = genders[11] = education[3] = ""
    rows = zip(people, ages, genders, education, strict=True)
    write("participants.csv", ["participant", "age", "gender", "education"], rows)


if __name__ == "__main__":
    main()
