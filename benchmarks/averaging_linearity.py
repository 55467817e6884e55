"""False alarms and catches of the linearity test, on simulated practice studies."""

import numpy as np

from lcfit.numerics.averaging.linearity import linearity_test
from tests.naive_averaging import practice_study

ALPHA = 0.05
NOISES = ("unequal", "proportional", "ar", "proportional ar skewed", "heavy", "sessions")
# People, trials and studies. The stage tests at most 1,000 people, on at most 100 points.
SIZES = (
    (5, 20, 500),
    (5, 80, 500),
    (12, 80, 500),
    (50, 20, 500),
    (50, 80, 500),
    (1000, 30, 100),
)
# People, trials, and noise as a share of the gain.
UNSAFE = ((12, 80, 0.1), (12, 80, 0.3), (12, 80, 0.5), (5, 20, 0.1), (50, 20, 0.3), (12, 10, 0.1))


def main() -> None:
    rng = np.random.default_rng(2027)
    print("| Noise |", " | ".join(f"{people} × {trials}" for people, trials, _ in SIZES), "|")
    print("|---" * (len(SIZES) + 1) + "|")
    for noise in NOISES:
        cells = []
        for people, trials, studies in SIZES:
            drawn = (practice_study(rng, people, trials, noise) for _ in range(studies))
            alarms = [linearity_test(curves, ALPHA).p_value <= ALPHA for curves in drawn]
            cells.append(f"{np.mean(alarms):.1%}")
        print(f"| {noise} |", " | ".join(cells), "|", flush=True)

    print("\n| People × trials | Noise | Caught | Mean `sensitivity` |\n|---|---|---|---|")
    for people, trials, size in UNSAFE:
        rates = np.geomspace(0.02, 0.2, people) * 80 / trials
        drawn = (practice_study(rng, people, trials, "equal", rates, size) for _ in range(300))
        results = [linearity_test(curves, ALPHA) for curves in drawn]
        caught = np.mean([result.p_value <= ALPHA for result in results])
        expected = np.mean([result.sensitivity for result in results])
        print(f"| {people} × {trials} | {size} | {caught:.1%} | {expected:.0%} |", flush=True)


if __name__ == "__main__":
    main()
