"""The tables behind `pool`'s answers: levels and half-times, comparisons, and forms."""

from lcfit.numerics.population.forms import STRONG_ODDS
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import MODELS, View, interval
from lcfit.reporting.wording import MISSING, listed, number, odds, p_of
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
_MOST_LISTED = 2000


def misfit_caveat(view: View, consequence: str) -> list[str]:
    """A warning, where one smooth curve for each person is plainly the wrong shape."""
    if not (rows := view.rows("misfits")):
        return []
    # A group's own row says more than that of its whole task.
    narrowed = {row["task"] for row in rows if view.groups and row["group"] is not None}
    places = [
        (f" of group {row['group']}" if row["task"] in narrowed else "") + view.where(row["task"])
        for row in rows
        if row["task"] not in narrowed or row["group"] is not None
    ]
    if len(places) > 2 and len(view.tasks) > 1:
        places = list(dict.fromkeys(view.where(row["task"]) for row in rows))
    where = f" {listed((place.strip() for place in places), 3)}".rstrip()
    return [f"Caution: the mean scores{where} do not follow one smooth curve, so {consequence}."]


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
    )
    horizons = {model["task"]: model["horizon"] for model in models}
    rows = []
    for labels, found in view.pivot("population", "measure"):
        cells = [_cell(view, found[name,]) for name in _COLUMNS]
        spread, task = (found["half_time",][name] for name in ("spread", "task"))
        rows.append([*labels, number(horizons[task]), *cells, number(spread, 2)])
    header = ["Final at", *_COLUMNS.values(), "SD of half-times"]
    view.table(section, f"The typical person's {view.measured}, with 95% intervals.", header, rows)
    return section


def _cell(view: View, row: Row) -> str:
    return MISSING if row["value"] is None else interval(view.with_interval(row))


def comparisons(view: View) -> list[Row]:
    """The rows of `contrasts`, each with its `family` and `label`: groups, tasks, covariates."""
    rows = view.rows("contrasts")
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
        "allows for all those between groups, between tasks, or on covariates (Holm)."
    )
    section.table(
        "Every comparison, with 95% intervals.",
        ["Comparison", "Measure", "Difference or ratio", "p", "p, adjusted", "People"],
        (
            [
                row["label"],
                _COLUMNS[row["measure"]],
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
