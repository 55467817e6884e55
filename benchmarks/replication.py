"""Donner & Hardy's findings, from 500 of their own curves (one in each row of a CSV file).

python -m benchmarks.replication CURVES.csv [FOLDER]
"""

import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

import lcfit

# The curves come normalized and cleaned.
SETTINGS = {
    "input.layout": "rows",
    "normalize.method": "given",
    "clean.outlier_prior": 0,
    "select.criterion": "spaicc",
}


def replicate(curves, folder, settings=None):
    """Run every stage into `folder`, and pick the paper's figures from the tables."""
    lcfit.run(curves, folder, SETTINGS | (settings or {}))

    def rows(name, **where):
        found = pq.read_table(Path(folder) / f"{name}.parquet").to_pylist()
        return [row for row in found if where.items() <= row.items()]

    (variance,), (test,) = rows("report.variance"), rows("report.likelihood_tests")
    figures = {"noise_variance": rows("report.noise")[0]["task_sigma"] ** 2}
    figures["mean_curve_r_squared"] = rows("report.mean_curves")[0]["r_squared"]
    for criterion in ("spaicc", "calibrated"):
        shares = [row["share"] for row in rows("report.piece_counts", criterion=criterion)]
        figures[f"pieces_{criterion}"] = [*shares[:4], sum(shares[4:])]
    for row in rows("transitions.controls"):
        figures[f"{row['measure']}_{row['source']}"] = row["value"]
    figures["median_first_piece"] = rows("report.first_pieces", quantile=0.5)[0]["duration"]
    for name in ("ar", "one_piece", "piecewise", "delta_one_piece", "delta_piecewise"):
        figures[f"variance_{name}"] = variance[name]
    figures |= {name: test[name] for name in ("chi_squared", "df", "log10_p_bonferroni")}
    figures |= {f"gain_{name}": [r[name] for r in rows("report.gains")] for name in ("r", "slope")}
    figures["performance_improvement_r"] = rows("report.correlation")[0]["r"]
    profile = {row["offset"]: row for row in rows("transitions.profile")}
    for name in ("observed", "smooth", "shuffled", "value"):
        figures[f"profile_{name}_at_0_and_49"] = [profile[offset][name] for offset in (0, 49)]
    return figures


def main(curves, folder=None):
    with tempfile.TemporaryDirectory() as scratch:
        for name, value in replicate(curves, folder or scratch).items():
            values = value if isinstance(value, list) else [value]
            print(f"{name:32}", ", ".join(f"{one:.5g}" for one in values))


if __name__ == "__main__":
    main(*sys.argv[1:])
