"""`validate`: Donner & Hardy's validation studies, for their four criteria and `calibrated`.

recovery: Table 2 and Fig. 2c. next_scores, prediction_errors: Table 3. variance_check: the check
on variance explained. printout: all of them as text.
"""

import logging
from typing import Any

import numpy as np
import pyarrow as pa

from lcfit.config import Settings, SettingsLike, as_settings
from lcfit.errors import InputError
from lcfit.parallel import WorkersLike, as_workers
from lcfit.reading import ScoresLike, read_scores
from lcfit.stages.simulate import piece_counts, simulate
from lcfit.stages.validate import prediction_errors
from lcfit.stages.validate.next_scores import forecasts
from lcfit.stages.validate.recovery import recovery
from lcfit.stages.validate.variance_check import variance_studies, variance_summary
from lcfit.study.scores import as_read, check_time, open_scores
from lcfit.study.summaries import Row
from lcfit.tables.provenance import Provenance, inherit
from lcfit.tables.schema import ValidationFacts
from lcfit.tables.table import Table, TableLike, as_table, plain

log = logging.getLogger("lcfit")


def validate(
    scores: ScoresLike | None = None,
    settings: SettingsLike = None,
    workers: WorkersLike = None,
    fits: TableLike | None = None,
    fitted_scores: ScoresLike | None = None,
) -> Table:
    """A row for each criterion: how well it recovers the pieces of simulated curves.

    Beside it go `counts`, `distances`, `variance`, `prediction_error` and `forecasts`. The last two
    also cover `scores`, a study of your own. `fits` and `fitted_scores` go to `simulate`.
    """
    workers = as_workers(workers)
    source = None if fits is None else as_table(fits, "fits", "pieces")
    settings = inherit(settings, [source.made] if source is not None else [])
    own = None
    if scores is not None:
        own, settings = open_scores(as_read(read_scores(scores, settings)), settings)
    _check(own, settings)

    def simulated(changes: dict[str, Any]) -> Table:
        return simulate(settings.updated({"simulate.tasks": 1} | changes), source, fitted_scores)

    limits = settings.validation
    made = simulated({"simulate.curves": limits.curves * len(piece_counts(settings))})
    simulation = _for_simulated(settings, made.side("truth"))
    found = recovery(read_scores(made, simulation), made.side("truth"), simulation, workers)
    studies = variance_studies(simulated, settings)

    predicted: dict[str, pa.Table] = {}
    changes: list[Row] = []
    if own is not None:
        predicted["own"] = forecasts(own, settings, workers)
        changes += prediction_errors.own_errors(predicted["own"])
        if limits.predicted_curves and not changes:
            log.info(
                "None of your curves is predicted: each needs over %d scores (twice "
                "fit.min_window) for the criteria to differ.",
                2 * settings.fit.min_window,
            )
    few = simulated({"simulate.curves": max(limits.predicted_curves, 1)})
    predicted["simulated"] = forecasts(read_scores(few, simulation), simulation, workers)
    changes += prediction_errors.simulated_errors(predicted["simulated"], few.side("truth").curves)

    # The source is content, not lineage, as in `simulate`: it need not be from the same study.
    inputs = [] if own is None else [own.provenance]
    content = "" if source is None else source.provenance.fingerprint
    facts = ValidationFacts(
        pieces=sorted(set(piece_counts(settings))),
        noise_sigma=made.provenance.facts["simulated"]["noise_sigma"],
        variance=list(variance_summary(studies)),
    )
    provenance = Provenance.derive("validation", settings, inputs, content)
    sides = {
        "counts": found.counts,
        "distances": found.distances,
        "variance": studies,
        "prediction_error": pa.Table.from_pylist(changes, prediction_errors.SCHEMA),
        "forecasts": pa.concat_tables(
            part.cast(plain(part.schema)).add_column(0, "source", pa.repeat(name, len(part)))
            for name, part in predicted.items()
        ),
    }
    return Table.of(found.measures, provenance.with_facts({"validation": facts}), sides)


def _check(own: Table | None, settings: Settings) -> None:
    two_windows, limits = 2 * settings.fit.min_window, settings.validation
    if settings.simulate.length < two_windows:
        raise InputError(
            f"Curves of {settings.simulate.length} scores have no room for two pieces, so there is "
            f"nothing to validate. Raise --length to {two_windows}, or lower fit.min_window."
        )
    if limits.predicted_curves and limits.predicted_length <= two_windows:
        raise InputError(
            f"validate.predicted_length must be over {two_windows} (twice fit.min_window). "
            "Raise it, or set validate.predicted_curves to 0."
        )
    if own is not None:
        check_time(own.provenance.facts["scores"]["uneven_trials"], settings)


def _for_simulated(settings: Settings, truth: Table) -> Settings:
    """The settings less those that describe a user's own file, lengths or tasks."""
    rises = np.sum(truth.column("end_level") - truth.column("start_level")) >= 0
    given = settings.flat(given_only=True)
    own = ("input.", "clean.min_length", "clean.max_length")
    if isinstance(settings.select.noise_sigma, dict):
        del given["select.noise_sigma"]
    shared = {key: value for key, value in given.items() if not key.startswith(own)}
    return as_settings(shared | {"input.better": "higher" if rises else "lower"})
