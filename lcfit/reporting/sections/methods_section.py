"""A methods paragraph that states the settings used."""

import json
from collections.abc import Mapping

from lcfit import __version__
from lcfit.findings.comparisons import HARMLESS_REMOVAL
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import CRITERION_NAMES, FORMULAS, MODELS, View
from lcfit.reporting.wording import counted, listed, number
from lcfit.stages.transitions.controls import NOISE_BLOCK

_NORMALIZING = {
    "rank": "rank-normalized within each task, over all learners and trials (van der Waerden)",
    "standardized": "standardized, as they take under 10 different values",
    "given": "taken to be on the normal scale already",
}


def methods_section(view: View) -> Section:
    section = Section("Methods")
    lineage = {kind for table in view.inputs.all_tables for kind in table.provenance.lineage}
    chosen = "pieces" in lineage or view.inputs.study.chosen is not None
    short = view.inputs.study.chosen is not None and "piece_counts" not in view
    section.paragraph(
        f"The data were analysed with lcfit {__version__} (seed {view.settings.seed}).",
        *(_normalizing(view) if "normalized" in lineage else []),
        *(_cleaning(view) if "clean" in lineage else []),
        *(_fitting(view) if "fits" in lineage else []),
        *(_selecting(view) if chosen and not short else []),
        ("No curve could have more than one piece." if short else ""),
        *(_controlling(view) if "transitions" in lineage else []),
    )
    if view.rows("models"):
        section.paragraph(*_pooling(view))
    tables = [*view.inputs.tables.values(), *filter(None, [view.inputs.study.chosen])]
    used = {key: t.provenance.settings[key] for t in tables for key in t.provenance.shaped_by}
    section.table(
        "The settings behind these tables.",
        ["Setting", "Value"],
        (
            [key, json.dumps(value, ensure_ascii=False)]
            for key, value in sorted(used.items())
            if value not in (None, []) or not key.startswith("input.")
        ),
        labels=2,
    )
    return section


def _where(by_task: Mapping[str, str], value: str) -> str:
    """` in a and b`, unless every task has this value."""
    tasks = [task for task, own in by_task.items() if own == value]
    return f" in {listed(tasks)}" if len(tasks) < len(by_task) else ""


def _normalizing(view: View) -> list[str]:
    methods = view.inputs.facts["normalized"]["methods"]
    return [
        f"Scores{_where(methods, method)} were {text}, with higher better."
        for method, text in _NORMALIZING.items()
        if method in methods.values()
    ]


def _cleaning(view: View) -> list[str]:
    rules, tasks = view.settings.clean, view.inputs.facts["clean"]["tasks"].values()
    walks = sorted(task["walk_variance"] for task in tasks if task["walk_variance"] is not None)
    if not walks:
        return []
    walk = " to ".join(dict.fromkeys(number(value) for value in (walks[0], walks[-1])))
    sentences = [
        f"A score was removed if its probability of being an outlier exceeded {rules.threshold:g}, "
        f"under a random walk (variance {walk}) mixed with Gaussian outliers (prior "
        f"{rules.outlier_prior:g}, mean {number(rules.outlier_mean)}, variance "
        f"{rules.outlier_variance:g})"
        + (f"; the first {rules.protect_first} were never removed." if rules.protect_first else ".")
    ]
    if view.settings.report.noise_lag == view.settings.select.noise_sigma == "auto":
        sentences.append(
            f"Where over {HARMLESS_REMOVAL:.1%} of a task's scores were removed, variance "
            "explained subtracts the noise among scores two apart: removal makes neighbours alike."
        )
    return sentences


def _fitting(view: View) -> list[str]:
    fit, scales = view.settings.fit, view.inputs.facts["fits"]["scales"]
    clock = "follows the trial numbers" if fit.time == "trial" else "counts the scores used"
    on = listed(f"{scale} scores{_where(scales, scale)}" for scale in sorted(set(scales.values())))
    return [
        f"Following Donner and Hardy (2015, Psychonomic Bulletin & Review 22:1308), each curve of "
        f"{on} was fitted by least squares with up to {fit.max_pieces} pieces of at least "
        f"{fit.min_window} scores, at the best of all transition points.",
        f"Each piece is a separate {MODELS[fit.model]}, f(t) = {FORMULAS[fit.model]}, where t "
        f"{clock} and restarts at 1.",
    ]


def _pooling(view: View) -> list[str]:
    models, form = view.rows("models"), view.settings.pool.model
    noises = {row["task"]: row["noise"] for row in models}
    noise = listed(f"{name}{_where(noises, name)}" for name in dict.fromkeys(noises.values()))
    shape = "exponential and power-law curves, averaged by their marginal likelihoods"
    sentences = [
        "Rates of learning come from a nonlinear mixed model of each task's raw scores, with "
        f"{shape if form == 'auto' else 'the ' + MODELS[form]}.",
        "Each person had their own first level, last level and speed, from a Gaussian population "
        f"with a mean for each group. Noise was {noise}, with AR(1) wander in the level; "
        f"{counted(sum(row['wild'] for row in models), 'wild score')} did not count.",
    ]
    if view.rows("contrasts"):
        sentences.append(
            "Contrasts have sandwich standard errors with Bell and McCaffrey's corrections, and "
            "Holm's adjustment."
        )
    return sentences


def _controlling(view: View) -> list[str]:
    if not (smooth := view.overall("controls", measure="share_split", source="smooth")):
        return []
    return [
        f"As a control, {smooth['n']:,} smooth curves (a learner's best single piece, plus that "
        f"learner's residuals resampled in blocks of {NOISE_BLOCK}) were fitted and selected in "
        "the same way."
    ]


def _selecting(view: View) -> list[str]:
    select = view.settings.select
    rule = f"the {CRITERION_NAMES[select.criterion]} criterion"
    if select.criterion == "calibrated":
        return [
            f"A curve was split where {rule} rejected one smooth piece at level {select.alpha:g}. "
            "That test sums the evidence over all transition points and shapes under a fixed "
            "prior, allows for wandering levels and wild scores, and is calibrated by simulation.",
            "The number of pieces, their starts with 95% intervals, and their parameters were then "
            "taken from the posterior, under a prior learned from the task's curves where enough "
            "of them were split.",
        ]
    noise = "estimated from second differences" if select.noise_sigma == "auto" else "given"
    return [
        f"The number of pieces was chosen by {rule}.",
        f"Each task's noise variance was {noise}.",
    ]
