"""A methods paragraph of all that was done, to paste into a paper; and every setting used."""

import json
from collections.abc import Mapping

from lcfit import __version__
from lcfit.findings.comparisons import HARMLESS_REMOVAL
from lcfit.findings.misfits import LEVEL, TOLERANCE
from lcfit.numerics.population.forms import STRONG_ODDS
from lcfit.reporting.section import Section
from lcfit.reporting.sections.data_section import rows_left_out, scores_left_out
from lcfit.reporting.sections.pooled_sections import NOISES
from lcfit.reporting.sections.view import CRITERION_NAMES, FORMULAS, MODELS, View
from lcfit.reporting.wording import counted, listed, percent, span
from lcfit.stages.transitions.controls import NOISE_BLOCK

_NORMALIZING = {
    "rank": "rank-normalized within each task, over all learners and trials (van der Waerden)",
    "standardized": "standardized, as they take under 10 different values",
    "given": "taken to be on the normal scale already",
}
_SCALES = {"raw": "raw scores", "log": "log scores", "normalized": "normalized scores"}


def methods_section(view: View) -> Section:
    section = Section("Methods")
    lineage = {kind for table in view.inputs.all_tables for kind in table.provenance.lineage}
    chosen = "pieces" in lineage or view.inputs.study.chosen is not None
    short = view.inputs.study.chosen is not None and "piece_counts" not in view
    section.paragraph(
        f"The data were analysed with lcfit {__version__} (seed {view.settings.seed}).",
        *_reading(view),
        *(_normalizing(view) if "normalized" in lineage else []),
        *scores_left_out(view),
        *_adjusting(view),
        *(_fitting(view) if "fits" in lineage else []),
        *(_selecting(view) if chosen and not short else []),
        ("No curve could have more than one piece." if short else ""),
        *(_controlling(view) if "transitions" in lineage else []),
        *_coinciding(view),
        *(_pooling(view) if view.rows("models") else []),
        *_further(view),
        "All intervals are 95%.",
    )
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


def _where(view: View, by_task: Mapping[str, str], value: str) -> str:
    """` in a and b`, unless every task has this value."""
    tasks = [view.task_names.get(task, task) for task, own in by_task.items() if own == value]
    return f" in {listed(tasks)}" if len(tasks) < len(by_task) else ""


def _reading(view: View) -> list[str]:
    facts, given = view.inputs.facts["scores"], view.settings.input
    sentences = [
        f"The measure was {view.the_measure}"
        + (f", with {view.better} values better." if view.better else ".")
    ]
    if given.recode:
        sentences.append(f"Responses were coded as {listed(given.recode, len(given.recode))}.")
    sentences += rows_left_out(view)
    source = ""
    if whole := view.overall("sizes"):
        source = f" from {counted(whole['participants'], 'participant')}"
        if len(groups := view.inputs.strata.all_groups) > 1:
            source += f" in {len(groups):,} groups"
        if len(view.tasks) > 1:
            source += f", making {counted(whole['curves'], 'curve')} in {len(view.tasks):,} tasks"
    sentences.append(f"The analysis had {counted(facts['scores'], 'score')}{source}.")
    if len(given.trial) > 1:
        sentences.append(f"Trials were ordered by {', then '.join(f'“{c}”' for c in given.trial)}.")
    return sentences


def _normalizing(view: View) -> list[str]:
    methods = view.inputs.facts["normalized"]["methods"]
    scales = view.inputs.facts["fits"]["scales"] if "fits" in view.inputs.facts else {}
    lead = "Scores"
    if scales and "normalized" not in scales.values():
        lead = "For screening and for summaries across curves, scores"
    return [
        f"{lead}{_where(view, methods, method)} were {text}."
        for method, text in _NORMALIZING.items()
        if method in methods.values()
    ]


def _adjusting(view: View) -> list[str]:
    rows, sentences = view.rows("effects"), []
    if breaks := dict.fromkeys(row["source"] for row in rows if row["measure"] == "warm_up"):
        sentences.append(
            f"A warm-up after each {listed(breaks)} was estimated as a shift that fades "
            "exponentially, with its own size for each participant."
        )
    if columns := [f"“{column}”" for column in view.settings.input.adjust]:
        sentences.append(
            f"The effect of {listed(columns, len(columns))} was estimated for each participant."
        )
    if sentences and view.settings.select.criterion == "calibrated":
        sentences.append(
            "Such effects were subtracted before transitions and rates were estimated."
        )
    return sentences


def _further(view: View) -> list[str]:
    settings, sentences = view.settings, []
    if "drift" in view:
        sentences.append(
            "Pieces were compared with slow drift by their predictions for held-out participants."
        )
    if "variance" in view and settings.report.noise_lag == settings.select.noise_sigma == "auto":
        sentences.append(
            "Variance explained was net of the noise in second differences, taken between scores "
            f"two apart where over {HARMLESS_REMOVAL:.1%} had been removed."
            if "clean" in view.inputs.facts and view.inputs.facts["clean"]["outliers"]
            else "Variance explained was net of the noise in second differences."
        )
    if terms := [row["column"] for row in view.rows("covariates") if not row["reason"]]:
        sentences.append(
            f"Performance and improvement were regressed on {listed(terms, len(terms))}, with "
            "standard errors clustered by participant where they gave several curves."
        )
    if "averages" in view.inputs.tables and not view.lone:
        sentences.append(
            "Following Heathcote and Brown, the safety of averaging was tested by the linearity of "
            f"each participant's raw curve against the mean (α = {settings.average.alpha:g})."
        )
    if "outlook" in view:
        sentences.append(
            f"Forecasts of the next {settings.forecast.ahead:,} {view.steps} averaged over past "
            "transitions and allowed for further ones."
        )
    return sentences


def _fitting(view: View) -> list[str]:
    fit, scales = view.settings.fit, view.inputs.facts["fits"]["scales"]
    clock = "follows the trial numbers" if fit.time == "trial" else "counts the scores used"
    on = listed(
        f"{_SCALES[scale]}{_where(view, scales, scale)}" for scale in sorted(set(scales.values()))
    )
    return [
        f"Following Donner and Hardy (2015, Psychonomic Bulletin & Review 22:1308), each curve "
        f"({on}) was fitted by least squares with up to {fit.max_pieces} pieces of at least "
        f"{fit.min_window} scores, at the best of all transition points.",
        f"Each piece was a separate {MODELS[fit.model]}, f(t) = {FORMULAS[fit.model]}, where t "
        f"{clock} and restarts at 1 in each piece.",
    ]


def _pooling(view: View) -> list[str]:
    models, form = view.rows("models"), view.settings.pool.model
    noises = {row["task"]: row["noise"] for row in models}
    noise = listed(
        f"{NOISES[name]}{_where(view, noises, name)}" for name in dict.fromkeys(noises.values())
    )
    shape = "exponential and power-law curves, averaged by their marginal likelihoods"
    sentences = [
        "Rates of learning came from a nonlinear mixed model of each task's raw scores, with "
        f"{shape if form == 'auto' else 'the ' + MODELS[form]}.",
        "Each person had their own first level, last level and speed, from a Gaussian population "
        + ("with a mean for each group. " if view.groups else "for the task. ")
        + f"Noise was {noise}, with AR(1) variation in the level.",
        f"The final level was taken after {span(row['horizon'] for row in models)} "
        f"{view.practice}, and the half-time is the practice needed to get halfway to it.",
    ]
    if wild := sum(row["wild"] for row in models):
        sentences.append(f"This model took all scores, and itself set aside {wild:,} as extreme.")
    if "forms" in view:
        sentences.append(f"A Bayes factor of {STRONG_ODDS:g} was taken to favour either form.")
    if view.rows("forms", of="pieces"):
        sentences.append("Where many curves were split, the forms were compared in the pieces.")
    if view.rows("contrasts") and len(view.unfit) < len(models):
        compared = {
            "task": "between tasks (within participants)",
            "group": "between groups",
        }
        kinds = [compared.get(r["factor"], f"on {r['factor']}") for r in view.rows("contrasts")]
        sentences.append(
            f"Contrasts {listed(dict.fromkeys(kinds), len(kinds))} had sandwich standard errors "
            "with Bell and McCaffrey's corrections, and Holm's adjustment."
        )
    if "mean_scores" in view:
        sentences.append(
            "The model was set aside for a task if its residuals differed between blocks of trials "
            f"(F test, α = {LEVEL:g}, with Huynh and Feldt's correction across participants) "
            f"by over {TOLERANCE:.0%} of the variance of the block means"
            + (
                f". That was so{view.among(view.unfit, len(view.unfit))}, and we instead took the "
                "mean scores in the first and last tenth of the practice that curves had in common"
                + (
                    ", and compared them by t tests with Holm's adjustment."
                    if view.rows("comparisons", of="tenths")
                    else "."
                )
                if view.unfit
                else "; none was."
            )
        )
    return sentences


def _controlling(view: View) -> list[str]:
    if not (smooth := view.overall("controls", measure="share_split", source="smooth")):
        return []
    return [
        f"As a control, {smooth['n']:,} smooth curves (a learner's best single piece, plus that "
        f"learner's residuals resampled in blocks of {NOISE_BLOCK}) were fitted and selected in "
        f"the same way, and {percent(smooth['value'])} of them were split."
    ]


def _coinciding(view: View) -> list[str]:
    if not (rows := view.rows("coinciding")):
        return []
    names = listed(f"“{row['coincides_with']}”" for row in rows)
    return [
        "Transitions were compared with the trials at which breaks fell or other recorded "
        f"variables changed, and coincided with {names} more often than by chance."
    ]


def _selecting(view: View) -> list[str]:
    select = view.settings.select
    rule = f"the {CRITERION_NAMES[select.criterion]} criterion"
    if select.criterion == "calibrated":
        return [
            f"A curve was split where a test rejected one smooth piece at α = {select.alpha:g}. "
            "The test sums the evidence over all transition points and shapes under a fixed "
            "prior, allows for correlated noise and extreme scores, and is calibrated by "
            "simulation.",
            "The number of pieces, their starts, and their parameters were then "
            "taken from the posterior, under a prior learned from the task's curves where enough "
            "of them were split.",
        ]
    noise = "estimated from second differences" if select.noise_sigma == "auto" else "given"
    return [
        f"The number of pieces was chosen by {rule}.",
        f"Each task's noise variance was {noise}.",
    ]
