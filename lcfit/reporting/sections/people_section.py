"""Differences between people: groups, and Donner & Hardy's Tables 5 and 6."""

import math
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lcfit.reporting import style
from lcfit.reporting.section import Section
from lcfit.reporting.sections.transitions_section import headlines
from lcfit.reporting.sections.view import SAME_STRETCH, View, interval, p_is, worded
from lcfit.reporting.wording import counted, fixed, listed, number, p_value
from lcfit.study.summaries import Row

_DEFINITIONS = (
    "Performance is a curve's mean normalized score. Improvement is the change in its quantile "
    f"from the first tenth of the curve to the last. {SAME_STRETCH}"
)
_LEVEL = 0.05
_MOST_WORDED = 4
_SAME_EVENTS = ("share_split", "transitions")
_WITH_UNITS = {
    "performance": "performance as a mean normalized score",
    "improvement": "improvement as a change in quantile",
}


def groups_section(view: View) -> Section:
    section = Section("Groups")
    if "group" not in view.everyone or not view.has(
        "group_differences", section, "Group comparisons"
    ):
        return section
    found = {(r["task"], r["group"], r["measure"]): r for r in view.rows("estimates")}
    names, tasks = _measures(view), dict.fromkeys([view.everyone["task"], *view.task_names])
    order = {name: at for at, name in enumerate(tasks)}
    gaps = sorted(
        (row for row in view.rows("group_differences") if row["measure"] in names),
        key=lambda row: (order[row["task"]], list(names).index(row["measure"])),
    )
    for gap in gaps:
        gap["pair"] = [found[gap["task"], gap[side], gap["measure"]] for side in ("group", "other")]
    main = [row for row in gaps if row["task"] == view.everyone["task"]]
    if "contrasts" not in view:
        section.findings.append(_groups_finding(main, names))
    section.paragraph(
        _DEFINITIONS,
        "Groups were normalized together, so their scores can be compared. Intervals treat people "
        "as the independent units, and are not corrected for the number of comparisons.",
    )
    if measures := list(dict.fromkeys(row["measure"] for row in main)):
        caption = "Each group's main figures, with 95% intervals where people's values differ."
        section.figure("groups", caption, partial(_draw_groups, view, measures))
    rows, many = [], len(view.groups) > 2
    for gap in gaps:
        labels = [*view.task_label(gap), names[gap["measure"]]]
        labels += [f"{gap['group']} − {gap['other']}"] if many else []
        rows.append(labels + [interval(row, worded(gap["measure"])) for row in (*gap["pair"], gap)])
    sides = ["Groups", "First", "Second"] if many else view.groups
    header = [*view.task_header, "Measure", *sides, "Difference"]
    caption = "Differences between groups (first less second), with 95% intervals."
    if any(gap["low"] is None for gap in gaps):
        caption += " A figure has none if it rests on one person, or is the same for all."
    section.table(caption, header, rows, len(header) - 3)
    return section


def _measures(view: View) -> dict[str, str]:
    return {
        "performance": "Performance",
        "improvement": "Improvement",
        "transitions": "Transitions in a curve",
        "first_piece": f"First piece ({view.steps})",
        **headlines(view),
        "raw_first": "Raw score, first tenth",
        "raw_last": "Raw score, last tenth",
    }


def _groups_finding(gaps: list[Row], names: dict[str, str]) -> str:
    tested = [row for row in gaps if row["low"] is not None]
    if not tested:
        return "The groups are too small to compare."
    clear = [row for row in tested if not row["low"] <= 0 <= row["high"]]
    if not clear:
        return (
            f"No difference between the groups is clear: all {len(tested)} of the main 95% "
            "intervals on their differences include zero."
        )
    lead = f"The groups differ in {len(clear)} of {counted(len(tested), 'comparison')}"
    lead += ", including" if len(clear) > _MOST_WORDED else ":"
    pairs = [(r["group"], r["other"]) for r in clear if r["measure"] in _SAME_EVENTS]
    twice = ""
    if len(set(pairs)) < len(pairs):
        twice = " Curves split and transitions in a curve count the same events."

    def contrast(row: Row) -> str:
        sides = (f"{worded(row['measure'])(own['value'])} in {own['group']}" for own in row["pair"])
        name = _WITH_UNITS.get(row["measure"], names[row["measure"]].lower())
        return f"{name} ({', '.join(sides)})"

    return f"{lead} {listed(map(contrast, clear[:_MOST_WORDED]))}.{twice}"


def _draw_groups(view: View, measures: list[str]) -> Figure:
    lines = list(view.lines(by_group=True))
    figure, grid = style.panels(len(measures), 3, 0.9 + 0.22 * len(lines), sharey=True)
    for axes, measure in zip(grid, measures, strict=True):
        for at, (_, colour, where) in enumerate(lines):
            if row := view.overall("estimates", measure=measure, **where):
                axes.plot([row["value"]], [at], "o", color=colour, markersize=6)
                if row["low"] is not None:
                    axes.plot([row["low"], row["high"]], [at, at], color=colour)
        if measure.startswith("share"):
            axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set_yticks(range(len(lines)), [text for text, _, _ in lines])
        axes.set(xlabel=_measures(view)[measure], ylim=(len(lines) - 0.4, -0.6))
    return figure


def demographics_section(view: View) -> Section:
    section = Section("Who learns how")
    if "sizes" not in view and "regressions" not in view:
        section.left_out(
            "Regressions on age, gender and education", view.found.missing["regressions"]
        )
        return section
    if view.has("correlation", section, "The correlation of performance with improvement"):
        line = view.overall("correlation")
        section.paragraph(
            _DEFINITIONS,
            f"Over {line['curves']:,} curves, the two correlate at r = {fixed(line['r'])}"
            + ("." if line["log10_p"] is None else f" ({p_is(p_value(line['log10_p']))}).")
            if line["r"] is not None
            else "One of them does not vary here.",
        )
    for row in view.rows("covariates"):
        if row["reason"]:
            section.left_out(f"The covariate {row['column']}", row["reason"])
    if view.has("regressions", section, "Regressions on age, gender and education"):
        _regressions(view, section)
    return section


def _regressions(view: View, section: Section) -> None:
    size = view.rows("regressions")[0]
    gaps = [f"{r['column']} for {r['missing']:,}" for r in view.rows("covariates") if r["missing"]]
    section.paragraph(
        f"The regressions use {counted(size['curves'], 'curve')} from the "
        f"{counted(size['participants'], 'participant')} with every covariate"
        + (f" (missing: {listed(gaps)})." if gaps else "."),
        "Numbers such as age are centred, so other terms compare people of the mean age.",
        (
            "Each task has its own intercept; the one shown is their mean."
            if len(view.tasks) > 1
            else ""
        ),
        (
            "As some gave several curves, standard errors are clustered by person, and p-values "
            "allow for how few people a term rests on."
            if size["curves"] > size["participants"]
            else ""
        ),
        "p-values are not corrected for the number of terms.",
    )
    levels = {
        name: view.rows("regressions", outcome=name) for name in ("performance", "improvement")
    }
    caption = "Performance and improvement, regressed on who the learners are."
    _coefficients(section, caption, {name.capitalize(): rows for name, rows in levels.items()})
    counts: dict[str, list[Row]] = {}
    for row in view.rows("regressions", outcome="transitions"):
        counts.setdefault(row["model"], []).append(row)
    if counts:
        levels["the number of transitions"] = counts["performance and improvement"]
        _coefficients(
            section,
            f"The number of transitions in {counted(counts['demographics'][0]['curves'], 'curve')} "
            "long enough to have one. Skill is the sum of standardized performance and "
            "improvement; growth is improvement less performance.",
            {
                "Alone": counts["demographics"],
                "With performance": counts["performance and improvement"],
                "With skill": counts["skill and growth"],
            },
        )
    else:
        section.left_out("The regression of transitions", "too few of these curves have one")
    if any(row["task"] and row["factor"] != "group" for row in view.rows("contrasts")):
        section.paragraph(*_effects(levels))
    else:
        section.findings += _effects(levels)


def _effects(levels: dict[str, list[Row]]) -> list[str]:
    """The covariates' effects that survive Bonferroni's correction."""
    terms = {row["term"] for row in levels["performance"]} - {"intercept"}
    tested = {
        outcome: [row for row in rows if row["term"] in terms and row["log10_p"] is not None]
        for outcome, rows in levels.items()
    }
    if not (count := sum(map(len, tested.values()))):
        return []
    sentences = []
    for outcome, rows in tested.items():
        clear = [
            f"{row['term']} ({'+' if row['estimate'] > 0 else ''}{number(row['estimate'], 2)}, "
            f"{p_is(p_value(row['log10_p']))})"
            for row in rows
            if row["log10_p"] < math.log10(_LEVEL / count)
        ]
        sentences += [f"{outcome} varies with {listed(clear, 4)}"] if clear else []
    verdict = "; ".join(sentences) or "no covariate has a clear effect"
    return [f"Allowing for the {counted(count, 'test')} in the regressions, {verdict}."]


def _coefficients(section: Section, caption: str, models: dict[str, list[Row]]) -> None:
    """Regressions side by side, a term in each row."""
    cells: dict[str, list[str]] = {}
    reasons: dict[str | None, None] = {}
    for at, rows in enumerate(models.values()):
        for row in rows:
            error = (
                "" if row["standard_error"] is None else f" ({number(row['standard_error'], 2)})"
            )
            own = [number(row["estimate"]) + error, fixed(row["t"]), p_value(row["log10_p"])]
            cells.setdefault(row["term"], [""] * 3 * len(models))[3 * at : 3 * at + 3] = own
            reasons[row["reason"]] = None
    dashes = "; or ".join(filter(None, reasons))
    section.table(
        caption + (f" A dash: {dashes}." if dashes else ""),
        ["Term", *(text for name in models for text in (f"{name} (SE)", "t", "p"))],
        ([term, *own] for term, own in cells.items()),
    )
