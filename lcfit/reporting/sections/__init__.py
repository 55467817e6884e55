"""The report's sections, in the order of the page."""

from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from lcfit.findings.inputs import Inputs
from lcfit.findings.traces import Trace, by_chance, examples, traces
from lcfit.reporting import lookup
from lcfit.reporting.section import Section
from lcfit.reporting.sections.averaging_section import averaging_section
from lcfit.reporting.sections.conditions_section import conditions_section
from lcfit.reporting.sections.data_section import data_section
from lcfit.reporting.sections.drift_section import drift_section
from lcfit.reporting.sections.durations_section import durations_section
from lcfit.reporting.sections.methods_section import methods_section
from lcfit.reporting.sections.people_section import demographics_section, groups_section
from lcfit.reporting.sections.pooled_sections import contrasts_section, forms_section, rates_section
from lcfit.reporting.sections.shapes_section import one_piece_caveat, pieces_section, shapes_section
from lcfit.reporting.sections.transitions_section import transitions_section
from lcfit.reporting.sections.view import View
from lcfit.study.summaries import Summaries, Unavailable

_EXAMPLES = 6


def compose(inputs: Inputs, found: Summaries) -> tuple[list[Section], dict[str, Any] | None]:
    """The sections, and the data for looking up learners."""
    view, study = View(inputs, found), inputs.study
    shown: list[Trace] = []
    curves = None
    with suppress(Unavailable):
        sample = examples(study, _EXAMPLES)
        listed = by_chance(study, lookup.MOST_CURVES, lookup.MOST_SCORES)
        drawn = traces(study, np.concatenate([sample, listed]))
        shown = list(islice(drawn, len(sample)))
        curves = lookup.lookup_data(drawn, len(study.curves))

    absent = Section("Not in this report")
    sections = [data_section(view)]
    if "pooled" in inputs.tables:
        sections += [rates_section(view), contrasts_section(view), forms_section(view)]
    else:
        absent.left_out("Rates of learning, and their law", "no pooled table was given")
    if "sizes" in view:
        sections += [shapes_section(view, shown), pieces_section(view, shown)]
    else:
        absent.left_out("Individual curves", "no table of scores or pieces was given")
    sections += [conditions_section(view)]
    sections += [drift_section(view), transitions_section(view), durations_section(view)]
    sections += [groups_section(view), demographics_section(view)]
    if "averages" in inputs.tables:
        sections.append(
            averaging_section(inputs.tables["averages"], one_piece_caveat(view), _laws(view))
        )
    else:
        absent.left_out("The checks on averaging", "no averages table was given")
    if curves is None:
        absent.left_out("Looking up a learner", "the table of scores behind the fits was not given")
    for section in sections:
        if not section.blocks:
            absent.omissions += section.omissions
    sections += [methods_section(view)]
    shown_sections = [section for section in sections if section.blocks]
    return [*shown_sections, *([absent] if absent.omissions else [])], curves


def _laws(view: View) -> dict[str, str]:
    """`pool`'s verdict on each task, by its name on the page: that of its pieces, if it has one."""
    return {view.task_names[row["task"]]: row["favours"] for row in view.rows("forms")}
