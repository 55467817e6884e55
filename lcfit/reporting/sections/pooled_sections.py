"""The tables behind `pool`'s answers: levels and half-times, comparisons, and forms."""

from lcfit.findings.misfits import TOLERANCE
from lcfit.findings.pooled_curves import MOST_TASKS
from lcfit.numerics.population.forms import STRONG_ODDS
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import MODELS, SAME_STRETCH, View, interval
from lcfit.reporting.wording import MISSING, listed, number, odds, p_of, percent
from lcfit.stages.pool.contrasts import ONE_MORE
from lcfit.study.summaries import Row

NOISES = {
    "additive": "additive",
    "multiplicative": "proportional to the level",
    "binomial": "binomial",
}
_COLUMNS = {
    "initial": "Initial",
    "final": "Final",
    "change": "Change",
    "half_time": "Half-time",
    "asymptote": "Asymptote",
}
_TENTHS = {"initial": "First tenth", "final": "Last tenth", "change": "Change between tenths"}
_MOST_LISTED = 2000


def rates_section(view: View) -> Section:
    section = Section("Levels and half-times")
    if not view.has("fitted_curves", section, "Rates of learning"):
        return section
    models = view.rows("models")
    noises = listed(dict.fromkeys(NOISES[model["noise"]] for model in models))
    section.paragraph(
        "Each task has one mixed model, with good and bad days, and "
        f"noise that is {noises}{', by task' if ' and ' in noises else ''}.",
        f"Initial is the level at the first score, and final that after a common number of "
        f"{view.practice}. The half-time is how many it took to get halfway between them.",
        "An asymptote is given only where the data fix it.",
        "" if view.alone else "Each person's own figures are in the pooled table.",
        "Many curves have transitions, which this model smooths over."
        if view.often_split()
        else "",
        f"Only the {MOST_TASKS} largest tasks were checked against their mean scores."
        if len(models) > MOST_TASKS and "mean_scores" in view
        else "",
    )
    if view.unfit:
        _misfits(view, section)
    horizons = {model["task"]: model["horizon"] for model in models}
    rows = []
    for labels, found in view.pivot("population", "measure"):
        cells = [_cell(view, found[name,]) for name in _COLUMNS]
        spread, task = (found["half_time",][name] for name in ("spread", "task"))
        if task not in view.unfit:
            rows.append([*labels, number(horizons[task]), *cells, number(spread, 2)])
    header = ["Final at", *_COLUMNS.values(), "SD of half-times"]
    if rows:
        caption = f"The typical person's {view.measured}, with 95% intervals."
        view.table(section, caption, header, rows)
    return section


def _misfits(view: View, section: Section) -> None:
    section.paragraph(
        f"That model is the wrong shape{view.among(view.unfit)}: the scores stray together from "
        f"each person's fitted curve, beyond chance and by over {TOLERANCE:.0%} of the mean "
        "curve's variance. Its levels and half-times there are in the pooled table, but should "
        "not be reported. The means of the first and last tenth assume no shape.",
        SAME_STRETCH,
    )
    view.table(
        section,
        "Where the fitted curves miss the mean scores.",
        ["Variance unexplained", "p"],
        (
            [*view.labels(row), percent(row["share"]), p_of(row["p_value"])]
            for row in view.rows("misfits")
        ),
    )
    view.table(
        section,
        f"The mean {view.measured}, with 95% intervals.",
        ["Curves", "Cut at", "First tenth", "Last tenth", "Change"],
        (
            [*labels, *(number(found["change",][name]) for name in ("curves", "horizon"))]
            + [interval(found[name,]) for name in ("initial", "final", "change")]
            for labels, found in view.pivot("tenths", "measure")
        ),
    )


def _cell(view: View, row: Row) -> str:
    return MISSING if row["value"] is None else interval(view.with_interval(row))


def comparisons(view: View) -> list[Row]:
    """The rows of `contrasts`, each with its `family` and `label`: groups, tasks, covariates."""
    rows = view.rows("comparisons" if view.unfit else "contrasts")
    for row in rows:
        row["family"] = row["factor"] if row["task"] is None else _family(view, row)
        row["label"] = _comparison(view, row)
    return sorted(rows, key=lambda row: ["group", "task", "covariate"].index(row["family"]))


def contrasts_section(view: View) -> Section:
    section = Section("Every comparison of groups, tasks and covariates")
    if not (rows := comparisons(view)):
        if view.groups and "contrasts" in view:
            section.left_out("Comparing rates of learning", "no two groups have two people each")
        return section
    section.paragraph(
        "Levels are compared by their difference, and half-times by their ratio: under 1 is "
        "faster. Tasks are compared among the people who did both, after the same practice, and "
        "each covariate by itself, within groups. Intervals are for one comparison; the adjusted p "
        "allows for all those between groups, between tasks, or on covariates (Holm).",
        "Tasks done in a fixed order differ in the practice that came before them too."
        if any(row["family"] == "task" for row in rows)
        else "",
        f"No smooth curve fits{view.among(view.unfit)}, so there the means of the first and last "
        "tenth are compared, by Welch's or paired t tests, and covariates are not."
        if view.unfit
        else "",
    )
    section.table(
        "Every comparison, with 95% intervals.",
        ["Comparison", "Measure", "Difference or ratio", "p", "p, adjusted", "People"],
        (
            [
                row["label"],
                (_TENTHS if row.get("of") == "tenths" else _COLUMNS)[row["measure"]],
                interval(row),
                p_of(row["p_value"]),
                p_of(row["p_adjusted"]),
                number(row["people"]),
            ]
            for row in rows[:_MOST_LISTED]
        ),
        labels=2,
    )
    return section


def _family(view: View, row: Row) -> str:
    return "group" if row["factor"] == "group" and row["against"] in view.groups else "covariate"


def sides(view: View, row: Row) -> tuple[str, str]:
    names: Row = view.task_names if row["family"] == "task" else {}
    lead = f"{row['factor']} " if row["family"] == "covariate" else ""
    level, against = (names.get(side) or side or "" for side in (row["level"], row["against"]))
    return lead + level, against


def _comparison(view: View, row: Row) -> str:
    if row["against"] is None:
        return f"{row['factor']} {ONE_MORE}{view.where(row['task'])}"
    return " against ".join(sides(view, row)) + view.where(row["task"])


def forms_section(view: View) -> Section:
    section = Section("The evidence on the form of learning")
    if not view.has("forms", section, "The comparison of forms"):
        return section
    rows, models = view.rows("forms"), {row["task"]: row for row in view.rows("models")}
    in_pieces = any(row["of"] == "pieces" for row in rows)
    section.paragraph(
        "The evidence is pooled over each task's curves, with everyone's own levels and speed "
        "integrated out. The power law may start after earlier practice, u − a(t + d)^c, with c "
        f"from 0 to −3. Odds of {STRONG_ODDS:g} to 1 settle the question.",
        "Where many curves have several pieces, one curve for each person says little about the "
        "form, so the verdict is that of the pieces, each taken as a curve."
        if in_pieces
        else "",
        f"Neither form fits the whole curves{view.among(view.unfit)}, so the odds on those only "
        "say which is less wrong."
        if view.unfit
        else "",
    )
    section.table(
        "The evidence, and the form that the estimates mostly rest on, for the typical person.",
        [*view.task_header, "Of", "Favours", "Odds on a power law", "Best form", "c", "d", "r"],
        (
            [*view.task_label(row), f"{row['count']:,} {row['of']}", row["favours"]]
            + [odds(row["log10_odds"])]
            + (
                [MODELS[model["model"]], *(number(model[name], 2) for name in "cdr")]
                if row["of"] == "curves"
                else [MISSING] * 4
            )
            for row in rows
            for model in [models[row["task"]]]
        ),
        len(view.task_header) + 2,
    )
    return section
