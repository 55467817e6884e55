"""The account of the data: what was read, skipped and removed, and why."""

from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import View
from lcfit.reporting.wording import counted, listed, number, percent


def data_section(view: View) -> Section:
    section = Section("The data")
    section.paragraph(*_reading(view))
    if sentences := _cleaning(view):
        section.paragraph(*sentences)
    if whole := view.overall("sizes"):
        left_out = sum(row["curves"] for row in view.rows("skipped_curves"))
        groups = view.inputs.strata.all_groups
        lengths = " to ".join(dict.fromkeys(number(whole[end]) for end in ("shortest", "longest")))
        section.findings.append(
            f"{counted(whole['participants'], 'learner')}"
            + (f" in {len(groups):,} groups" if len(groups) > 1 else "")
            + f" gave {counted(whole['curves'], 'curve')}"
            + (f" in {len(view.tasks):,} tasks," if len(view.tasks) > 1 else "")
            + f" of {lengths} usable scores."
            + (f" {counted(left_out, 'curve')} could not be fitted." if left_out else "")
        )
        names = {
            "participants": "People",
            "curves": "Curves",
            "scores": "Scores",
            "outliers": "Outliers",
            "kept": "Used",
            "shortest": "Shortest",
            "median_length": "Median",
            "longest": "Longest",
        }
        rows = ([*view.labels(row), *(number(row[n]) for n in names)] for row in view.rows("sizes"))
        caption = "The study. A curve is one learner in one task; its length counts scores used."
        view.table(section, caption, list(names.values()), rows)
    if skipped := view.rows("skipped_curves"):
        section.table(
            "Curves that were left out. STEM.skipped.parquet, beside each table, names them.",
            ["From table", "Reason", "Curves"],
            ([row["table"], row["reason"], number(row["curves"])] for row in skipped),
            labels=2,
        )
    return section


def _reading(view: View) -> list[str]:
    facts, given = view.inputs.facts["scores"], view.settings.input
    row = "row" if given.layout == "long" else "cell"
    sentences = [
        f"lcfit read {counted(facts['rows_read'], row)} from {counted(facts['files'], 'file')}, "
        f"and found {counted(facts['scores'], 'score')}.",
    ]
    if given.layout == "long":
        sentences.append(f"The measure is “{facts['score_column']}”.")
    if view.better:
        sentences.append(f"{view.better.capitalize()} is better.")
    if facts["rows_filtered"]:
        rule = listed(given.where)
        sentences.append(f"The filter {rule} left out {counted(facts['rows_filtered'], row)}.")
    if facts["rows_missing"]:
        sentences.append(f"It skipped {counted(facts['rows_missing'], row)} with no score.")
    return sentences


def _cleaning(view: View) -> list[str]:
    facts, rules = view.inputs.facts, view.settings.clean
    if "clean" not in facts:
        return ["No outliers were removed."] if "fits" in facts else []
    clean, sentences = facts["clean"], []
    if few := facts["normalized"]["few_valued"]:
        which = "The scores" if len(few) == len(clean["tasks"]) else f"Scores in {listed(few)}"
        sentences.append(
            f"{which} take under 10 different values, so none of them was treated as an outlier."
        )
    if not rules.outlier_prior:
        sentences.append("Outlier removal was turned off.")
    elif len(few) < len(clean["tasks"]) and not clean["outliers"]:
        sentences.append("Outlier removal found no score to take out.")
    elif len(few) < len(clean["tasks"]):
        share = percent(clean["outliers"] / facts["scores"]["scores"], 1)
        sentences.append(
            f"Outlier removal took out {counted(clean['outliers'], 'score')} ({share}) that lay "
            "far from their neighbours, more readily on the side of poor performance."
        )
    if count := clean["in_short_curves"]:
        sentences.append(
            f"Curves with under {rules.min_length:,} scores were left out "
            f"({counted(count, 'score')})."
        )
    if count := clean["beyond_max_length"]:
        sentences.append(
            f"Curves were cut at {rules.max_length:,} scores, which left out {count:,} more."
        )
    return sentences
