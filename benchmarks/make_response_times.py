"""Regenerate sample_data/response_times.csv, a simulated study of 16 people in two tasks.

Everyone learns exponentially. In `same_rate` all share one rate, so averaging is safe. In
`mixed_rates` the rates run from 0.02 to 0.8, and the mean curve looks like a power law. Noise is
lognormal and 8% of the level; 4% of responses are errors; and person p16 drops out early.
"""

from pathlib import Path

import numpy as np

PATH = Path(__file__).parent.parent / "sample_data" / "response_times.csv"
PEOPLE, TRIALS, DROP_OUT_TRIALS = 16, 80, 30


def study() -> str:
    """The file's text."""
    rng = np.random.default_rng(0)
    rates = {
        "mixed_rates": rng.permutation(np.geomspace(0.02, 0.8, PEOPLE)),
        "same_rate": np.full(PEOPLE, 0.08),
    }
    lines = ["participant,task,trial,rt,correct"]
    for person in range(PEOPLE):
        trials = np.arange(DROP_OUT_TRIALS if person == PEOPLE - 1 else TRIALS) + 1
        for task, rate in rates.items():
            asymptote, gain = rng.uniform(400, 700), rng.uniform(600, 1200)
            level = asymptote + gain * np.exp(-rate[person] * trials)
            times = level * rng.lognormal(0, 0.08, len(trials))
            correct = rng.random(len(trials)) > 0.04
            lines += [
                f"p{person + 1:02},{task},{trial},{time:.0f},{right:d}"
                for trial, time, right in zip(trials, times, correct.tolist(), strict=True)
            ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(study(), encoding="utf-8")
