"""Settings for the transitions' controls and the report."""

from pydantic import PositiveInt

from lcfit.config.base import Section
from lcfit.config.input import Texts


class Transitions(Section):
    """Describing transitions."""

    control_curves: PositiveInt = 1000
    """Most curves in each control; a larger study is sampled."""


class Report(Section):
    """The report."""

    covariates: Texts = []
    """Further columns of the participants file to regress on."""
