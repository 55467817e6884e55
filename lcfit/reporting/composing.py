"""What goes on the page, and in which order."""

from dataclasses import replace
from itertools import islice

import numpy as np

from lcfit.findings.futures import from_table
from lcfit.findings.inputs import Inputs
from lcfit.findings.samples import by_chance, examples, named
from lcfit.findings.traces import Trace, traces
from lcfit.findings.turning_points import causes
from lcfit.reporting import lookup
from lcfit.reporting.answers.changes_answer import changes_answer, limits_section, transitions_told
from lcfit.reporting.answers.contrasts_answer import contrasts_answer
from lcfit.reporting.answers.forecast_answer import forecast_answer, told
from lcfit.reporting.answers.forms_answer import forms_answer
from lcfit.reporting.answers.rates_answer import rates_answer
from lcfit.reporting.section import Contents, Section
from lcfit.reporting.sections.averaging_section import averaging_section
from lcfit.reporting.sections.conditions_section import conditions_section
from lcfit.reporting.sections.data_section import data_section
from lcfit.reporting.sections.drift_section import drift_section, drift_verdict
from lcfit.reporting.sections.durations_section import durations_section
from lcfit.reporting.sections.methods_section import methods_section
from lcfit.reporting.sections.people_section import demographics_section, groups_section
from lcfit.reporting.sections.pooled_sections import contrasts_section, forms_section, rates_section
from lcfit.reporting.sections.shapes_section import (
    blurring_caveat,
    one_piece_caveat,
    pieces_section,
    shapes_section,
)
from lcfit.reporting.sections.transitions_section import transitions_section
from lcfit.reporting.sections.view import View
from lcfit.study.summaries import Summaries

_EXAMPLES = 6


def compose(inputs: Inputs, found: Summaries) -> Contents:
    """The questions that these tables can answer, and then every analysis."""
    view, contents, absent = View(inputs, found), Contents(), Section("Not in this report")
    shown, ahead = _single_curves(view, contents)
    data, drift, groups = data_section(view), drift_section(view), groups_section(view)
    contents.study = " ".join([*data.findings, "Ranges in brackets are 95% intervals."])
    conditions, explanations = conditions_section(view)
    gradual = "" if view.chance_splits else drift_verdict(view, "drift")
    changes = changes_answer(view, shown, [*explanations, gradual])
    rates, contrasts, forms = rates_answer(view), contrasts_answer(view), forms_answer(view)
    averaging = Section("May I average these curves?")

    details = [methods_section(view), data]
    if "pooled" in inputs.tables:
        details += [rates_section(view), contrasts_section(view), forms_section(view)]
    else:
        absent.left_out("Rates of learning, and their law", "no pooled table was given")
        groups.hand_over(contrasts, "groups", groups.findings)
    if "sizes" in view:
        shapes = shapes_section(view)
        details += [shapes, pieces_section(view)]
        if not rates.findings and view.overall("estimates", measure="share_improved"):
            shapes.hand_over(rates, "mean_curves", shapes.findings[:1])
    else:
        absent.left_out("Individual curves", "no table of scores or pieces was given")
    details += [
        limits_section(view),
        conditions,
        drift,
        transitions_section(view),
        durations_section(view),
    ]
    details += [groups, demographics_section(view)]
    if "averages" in inputs.tables:
        laws = {view.task_names[row["task"]]: row["favours"] for row in view.rows("forms")}
        details.append(
            checks := averaging_section(inputs.tables["averages"], one_piece_caveat(view), laws)
        )
        if not laws:
            checks.hand_over(forms, "averaging_shares", checks.findings[1:2])
        if not view.lone:
            checks.hand_over(averaging, "averaging_linearity", checks.findings)
            averaging.findings[0] += blurring_caveat(view)
    else:
        absent.left_out("The checks on averaging", "no averages table was given")
    if contents.lookup is None:
        absent.left_out("Looking up a learner", "the table of scores behind the fits was not given")

    if not changes.findings and changes.blocks:
        changes.heading = "What do single curves look like?"
    answers = [changes, rates, contrasts, forms, averaging, forecast_answer(view, ahead)]
    contents.answers = [answer for answer in answers if answer.findings or answer.blocks]
    absent.omissions += [
        line for own in (*answers, *details) if not own.blocks for line in own.omissions
    ]
    contents.details = [section for section in details if section.blocks]
    contents.details += [absent] if absent.omissions else []
    return contents


def _single_curves(view: View, contents: Contents) -> tuple[list[Trace], list[Trace]]:
    """Fill in the look-up. Gives the examples, and the curves whose forecasts are worded."""
    inputs, study = view.inputs, view.inputs.study
    if study.scores is None:
        return [], []
    sample = np.concatenate([named(study, transitions_told(view)), examples(study, _EXAMPLES)])
    sample, worded = np.array(list(dict.fromkeys(sample))[:_EXAMPLES]), named(study, told(view))
    listed = by_chance(study, lookup.MOST_CURVES, lookup.MOST_SCORES)
    curves, forecasts = np.concatenate([sample, worded, listed]), None
    if "outlook" in view:
        forecasts = from_table(study, inputs.tables["forecasts"], curves)
    drawn = traces(study, curves, forecasts, causes(inputs))
    shown = [replace(trace, future=None) for trace in islice(drawn, len(sample))]
    ahead = list(islice(drawn, len(worded)))
    tasks = view.task_names if view.task_header else dict.fromkeys(view.tasks, "")
    contents.lookup = lookup.lookup_data(drawn, len(study.curves), tasks, view.column)
    return shown, ahead
