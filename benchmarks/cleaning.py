"""What `clean` does to plain noise, to real outliers, and to the drop that starts a piece."""

import numpy as np
import pyarrow as pa

import lcfit
from benchmarks.common import heading, row

CURVES, LENGTH = 400, 500


def kept(scores, settings=None):
    people = np.repeat([f"p{at:03}" for at in range(len(scores))], scores.shape[1])
    table = pa.table({"participant": people, "score": scores.ravel()})
    clean = lcfit.clean(lcfit.normalize(table, {"input.better": "higher"}), settings)
    return clean.column("kept").reshape(scores.shape)


def main():
    noise = np.random.default_rng(0).standard_normal((CURVES, LENGTH))
    shape = -((np.arange(LENGTH) + 6.0) ** -0.3)
    names = "Removed", "Lag-1 correlation after", "σ² understated by"
    heading("Smooth curves with Gaussian noise", "SD of the curve, in σ", *names)
    for size in (0, 1, 3):
        left = noise[mask := kept(size * shape / shape.std() + noise)]
        correlation = np.corrcoef(left[1:], left[:-1])[0, 1]
        missed = 1 - np.mean(np.diff(left, 2) ** 2) / 6 / left.var()
        row(str(size), f"{1 - mask.mean():.1%}", f"{correlation:.2f}", f"{missed:.0%}")

    heading("A fall of 12σ is kept", "After it", "By default", "`protect_transitions: false`")
    since = np.arange(1, LENGTH - 249)
    falls = {"The curve resumes": since == 1, "It recovers as 1/t": 1 / since}
    for name, fall in falls.items():
        scores = 3 * shape / shape.std() + noise - 12 * np.r_[np.zeros(250), fall]
        options = None, {"clean.protect_transitions": False}
        row(name, *(f"{kept(scores, settings)[:, 250].mean():.0%}" for settings in options))


if __name__ == "__main__":
    main()
