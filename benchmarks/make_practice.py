"""Regenerate sample_data/practice.csv, the simulated study of docs/guide.md.

Twenty people practise for six sessions of 60 trials. Times fall exponentially, twice as fast in the
coached group, and each later session opens with a warm-up. Three people find a shortcut, three
change keyboards, and one drops out.
"""

from pathlib import Path

import numpy as np

PATH = Path(__file__).parent.parent / "sample_data" / "practice.csv"
PEOPLE, SESSIONS, TRIALS = 20, 6, 60
HALF_TIMES = {"coached": 25, "control": 50}
WARM_UP, WARM_UP_FADE = 0.25, 3  # in log time, and in trials
SHORTCUTS = {"p03": 205, "p08": 152, "p14": 268}  # the first trial with it
SHORTCUT_SAVES = 0.25  # in log time
NEW_KEYBOARD, KEYBOARD_COSTS = {"p06": 170, "p11": 221, "p17": 283}, 0.25
DROPOUTS = {"p20": 75}  # trials done
NOISE, LAPSES = 0.1, 0.005


def study() -> str:
    """The file's text."""
    rng = np.random.default_rng(0)
    lines = ["participant,group,session,trial,keyboard,rt"]
    for person in range(PEOPLE):
        who, group = f"p{person + 1:02}", list(HALF_TIMES)[person % 2]
        done = np.arange(DROPOUTS.get(who, SESSIONS * TRIALS))
        session, trial = np.divmod(done, TRIALS)
        floor, gain, half_time = rng.lognormal(
            np.log([600, 700, HALF_TIMES[group]]), [0.1, 0.2, 0.25]
        )
        switched = done + 1 >= NEW_KEYBOARD.get(who, np.inf)
        logs = np.log(floor + gain * 0.5 ** (done / half_time))
        logs += WARM_UP * (session > 0) * np.exp(-trial / WARM_UP_FADE)
        logs -= SHORTCUT_SAVES * (done + 1 >= SHORTCUTS.get(who, np.inf))
        logs += KEYBOARD_COSTS * switched + rng.normal(0, NOISE, len(done))
        times = np.exp(logs) * np.where(rng.random(len(done)) < LAPSES, 2.5, 1)
        lines += [
            f"{who},{group},{session[at] + 1},{trial[at] + 1},{'AB'[int(switched[at])]},{time:.0f}"
            for at, time in enumerate(times)
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(study(), encoding="utf-8")
