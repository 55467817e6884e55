"""Warm-ups, adjusted columns, and transitions that point to the experiment."""

from itertools import groupby

from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import View, interval
from lcfit.reporting.wording import MISSING, counted, listed, number, percent
from lcfit.study.summaries import Row

_MOST_TOLD = 4  # sentences of each kind; the tables have the rest
_MEASURES = {
    "warm_up": "first score after it",
    "per_doubled_pause": "more, for twice the pause",
    "per_doubled_practice": "more, for twice the practice",
    "warm_up_length": "scores to fade to about a third",
}


def conditions_section(view: View) -> tuple[Section, list[str]]:
    """The section, and the finding that most bears on whether the transitions are the learners'."""
    section = Section("Sessions and changes of task")
    kinds = _coinciding(view, section) if "coinciding" in view else []
    kinds += _shared(view, section) if "shared" in view else []
    doubts = [own[0] for own in kinds if own][:1]
    kinds += _effects(view, section) if "effects" in view else []
    section.findings = [sentence for kind in kinds for sentence in kind]
    return section, doubts


def _change(row: Row) -> str:
    """As `0.2 higher (0.1 to 0.3), or 40% (20% to 60%)`."""
    sign = 1 if row["value"] >= 0 else -1

    def sizes(value: str, low: str, high: str) -> Row:
        ends = sorted(sign * row[name] for name in (low, high))
        return {"value": sign * row[value], "low": ends[0], "high": ends[1]}

    way = "higher" if sign > 0 else "lower"
    amount = interval(sizes("value", "low", "high"))
    text = amount.replace(" (", f" {way} (", 1)
    if row["share"] is None:
        return text
    share = interval(sizes("share", "share_low", "share_high"), percent)
    return f"{text}, which is {share} of a typical {number(row['typical'])}"


def _warm_up(view: View, rows: dict[str, Row]) -> str:
    size, length = rows["warm_up"], rows["warm_up_length"]
    fading = (
        "That is mostly gone by the next score."
        if length["value"] < 1
        else f"That fades by about two thirds every {interval(length, _rough)} {view.steps}."
    )
    growth = [
        f" It is {'larger' if rows[name]['value'] * size['value'] > 0 else 'smaller'} {when}."
        for name, when in (
            ("per_doubled_pause", "after a longer pause"),
            ("per_doubled_practice", "later in practice"),
        )
        if name in rows
    ]
    return (
        f"There is a warm-up{view.where(size['task'])}: after a {size['source']}, the first "
        f"{view.measured} is {_change(size)}. {fading}{''.join(growth)}"
    )


def _rough(value: float) -> str:
    return number(value, 2)


def _adjustment(view: View, row: Row) -> str:
    column = f"“{row['source']}”"
    if row["value"] is None:
        return (
            f"The effect of {column}{view.where(row['task'])} cannot be told from that of practice."
        )
    if row["measure"] == "slope":
        lead = f"For each {row['level']} more of {column}"
    else:
        lead = f"With {column} at “{row['level']}” and not “{row['against']}”"
    return f"{lead}{view.where(row['task'])}, the {view.measured} is {_change(row)}."


def _label(row: Row) -> str:
    if row["measure"] == "slope":
        return f"each {row['level']} above {row['against']}"
    return _MEASURES.get(row["measure"]) or f"{row['level']}, against {row['against']}"


def _effects(view: View, section: Section) -> list[list[str]]:
    rows = view.rows("effects")
    warm = [row for row in rows if row["measure"] in _MEASURES]
    terms = groupby(warm, lambda row: (row["task"], row["source"]))
    told = [{row["measure"]: row for row in own} for _, own in terms][:_MOST_TOLD]
    kinds = [[_warm_up(view, own) for own in told if "warm_up" in own]]
    adjusted = [row for row in rows if row["measure"] not in _MEASURES]
    kinds.append([_adjustment(view, row) for row in adjusted[:_MOST_TOLD]])
    states = ["once warmed up"] if warm else []
    if adjusted:
        states.append("with each adjusted column at the value that the others are set against")
    if view.settings.select.criterion == "calibrated":
        section.paragraph(
            "These effects are no transitions. Each learner's own share of them was taken out of "
            f"the scores, so the levels of pieces and of pooled curves are those {listed(states)}.",
            "In the figures of single curves, a thin line has the effects put back.",
        )
    else:
        caveat = "Only the calibrated criterion takes these effects out, so here they may pass for"
        kinds.append([f"{caveat} transitions."])
    section.table(
        f"Effects on the {view.measured}, from the task's typical one, with 95% intervals.",
        [*view.task_header, "Break or column", "Effect", "Size", "As a share"],
        (
            [
                *(*view.task_label(row), row["source"], _label(row), interval(row)),
                MISSING
                if row["share"] is None
                else interval(
                    {end: row[f"share_{end}"] for end in ("low", "high")} | {"value": row["share"]},
                    percent,
                ),
            ]
            for row in rows
        ),
        labels=len(view.task_header) + 2,
    )
    return kinds


def _coinciding(view: View, section: Section) -> list[list[str]]:
    rows, adjusted = view.rows("coinciding"), view.inputs.facts["scores"].get("adjusted", [])
    told = []
    for row in rows[:_MOST_TOLD]:
        name, count = row["coincides_with"], row["transitions"]
        event = "at a pause of over an hour" if name == "pause" else f"at a new {name}"
        meaning = "what changed there lasted, so it is more than a warm-up"
        if row["is_column"]:
            event, meaning = (
                f"where “{name}” changes",
                "the task may have changed, not the learner",
            )
            if name not in [column["title"] for column in adjusted]:
                meaning += f" (--adjust {name} takes its effect out)"
        elif view.settings.select.criterion != "calibrated":
            meaning = "that may be a warm-up, and not a new strategy"
        told.append(
            f"{count:,} of {counted(row['of'], 'transition')} {'falls' if count == 1 else 'fall'} "
            f"{event}, against {_rough(row['expected'])} by chance: {meaning}."
        )
    section.table(
        "Breaks and columns that change at transitions more often than by chance. The transitions "
        "table names them in coincides_with.",
        ["Break or column", "Transitions", "By chance"],
        (
            [row["coincides_with"], number(row["transitions"]), _rough(row["expected"])]
            for row in rows
        ),
    )
    return [told]


def _shared(view: View, section: Section) -> list[list[str]]:
    rows, told = view.rows("shared"), []
    for row in rows[:_MOST_TOLD]:
        group = f" of group {row['group']}" if row.get("group") is not None else ""
        meaning = (
            "but that is as near to another transition, or to an end, as fit.min_window allows"
            if row["at_limit"]
            else "which points to something in the experiment, there or shortly before"
        )
        ends = [number(row[name], 6) for name in ("first_trial", "last_trial")]
        when = f"trial, {ends[0]}" if ends[0] == ends[1] else f"time, trials {ends[0]} to {ends[1]}"
        told.append(
            f"{row['learners']:,} of {row['of']:,} learners{group}{view.where(row['task'])} "
            f"change at the same {when}, {meaning}."
        )
    view.table(
        section,
        "Trials at which many learners change, and how many would at the rate nearby.",
        ["Trial", "From", "To", "Learners", "At the rate nearby"],
        (
            [
                *view.labels(row),
                *(number(row[name]) for name in ("trial", "first_trial", "last_trial", "learners")),
                _rough(row["expected"]),
            ]
            for row in rows
        ),
    )
    return [told]
