"""The report's section on averaging says what the tables hold, in any study."""

import re

import numpy as np
import pytest

import lcfit
from benchmarks import make_response_times
from lcfit.reporting.page import build_page
from lcfit.reporting.section import Contents, Listing
from lcfit.reporting.sections.averaging_section import averaging_section
from lcfit.reporting.style import render
from tests.naive_averaging import odd_study, practice_study, scores_table


def section_for(scores, settings=None):
    given = {"input.better": "lower"} | (settings or {})
    if "group" in getattr(scores, "column_names", []):
        given["input.group"] = "group"
    return averaging_section(lcfit.average(scores, given | {"input.keep_zeros": True}, 1))


def test_the_sample_study_leads_with_its_verdicts():
    section = section_for(make_response_times.PATH, {"input.score": "rt"})
    safety, form, reversal = section.findings
    assert safety.startswith("Do not average across people in task mixed_rates")
    assert "Use each person's own curve" in section.blocks[0]
    assert "appears safe in task same_rate" in safety
    assert form.startswith("Individual curves favour the exponential over the three-parameter")
    assert reversal.startswith("Averaging reverses the verdict in task mixed_rates")
    page, figures = build_page(Contents(details=[section]))
    assert len(figures) == 5
    assert "p16 in mixed_rates" in page


def test_tasks_of_different_forms_each_get_their_verdict():
    rng = np.random.default_rng(0)
    curves = [practice_study(rng, 12, 60, size=0.02, shape=s) for s in ("exponential", "power")]
    form = section_for(scores_table(np.vstack(curves), ["e"] * 12 + ["p"] * 12)).findings[1]
    assert "the three-parameter power law in task p" in form
    assert "the exponential in task e" in form


def test_of_many_tasks_the_unsafe_are_drawn_and_chance_is_stated():
    rng = np.random.default_rng(0)
    curves = [practice_study(rng, 6, 30, size=0.03) for _ in range(11)]
    curves.append(practice_study(rng, 6, 30, rates=np.geomspace(0.03, 0.6, 6), size=0.03))
    tasks = np.repeat([*"abcdefghijk", "z <$odd$>"], 6)
    section = section_for(scores_table(np.vstack(curves), tasks))
    assert "Of 12 tests" in section.findings[0]
    assert b"z &lt;$odd$&gt;" in render(section.charts[0].draw, "svg")["svg"]


@pytest.mark.parametrize("seed", range(25))
def test_odd_studies_print_no_missing_value_as_a_word(seed):
    scores, settings = odd_study(seed)
    section = section_for(scores, {f"average.{key}": value for key, value in settings.items()})
    tables = [block for block in section.blocks if isinstance(block, Listing)]
    words = [block for block in section.blocks if isinstance(block, str)] + section.omissions
    words += [cell for table in tables for row in table.rows for cell in row]
    assert len(section.findings) >= 2
    assert not re.search(r"\b(None|nan|inf)\b", " ".join(words))
