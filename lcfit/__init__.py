"""Piecewise power laws for individual learning curves, and checks on averaging them.

Each command is a function of the same name. Names load on first use, so that `lcfit --help`
imports neither numba nor Arrow.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

_HOMES = {
    "InputError": "errors",
    "Settings": "config",
    "Table": "tables.table",
    "Workers": "parallel",
    "average": "stages.average",
    "clean": "stages.clean",
    "fit": "stages.fit",
    "fit_curve": "one_curve",
    "forecast": "stages.forecast",
    "normalize": "stages.normalize",
    "plot": "reporting.plot",
    "pool": "stages.pool",
    "read_scores": "reading",
    "report": "reporting.report",
    "run": "pipeline",
    "select": "stages.select",
    "simulate": "stages.simulate",
    "transitions": "stages.transitions",
    "validate": "stages.validate",
}

if TYPE_CHECKING:
    from lcfit.config import Settings as Settings
    from lcfit.errors import InputError as InputError
    from lcfit.one_curve import fit_curve as fit_curve
    from lcfit.parallel import Workers as Workers
    from lcfit.pipeline import run as run
    from lcfit.reading import read_scores as read_scores
    from lcfit.reporting.plot import plot as plot
    from lcfit.reporting.report import report as report
    from lcfit.stages.average import average as average
    from lcfit.stages.clean import clean as clean
    from lcfit.stages.fit import fit as fit
    from lcfit.stages.forecast import forecast as forecast
    from lcfit.stages.normalize import normalize as normalize
    from lcfit.stages.pool import pool as pool
    from lcfit.stages.select import select as select
    from lcfit.stages.simulate import simulate as simulate
    from lcfit.stages.transitions import transitions as transitions
    from lcfit.stages.validate import validate as validate
    from lcfit.tables.table import Table as Table


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'lcfit' has no attribute {name!r}")
    return getattr(import_module(f"lcfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
