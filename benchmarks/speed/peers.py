"""The fastest exact peers and lcfit, on the same curves of the paper's simulation.

The peers fit lines in log t, which is an easier problem, and give one partition. They are told the
true σ and the shortest piece, and have the penalty that served them best on another simulation.
"""

import shutil
import subprocess
from pathlib import Path

import numpy as np

import lcfit

CURVES, LENGTH, WINDOW, SIGMA = 400, 500, 50, 0.096**0.5
PENALTY = 19  # in σ², for each transition; about BIC's
NOT_INSTALLED = 3  # the scripts' exit status
HERE = Path(__file__).parent


def compare(folder, python):
    """Each peer's CPU seconds a curve and share of wrong counts, or None; and lcfit's share."""
    made = lcfit.simulate({"seed": 7, "simulate.curves": CURVES})
    truth, path = _counts(made.side("truth")), folder / "peers.csv"
    np.savetxt(path, made.column("score").reshape(CURVES, LENGTH), delimiter=",")
    scripts = {
        "R's `changepoint::cpt.reg`": ["Rscript", HERE / "cpt_reg.R"],
        "skchange's PELT with `LinearTrendCost`": [python, "-I", HERE / "skchange_pelt.py"],
    }
    found = dict.fromkeys(scripts)
    for name, words in scripts.items():
        if not shutil.which(words[0]):
            continue
        arguments = map(str, (path, SIGMA, WINDOW, PENALTY))
        done = subprocess.run([*words, *arguments], stdout=subprocess.PIPE, text=True)
        if done.returncode != NOT_INSTALLED:
            done.check_returncode()
            seconds, *counts = map(float, done.stdout.split())
            found[name] = seconds, float(np.mean(counts != truth))
    tables = lcfit.run(made, folder / "peers")
    return found, float(np.mean(_counts(tables["pieces"]) != truth)), CURVES


def _counts(pieces):
    return pieces.column("n_pieces")[pieces.column("piece") == 1]
