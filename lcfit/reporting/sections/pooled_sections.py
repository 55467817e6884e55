"""What `pool` answers: how fast and how far, who differs, and by which law."""

from functools import partial
from itertools import groupby

from lcfit.findings.pooled_curves import MOST_DRAWN, OFTEN_SPLIT
from lcfit.numerics.population.forms import STRONG_ODDS
from lcfit.reporting.section import Section
from lcfit.reporting.sections import pooled_figures as figures
from lcfit.reporting.sections.view import MODELS, View, interval, p_is
from lcfit.reporting.wording import MISSING, counted, fixed, listed, number, odds, p_of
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
_LEVEL = 0.05
_MOST_WORDED = 4
_MOST_LISTED = 2000


def _where(view: View, task: str | None) -> str:
    return f" in {view.task_names[task]}" if task and len(view.tasks) > 1 else ""


def rates_section(view: View) -> Section:
    section = Section("How fast did people learn, and how far?")
    if not view.has("fitted_curves", section, "Rates of learning"):
        return section
    models = view.rows("models")
    if len(models) <= _MOST_WORDED:
        section.findings.append(" ".join(_course(view, model) for model in models))
    else:
        section.findings.append(_courses(view, models))
    if view.overall("estimates", measure="share_split").get("value", 0) >= OFTEN_SPLIT:
        which = "The curve has" if view.lone else "Many curves have"
        section.findings[-1] += f" {which} transitions, which these figures smooth over."
    noises = listed(dict.fromkeys(NOISES[model["noise"]] for model in models))
    section.paragraph(
        "Each task has one mixed model, with good and bad days, and "
        f"noise that is {noises}{', by task' if ' and ' in noises else ''}.",
        f"Initial is the level at the first score, and final that after a common number of "
        f"{view.practice}. The half-time is how many it took to get halfway between them.",
        "An asymptote is given only where the data fix it.",
        "" if view.alone else "Each person's own figures are in the pooled table.",
    )
    caption = "The fitted curve (line)"
    if not view.alone:
        caption = f"The typical person's curve (thick), and up to {MOST_DRAWN} people's (thin)"
    if "mean_scores" in view:
        caption += ". Dots are means of scores, geometric where noise is proportional"
        caption += "" if view.alone else ", over the same people at every point"
    section.figure("rates", f"{caption}.{view.shown_note}", partial(figures.curves, view))
    horizons = {model["task"]: model["horizon"] for model in models}
    rows = []
    for labels, found in view.pivot("population", "measure"):
        cells = [_cell(view, found[name,]) for name in _COLUMNS]
        spread, task = (found["half_time",][name] for name in ("spread", "task"))
        rows.append([*labels, number(horizons[task]), *cells, number(spread, 2)])
    header = ["Final at", *_COLUMNS.values(), "SD of half-times"]
    view.table(section, f"The typical person's {view.measured}, with 95% intervals.", header, rows)
    return section


def _own(view: View, row: Row) -> Row:
    """A population of one person has no interval, but that person has."""
    if row["curves"] > 1 or row["measure"] == "change":
        return row
    where = {name: row[name] for name in ("task", "group") if row.get(name) is not None}
    own = view.select("people", where).to_pylist()[0]
    return row | {end: own[f"{row['measure']}_{end}"] for end in ("low", "high")}


def _cell(view: View, row: Row) -> str:
    return MISSING if row["value"] is None else interval(_own(view, row))


def _typical(view: View, task: str) -> tuple[dict[str, Row], bool]:
    """A task's rows by measure, and whether its level clearly changed."""
    found = view.rows("population", **view.everyone | {"task": task})
    rows = {row["measure"]: _own(view, row) for row in found}
    first, last, change = (rows[name] for name in ("initial", "final", "change"))
    if change["low"] is None:
        return rows, first["high"] < last["low"] or last["high"] < first["low"]
    return rows, not change["low"] <= 0 <= change["high"]


def _course(view: View, model: Row) -> str:
    rows, changed = _typical(view, model["task"])
    who = "The" if model["curves"] == 1 else "The typical person's"
    subject = f"{who} {view.measured}{_where(view, model['task'])}"
    levels = f"from {number(rows['initial']['value'])} to {number(rows['final']['value'])}"
    span = f"{number(model['horizon'])} {view.practice}"
    if not changed:
        return f"{subject} went {levels} over {span}, which is not a clear change."
    half = interval(rows["half_time"], partial(number, digits=2), "95% interval ")
    return f"{subject} went {levels} over {span}, and was halfway after {half}."


def _courses(view: View, models: list[Row]) -> str:
    halves: dict[str, Row] = {}
    for row in view.rows("population", **{k: v for k, v in view.everyone.items() if k != "task"}):
        halves.setdefault(row["task"], {})[row["measure"]] = row
    changed = sorted(
        (rows["half_time"]["value"], task)
        for task, rows in halves.items()
        if rows["change"]["low"] is not None
        and not rows["change"]["low"] <= 0 <= rows["change"]["high"]
    )
    lead = f"The typical person's {view.measured} clearly changed in "
    lead += f"{len(changed):,} of {len(models):,} tasks."
    if len(changed) < 2:
        return lead
    ends = [f"{number(half, 2)}{_where(view, task)}" for half, task in (changed[0], changed[-1])]
    return f"{lead} The {view.practice} needed to get halfway ran from {ends[0]} to {ends[1]}."


def contrasts_section(view: View) -> Section:
    section = Section("Did anyone learn faster, or better?")
    if not (rows := view.rows("contrasts")):
        if view.groups and "contrasts" in view:
            section.left_out("Comparing rates of learning", "no two groups have two people each")
        return section
    for row in rows:
        row["family"] = row["factor"] if row["task"] is None else _family(view, row)
        row["label"] = _comparison(view, row)
    rows.sort(key=lambda row: ["group", "task", "covariate"].index(row["family"]))
    for family, members in groupby(rows, lambda row: row["family"]):
        section.findings.append(_differences(view, family, list(members)))
    section.paragraph(
        "Levels are compared by their difference, and half-times by their ratio: under 1 is "
        "faster. Tasks are compared among the people who did both, after the same practice, and "
        "each covariate by itself, within groups. Intervals are for one comparison; the adjusted p "
        "allows for all those between groups, between tasks, or on covariates (Holm)."
    )
    caption = "Differences, with 95% intervals. Filled points are clear after the adjustment."
    if len(rows) > 3 * figures.MOST_COMPARISONS:
        caption += f" The {figures.MOST_COMPARISONS} clearest comparisons are drawn."
    section.figure("contrasts", caption, partial(figures.contrasts, view, rows, _LEVEL))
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


def _sides(view: View, row: Row) -> tuple[str, str]:
    names: Row = view.task_names if row["family"] == "task" else {}
    lead = f"{row['factor']} " if row["family"] == "covariate" else ""
    level, against = (names.get(side) or side or "" for side in (row["level"], row["against"]))
    return lead + level, against


def _comparison(view: View, row: Row) -> str:
    if row["against"] is None:
        return f"{row['factor']} {ONE_MORE}{_where(view, row['task'])}"
    return " against ".join(_sides(view, row)) + _where(view, row["task"])


def _differences(view: View, family: str, rows: list[Row]) -> str:
    made = counted(len(rows), "comparison")
    made += {"group": " of groups", "task": " of tasks", "covariate": " on covariates"}[family]
    clear = sorted((r for r in rows if r["p_adjusted"] <= _LEVEL), key=lambda r: r["p_adjusted"])
    if not clear:
        lead = f"Of {made} (start, end and speed of learning), none shows a clear difference, "
        return (
            lead + "allowing for their number. Their intervals show how large one could still be."
        )
    sentences = [f"Of {made}, {len(clear):,} {'is' if len(clear) == 1 else 'are'} clear, allowing "]
    sentences[0] += "for their number."
    # The clearest of each measure, speed first; then any others.
    firsts = [[r for r in clear if r["measure"] == name][:1] for name in reversed(_COLUMNS)]
    worded = [row for own in firsts for row in own]
    worded += [row for row in clear[:_MOST_WORDED] if row not in worded and family != "task"]
    sentences += [_difference(view, row) for row in worded[:_MOST_WORDED]]
    if family == "task" and any(row["measure"] != "half_time" for row in clear):
        sentences.append("Levels can be compared only if the tasks are scored alike.")
    if len(rows) == 3 and len(clear) < 3:
        names = {"initial": "start", "final": "end", "half_time": "speed of learning"}
        others = " or ".join(names[row["measure"]] for row in rows if row not in clear)
        sentences.append(f"There is no clear difference in {others}.")
    return " ".join(sentences)


def _difference(view: View, row: Row) -> str:
    where, tail = _where(view, row["task"]), p_is(p_of(row["p_adjusted"]))
    level, against = _sides(view, row)
    lead = {"group": f"Group {level}", "task": f"In {level}, people"}.get(row["family"])
    lead = lead or (
        f"People with {level}" if against else f"With 1 more of {row['factor']}, people"
    )
    against = against and (f"in {against}" if row["family"] == "task" else against)
    value, low, high = row["value"], row["low"], row["high"]
    if row["measure"] == "half_time":
        digits = 2 if abs(value - 1) > 0.1 else 4
        ratio, low, high = (number(own, digits) for own in (value, low, high))
        what = f"took {ratio} times as long{f' as {against}' if against else ''} to get halfway"
    else:
        size, (low, high) = number(abs(value), 2), sorted([abs(low), abs(high)])
        what = "started" if row["measure"] == "initial" else "ended"
        what += f" with {view.measured} {size} {'higher' if value > 0 else 'lower'}"
        what += f" than {against}" if against else ""
        low, high = number(low, 2), number(high, 2)
    return f"{lead} {what}{where} (95% interval {low} to {high}; {tail})."


def forms_section(view: View) -> Section:
    section = Section("Power law or exponential?")
    if not view.has("forms", section, "The comparison of forms"):
        return section
    rows, models = view.rows("forms"), {row["task"]: row for row in view.rows("models")}
    final = {row["task"]: row for row in rows}  # a task's pieces come after its curves
    section.findings.append(_law(view, list(final.values()), models))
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
    caption = "The odds on each form. The grey band settles nothing."
    section.figure("forms", caption + view.shown_note, partial(figures.forms, view))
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


def _law(view: View, rows: list[Row], models: dict[str, Row]) -> str:
    sentences = []
    for name, text in {
        "power": "a power law rather than an exponential",
        "exponential": "an exponential rather than a power law",
        "neither": "",
    }.items():
        for of in ("curves", "pieces"):
            if not (own := [row for row in rows if (row["favours"], row["of"]) == (name, of)]):
                continue
            names = listed((view.task_names[row["task"]] for row in own), _MOST_WORDED)
            where = f" in {names}" if len(own) < len(rows) else " in every task" * (len(own) > 1)
            subject = "Piece by piece, learning" if of == "pieces" else "Learning"
            if name == "neither":
                sentences.append(f"{subject}{where} could be a power law or an exponential.")
                continue
            weakest = odds(min(abs(row["log10_odds"]) for row in own))
            least = "at least " if len(own) > 1 and not weakest.startswith("over") else ""
            sentences.append(f"{subject}{where} follows {text}, at odds of {least}{weakest}.")
    if len(rows) == 1 and (rows[0]["favours"], rows[0]["of"]) == ("power", "curves"):
        delay = models[rows[0]["task"]]["d"]
        if delay is not None and delay >= 1:
            head_start = f"{fixed(float(f'{delay:.2g}'), 0)} {view.practice}"
            sentences.append(f"It runs as if after about {head_start} of earlier practice.")
    return " ".join(sentences)
