import csv
import html
import os
import shutil
from xml.etree import ElementTree

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

import lcfit
from lcfit.findings.traces import traces
from lcfit.reporting import lookup
from lcfit.reporting.report import report_is_current
from lcfit.reporting.wording import p_value, percent
from lcfit.study.fitted import Study
from tests.studies import QUICK, analyse, as_scores, noisy, rows, stepped

OLD, NEW = stepped()
ODD_IDS = ["<b>x</b>", "$a_b$", '</script>"&amp;', "_é学"]


def text_of(page):
    return html.unescape(page.read_text(encoding="utf-8"))


def words_in(figure):
    return [node.text for node in ElementTree.parse(figure).findall(".//{*}text")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study with everything: tasks, groups, times, an outlier, covariates and awkward names."""
    folder, names = tmp_path_factory.mktemp("study"), [*ODD_IDS, *"abcdefghijkl"]
    curves = noisy([NEW, NEW, OLD] * 10 + [NEW] * 2)
    curves[0][30] -= 3
    scores = as_scores(
        curves,
        names * 2,
        task=["$t_1$"] * 16 + ["<i>t</i>"] * 16,
        arm=["$g_1$", "<u>g</u>"] * 16,
        timestamp=np.datetime64("2020-01-01") + np.arange(4800) ** 2 * np.timedelta64(1, "s"),
    )
    people = pyarrow.table({"participant": names, "age": np.arange(16) * 7 % 16 + 20})
    pyarrow.csv.write_csv(people, folder / "people.csv")
    settings = QUICK | {"input.group": "arm", "fit.scale": "raw", "clean.walk_variance": 1}
    lcfit.run(scores, folder, settings, participants=folder / "people.csv")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if "CI" in os.environ else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def test_the_page_works_offline_and_shows_ids_as_typed(folder, browser):
    page, errors, requests = browser.new_context(offline=True).new_page(), [], set()
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.add(request.url))
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#findings")).to_contain_text("16 learners in 2 groups gave 32 curves")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.locator("img").count() == len(list(folder.glob("report.*.svg"))) >= 10
    for fold in page.locator("summary").all():
        fold.click()
    for name in ("<b>x</b>", "<i>t</i>", "<u>g</u>"):
        assert page.get_by_role("cell", name=name, exact=True).count()
    for name in reversed(ODD_IDS):
        page.fill("#learner", name)
        expect(page.locator("#curves figcaption").first).to_contain_text(f"Participant {name}, ")
    first = page.locator("#curves figure").first
    expect(first).to_contain_text("Changed at trial 76 (95% interval")
    assert (first.locator(".piece").count(), first.locator(".interval").count()) == (2, 1)
    marks = [first.locator(kind).get_attribute("d").count("M") for kind in (".outliers", ".scores")]
    clean = pq.read_table(folder / "clean.parquet", filters=[("participant", "=", ODD_IDS[0])])
    kept = clean["kept"].to_numpy()[:150]
    assert not kept[30]
    assert marks == [150 - kept.sum(), kept.sum()]
    page.click("#next")
    assert page.input_value("#learner") != ODD_IDS[0]
    page.fill("#learner", "nobody")
    expect(page.locator("#curves")).to_have_text("nobody is not on this page.")
    assert page.locator("td b, #curves b, i, u").count() == 0
    assert not errors
    assert {url for url in requests if not url.startswith(("data:", "blob:"))} == {page.url}


def test_few_words_are_open_and_the_analyses_are_folded(folder, browser):
    page = browser.new_page()
    page.goto((folder / "report.html").as_uri())
    expect(page.locator("#curves figure")).to_have_count(2)
    assert len(page.inner_text("body").split()) <= 1500
    assert page.locator("table:visible").count() == 0
    figures = [own.locator("img").count() for own in page.locator("#findings section").all()]
    assert figures == [1, 1, 1, 0, 1, 0]  # no form fits these curves, so no odds are drawn
    expect(page.locator("#findings section").last).to_contain_text("lcfit forecast clean.parquet")
    page.locator("summary", has_text="Transitions").click()
    expect(page.get_by_role("cell", name="76 (76 to 76)").first).to_be_visible()


def test_a_table_is_saved_as_plain_numbers_and_inert_text(tmp_path, browser):
    names = ["=1+1", 'a,"b";@c', "−1,5", "-3"]
    tables = analyse(as_scores(noisy([1000 * (NEW - 3)] * 4, 50), names))
    page = browser.new_page()
    page.goto(lcfit.report(tables["pieces"], tmp_path / "r.html").as_uri())
    page.locator("summary", has_text="Transitions").click()
    with page.expect_download() as saved:
        page.locator("button.save:visible").first.click()
    with saved.value.path().open(encoding="utf-8-sig", newline="") as file:
        found = {row["Participant"]: row for row in csv.DictReader(file)}
    assert found.keys() == {"'=1+1", 'a,"b";\'@c', "−1,5", "-3"}
    assert [found["-3"][name] for name in ("Trial", "Trial, low", "Trial, high")] == ["76"] * 3
    assert float(found["-3"]["Before"]) == pytest.approx(1000 * (NEW[74] - 3), abs=50)


def test_forecasts_are_drawn_and_worded_only_when_asked_for(folder, tmp_path, lcfit_command):
    tables, figure = [folder / "clean.parquet", folder / "pieces.parquet"], tmp_path / "a.svg"
    for flags, drawn in ((("--set", "forecast.ahead=9"), False), (("--ahead", "9"), True)):
        lcfit_command("plot", *tables, "--learner", "a", *flags, "-o", figure)
        assert ("forecast level" in words_in(figure)) == drawn
    ahead = lcfit.forecast(*tables, {"forecast": {"ahead": 20, "target": -5}})
    text = text_of(lcfit.report([ahead, *tables], tmp_path / "r.html"))
    last = sorted(rows(ahead, task="$t_1$", ahead=20), key=lambda row: row["value"])[7]
    assert f"The middle one, {last['participant']}, should be at {last['value']:.3g} (" in text
    assert "reached −5 by then in 32 of 32 curves" in text
    assert "forecast level" in words_in(tmp_path / "r.forecasts.svg")
    assert "After 20 more trials" in text_of(lcfit.report(ahead, tmp_path / "alone.html"))


def test_the_methods_name_every_filter(tmp_path):
    scores = as_scores(noisy([OLD] * 4), phase=["main"] * 3 + ["pilot"], note=["ok"] * 4)
    settings = {
        "input": {"where": ["phase!=pilot", "note!="], "missing": ["-99"]},
        "clean.max_length": 120,
    }
    clean = lcfit.clean(lcfit.normalize(scores, settings), settings)
    methods = text_of(lcfit.report(clean, tmp_path / "r.html")).partition("were analysed")[2]
    for part in (
        "Of 600 rows, only those in which “phase” was not pilot and “note” was not empty were used",
        "which excluded 150",
        "-99 counted as missing",
        "stopped at 120 scores",
    ):
        assert part in methods.partition("</p>")[0]


def test_figures_show_names_as_typed(folder, tmp_path, lcfit_command):
    assert {"$t_1$", "<i>t</i>"} <= set(words_in(folder / "report.mean_curves.svg"))
    assert {"$g_1$", "<u>g</u>"} <= set(words_in(folder / "report.groups.svg"))
    tables, output = (folder / "clean.parquet", folder / "pieces.parquet"), tmp_path / "curves.svg"
    chosen = "--learner", "<b>x</b>", "--learner", "$a_b$", "--in-task", "$t_1$"
    lcfit_command("plot", *tables, *chosen, "-o", output)
    wanted = {"<b>x</b> ($g_1$)", "$a_b$ (<u>g</u>)", "$t_1$, 2 pieces", "outlier below the panel"}
    assert wanted <= set(words_in(output))


@pytest.mark.parametrize(("name", "opening"), [("a.png", b"\x89PNG"), ("a.PDF", b"%PDF")])
def test_plot_writes_the_format_that_is_named(folder, tmp_path, name, opening):
    lcfit.plot(folder / "clean.parquet", folder / "pieces.parquet", tmp_path / name, sample=1)
    assert (tmp_path / name).read_bytes().startswith(opening)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.jpg", {}, "End it in .png"),
        ("a.png", {"learners": ["zz"]}, "no participant 'zz'"),
        ("a.png", {"tasks": ["zz"]}, "no task 'zz'"),
    ],
)
def test_plot_refuses_what_it_cannot_draw(folder, tmp_path, name, options, message):
    with pytest.raises(lcfit.InputError, match=message):
        lcfit.plot(folder / "clean.parquet", folder / "pieces.parquet", tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kinds", "line"),
    [
        (["pieces"], "Looking up a learner: left out because"),
        (["transitions"], "Individual curves: left out because"),
        (["averages"], "Individual curves: left out because"),
        (["clean"], "left out because no pieces table was given"),
    ],
)
def test_a_report_says_what_its_tables_cannot_give(folder, tmp_path, kinds, line):
    page = lcfit.report([folder / f"{kind}.parquet" for kind in kinds], tmp_path / "r.html")
    assert line in text_of(page)


@pytest.mark.parametrize(
    ("curves", "lines"),
    [
        (
            noisy([NEW]),
            [
                "changes course once",
                "At trial 76 (76 to 76)",
                "fewer than 5 learners",
                "no timestamps",
            ],
        ),
        (noisy([OLD[:30]] * 6), ["no curve has the 100 scores that two pieces need"]),
        ([np.ones(120)] * 6, ["no curve has a transition"]),
        ([OLD[:2], OLD[:1]], ["2 curves could not be fitted"]),
        ([*noisy([NEW, OLD[:5]]), OLD[:1], np.ones(100)], ["1 curve could not be fitted"]),
    ],
    ids=["one learner", "short", "constant", "unfitted", "mixed"],
)
def test_thin_studies_get_a_report_with_reasons(tmp_path, curves, lines):
    text = text_of(lcfit.report(list(analyse(as_scores(curves)).values()), tmp_path / "r.html"))
    assert [line for line in lines if line not in text] == []
    assert ">nan" not in text


@pytest.mark.parametrize(
    ("split", "tasks", "caveat"),
    [(2, "aaaaaaaa", "But this"), (1, "aaaaaaaa", None), (1, "bbaaaaaa", "But in b this")],
)
def test_the_verdict_on_form_allows_for_split_curves(tmp_path, split, tasks, caveat):
    scores = as_scores(noisy([NEW] * split + [OLD] * (8 - split)), task=list(tasks))
    lcfit.run(scores, tmp_path, {"fit.scale": "raw", "transitions.control_curves": 0})
    text = text_of(tmp_path / "report.html")
    assert f"Of 8 curves, {split} (" in text
    assert text.count(f"{caveat} comparison fits one piece") == bool(caveat)
    assert text.count("the verdict is that of their pieces") == bool(caveat)


def test_a_covariate_needs_a_participants_file(folder, tmp_path):
    settings = {"report.covariates": ["iq"]}
    with pytest.raises(lcfit.InputError, match=r"covariate iq .* Add --participants"):
        lcfit.run(as_scores(noisy([OLD])), tmp_path / "out", settings)
    with pytest.raises(lcfit.InputError, match=r"covariate iq .* Add --participants"):
        lcfit.report(folder / "pieces.parquet", tmp_path / "r.html", settings)
    with pytest.raises(lcfit.InputError, match="no column iq"):
        lcfit.run(as_scores(noisy([OLD])), tmp_path, settings, participants=folder / "people.csv")
    assert not list(tmp_path.iterdir())


def test_run_refuses_strangers_before_fitting(folder, tmp_path):
    with pytest.raises(lcfit.InputError, match="No participant of the study"):
        lcfit.run(as_scores(noisy([OLD])), tmp_path, participants=folder / "people.csv")
    assert {path.name.split(".")[0] for path in tmp_path.glob("*.parquet")} == {"normalized"}


@pytest.mark.parametrize(
    ("name", "learner", "warned"),
    [("a.png", "_é学", 1), ("a.pdf", "_é学", 1), ("a.svg", "_é学", 0), ("a.png", "a", 0)],
)
def test_plot_says_once_what_the_font_lacks(folder, tmp_path, caplog, name, learner, warned):
    tables = folder / "clean.parquet", folder / "pieces.parquet"
    with caplog.at_level("WARNING", "lcfit"):
        lcfit.plot(*tables, tmp_path / name, learners=[learner])
    assert ["(学)" in message for message in caplog.messages] == [True] * warned


def test_interleaved_numbered_tasks_are_worded_plainly(tmp_path):
    trials = np.tile(np.arange(150) * 3 + 1, 6)
    scores = as_scores(noisy([NEW] * 6), trial=trials, size=["8"] * 3 + ["12"] * 3)
    tables = analyse(scores, {"input.task": "size", "transitions.control_curves": 0})
    text = text_of(lcfit.report([tables["pieces"], tables["transitions"]], tmp_path / "r.html"))
    assert "a median of 75 scores" in text
    assert "Of 6 transitions in 6 learners" in text
    assert text.index(">size 8<") < text.index(">size 12<")


def test_few_valued_scores_are_drawn_as_block_means_in_their_own_units():
    errors = 1.0 * (np.random.default_rng(0).random((2, 60)) < np.linspace(0.6, 0.1, 60))
    tables = analyse(
        as_scores(errors),
        {"fit.scale": "normalized", "input.better": "lower", "select.criterion": "bic"},
    )
    study = Study(tables["clean"], tables["pieces"], lcfit.Settings(fit={"scale": "normalized"}))
    for trace, own in zip(traces(study, np.arange(2)), errors, strict=True):
        assert trace.scores[1] == pytest.approx(own.reshape(-1, trace.block).mean(axis=1))
        trial, level, low, high = trace.levels[0]
        assert np.interp(np.arange(1, 61), trial, level).mean() == pytest.approx(own.mean(), 0.01)
        assert (np.diff([0 * low - 1e-9, low, level, high, 0 * low + 1 + 1e-9], axis=0) >= 0).all()


def test_the_look_up_unpacks_what_was_fitted(tmp_path, browser):
    trials = np.arange(1, 151) + 200 * (np.arange(150) >= 40)
    settings = {"transitions.control_curves": 0, "fit.time": "count"}
    tables = analyse(as_scores(noisy([NEW]), trial=trials), settings)
    page = browser.new_page()
    page.goto(lcfit.report([tables["clean"], tables["pieces"]], tmp_path / "r.html").as_uri())
    curve = page.evaluate("unpack(learners.get('p000')[0][2])")
    ((drawn_trials, scores),) = curve["scores"]
    assert drawn_trials == trials.tolist()
    assert scores == pytest.approx(noisy([NEW])[0], abs=curve["step"])
    at, level, low, high = np.hstack(curve["level"])
    assert level == pytest.approx(NEW[np.searchsorted(trials, at)], abs=0.1)
    assert np.all((low <= level) & (level <= high))
    ends = [(part[0][0], part[0][-1]) for part in curve["level"]]
    assert ends == [(1, 40), (241, 275), (276, 350)]  # broken at the gap, and the transition


@pytest.mark.parametrize(("length", "words"), [(40, "Not tested"), (120, "No clear transition")])
def test_the_look_up_says_if_a_curve_had_no_test(tmp_path, browser, length, words):
    tables = analyse(as_scores(noisy([2 - np.arange(1, length + 1) ** -0.5])), {})
    page = browser.new_page()
    page.goto(lcfit.report([tables["clean"], tables["pieces"]], tmp_path / "r.html").as_uri())
    expect(page.locator("#curves figcaption")).to_contain_text(words)


def test_raw_files_are_reported_without_cleaning(tmp_path, lcfit_command):
    scores, pieces = tmp_path / "times.csv", tmp_path / "pieces.parquet"
    table = as_scores(noisy([9 - NEW])).rename_columns({"score": "rt"})
    pyarrow.csv.write_csv(table, scores)
    settings = {"input.score": "rt", "input.better": "lower"}
    lcfit.select(scores, lcfit.fit(scores, settings)).write(pieces)
    changes = tmp_path / "changes.parquet"
    flags = "--better", "lower", "--set", "transitions.control_curves=0"
    lcfit_command("transitions", scores, pieces, "-o", changes, *flags)
    lcfit_command("report", changes, scores, pieces, "-o", tmp_path / "r.html")
    assert "The one transition began with a drop" in text_of(tmp_path / "r.html")


def test_no_file_of_an_earlier_report_survives(folder, tmp_path):
    tables, page = [folder / "pieces.parquet"], tmp_path / "r.html"
    lcfit.report([folder / "transitions.parquet"], page, {"report.figure_format": "pdf"})
    shutil.copy(tmp_path / "r.gains.pdf", tmp_path / "r.mine.pdf")
    shutil.copy(tmp_path / "r.gains.parquet", tmp_path / "r.mine.parquet")
    gains = (tmp_path / "r.gains.parquet").read_bytes()
    page.unlink()
    assert not report_is_current(tables, page)
    lcfit.report(tables, page)
    assert [path.name for path in tmp_path.glob("*.pdf")] == ["r.mine.pdf"]
    assert (tmp_path / "r.mine.parquet").exists()
    assert not (tmp_path / "r.gains.parquet").exists()
    assert report_is_current(tables, page)
    assert not report_is_current(tables, page, participants=folder / "people.csv")
    (tmp_path / "r.gains.parquet").write_bytes(gains)
    assert not report_is_current(tables, page)
    (tmp_path / "r.gains.parquet").unlink()
    (tmp_path / "r.sizes.parquet").unlink()
    assert not report_is_current(tables, page)


def test_report_refuses_unrelated_tables_and_a_wrong_name(folder, tmp_path):
    other = analyse(as_scores(noisy([OLD[:20]])))["pieces"]
    with pytest.raises(lcfit.InputError, match="different runs"):
        lcfit.report([folder / "transitions.parquet", other], tmp_path / "r.html")
    with pytest.raises(lcfit.InputError, match=r"in \.html"):
        lcfit.report([other], tmp_path / "r.parquet")


def test_the_look_up_keeps_within_its_room(tmp_path, monkeypatch):
    monkeypatch.setattr(lookup, "_MOST_BYTES", 5000)
    text = text_of(
        lcfit.report(analyse(as_scores(noisy([OLD[:50]] * 40)))["clean"], tmp_path / "r.html")
    )
    assert "this page holds a random" in text
    assert 4000 < len(text.partition('id="curve-data">')[2].partition("</script>")[0]) < 5100


def test_numbers_do_not_round_to_a_false_claim():
    assert [percent(share) for share in (0, 0.002, 0.998, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert [p_value(log) for log in (-1, -7000.5)] == ["0.100", "< 10⁻⁷⁰⁰⁰"]
