import re
from itertools import product

import pytest
from playwright.sync_api import expect

from models.answers.documents import answer_cases
from models.notice import NOTICE
from tests.support.server import serving

AGE, MD, IOP = "Age", "Mean deviation (MD)", "Intraocular pressure"
RNFL = "RNFL, mean of three quadrants"
TRAINED = ["breast-cytology", "breast-nuclei", "glaucoma", "mammographic-mass"]


def enter_an_eye(console, catalog, wanted):
    """Types in the first made-up eye whose answers, by model, are as wanted."""
    models = catalog.models["glaucoma"]
    for md, iop in product(range(0, -12, -1), range(12, 28, 2)):
        case = {"md": md, "iop": iop}
        if wanted({name: answer_cases(model, [case])[0] for name, model in models.items()}):
            console.open("glaucoma/case")
            return console.enter({MD: str(md), IOP: str(iop)})
    raise AssertionError("no such eye")


def error_beside(console, label):
    return console.page.locator(".row", has=console.field(label)).locator(".error")


@pytest.mark.parametrize("name", TRAINED)
def test_an_example_gets_every_models_answer_and_prints_on_one_page(console, catalog, name):
    task, page = catalog.task(name), console.page
    answer = console.ask_example(name)
    (expected,) = answer_cases(catalog.model(name), [task.example])
    assert answer["probabilities"] == pytest.approx(expected["probabilities"])
    expect(console.answer.locator(".verdict")).to_contain_text(answer["class"], ignore_case=True)
    expect(page.get_by_text(NOTICE)).to_have_count(1)

    console.field(task.fields[1].label).fill("")
    answer = console.ask()
    console.ask_others()
    expect(page.locator(".opinion h3")).to_have_text(list(catalog.models[name]))
    assert not re.search(r"\b(0|100)%|undefined|NaN|\[object", page.inner_text("main"))

    for paper in ("A4", "Letter"):
        assert len(console.printed(paper)) == 1
    page.emulate_media(media="print")
    printed = page.inner_text("body")
    for text in (answer["id"], answer["model_version"], NOTICE, *(f.label for f in task.fields)):
        assert text in printed


def test_flags_come_first_and_gaps_are_accounted_for(console, catalog):
    enter_an_eye(console, catalog, lambda by: by["additive"]["class"] == "healthy")
    answer = console.ask()
    text = console.answer.inner_text()
    assert (
        text.index("Needs review") < text.index("Not ruled out") < text.index("Uncertain: healthy")
    )
    assert "No review flags" not in text
    expect(console.answer.locator("dl.estimates")).to_contain_text(
        f"{answer['imputed']['cct']:g} µm"
    )
    high = answer["explanation"]["probability_range"]["glaucoma"]["high"]
    assert f" to {high:.0%}" in text
    assert f"{answer['scores']['distance']['glaucoma']:.2f}" in text
    assert answer["explanation"]["measure_next"] == "rnfl_sit_mean"
    console.click(RNFL)
    expect(console.field(RNFL)).to_be_focused()


def test_a_positive_class_under_half_is_explained(console, catalog):
    def wanted(by):
        answer = by["additive"]
        return answer["class"] == "glaucoma" and answer["probabilities"]["glaucoma"] < 0.45

    enter_an_eye(console, catalog, wanted)
    answer = console.ask()
    share = answer["probabilities"]["glaucoma"]
    expect(console.answer).to_contain_text(f"{share:.0%} probability of “glaucoma”")
    expect(console.answer.locator(".hundred .filled")).to_have_count(round(share * 100))
    expect(console.answer).to_contain_text("Why “glaucoma” at under 50%?")
    expect(console.answer).to_contain_text(f"threshold of {answer['threshold']:.0%}")


def test_bars_point_the_way_that_their_fields_push(console, catalog):
    explanation = console.ask_example("glaucoma")["explanation"]
    for field in catalog.task("glaucoma").fields:
        push = explanation["contributions"][field.name]
        row = console.page.get_by_role("rowheader", name=field.label, exact=True).locator("..")
        expect(row.locator(".toward" if push >= 0 else ".against")).to_contain_text(
            f"{abs(push):.2f}"
        )


def test_disagreement_and_evidence_are_plain(console, catalog):
    enter_an_eye(console, catalog, lambda by: len({a["class"] for a in by.values()}) > 1)
    console.ask()
    console.ask_others()
    expect(console.page.get_by_text("The models disagree")).to_be_visible()
    expect(console.page.get_by_text("Differs").first).to_be_visible()
    expect(console.page.locator(".opinion", has_text="Path through the tree")).to_have_count(1)
    assert "_" not in console.page.locator(".opinion ol").inner_text()


def test_every_error_is_beside_its_field(console):
    console.open("glaucoma/case")
    console.enter({AGE: "1,234", IOP: "19 kPa", MD: "7", "RNFL, superior": "80"})
    console.click("Get the answer")
    expect(error_beside(console, AGE)).to_contain_text("could mean 1234 or 1.234")
    expect(error_beside(console, IOP)).to_contain_text("one number, in mmHg")
    expect(error_beside(console, MD)).to_contain_text("loss as positive")
    expect(error_beside(console, RNFL)).to_contain_text("every one of the values below")
    expect(console.field(AGE)).to_be_focused()
    expect(console.answer).to_have_count(0)

    console.enter({AGE: "61", IOP: "19,5 mmHg", MD: "— 7,25\u200b"})
    console.enter({"RNFL, inferior": "70", "RNFL, temporal": "60"})
    expect(console.page.locator("[aria-invalid]")).to_have_count(0)
    expect(console.field(RNFL)).to_have_attribute("placeholder", "Mean: 70")
    assert "rnfl_sit_mean" not in console.ask()["imputed"]
    expect(console.answer.get_by_text("worked out from those given: 70 µm")).to_be_visible()
    assert console.predictions[-1]["features"].items() >= {"iop": "19.5", "md": "-7.25"}.items()


def test_an_empty_form_says_what_is_needed(console):
    console.open("mammographic-mass/case")
    console.click("Get the answer")
    expect(console.alert).to_contain_text("at least 2 fields, including one of: BI-RADS assessment")


def test_a_change_clears_the_answer_and_no_other_model_is_asked_twice(console, catalog):
    console.ask_example("glaucoma")
    console.ask_others()
    console.ask_others()
    for change in (
        lambda: console.field(AGE).press("Backspace"),
        lambda: console.field("Glaucoma hemifield test").select_option("borderline"),
        lambda: console.field("Glaucoma hemifield test").select_option("within-limits"),
    ):
        console.field(AGE).select_text()
        change()
        assert console.page.locator(".answer, .opinion").count() == 0
        console.ask()
    assert len(console.predictions) == len(catalog.models["glaucoma"]) + 3


def test_a_late_answer_never_lands_beside_newer_values(console):
    held, page = [], console.page
    page.route("**/predict", lambda route: held.append(route), times=1)
    console.open("glaucoma/case")
    console.click("Load an example")
    with page.expect_request("**/predict"):
        console.click("Get the answer")
    with page.expect_event("requestfailed"):
        console.enter({MD: "-1"})
    newer = console.ask()
    held[0].continue_()
    expect(console.answer).to_contain_text(newer["id"])
    expect(console.alert).to_have_count(0)


def test_a_case_survives_a_look_at_the_card_and_needs_no_mouse(console):
    page = console.page

    def tab_to(target):
        for _ in range(20):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError("Tab does not reach it")

    console.open()
    tab_to(page.get_by_role("link", name="Mammographic mass"))
    page.keyboard.press("Enter")
    tab_to(console.field("BI-RADS assessment"))
    page.keyboard.insert_text("BI-RADS 4B")
    for key in ("Tab", "5", "8", "Enter"):
        page.keyboard.press(key)
    expect(console.answer).to_be_visible()
    expect(page.locator(".result")).to_be_focused()
    assert console.predictions[-1]["features"]["birads"] == "4B"
    shown = console.answer.inner_text()
    page.get_by_role("link", name="Model card").press("Enter")
    expect(console.answer).to_have_count(0)
    page.go_back()
    expect(console.field(AGE)).to_have_value("58")
    assert console.answer.inner_text() == shown


def test_a_task_with_no_model_says_how_to_get_one(console):
    console.open("glaucoma-staging/case")
    expect(console.page.locator("pre")).to_contain_text("clinfer train glaucoma-staging")
    expect(console.page.locator("form")).to_have_count(0)
    assert "rim_area" in console.download("blank template").path().read_text()


def test_a_flag_about_the_model_is_a_calm_line_and_one_about_the_case_a_warning(console):
    console.open("glaucoma/case")
    console.enter({AGE: "55", IOP: "14", MD: "0", "Pattern standard deviation (PSD)": "1.5"})
    console.enter({RNFL: "110"})
    (flag,) = console.ask()["review"]
    assert flag["about"] == "model"
    expect(console.answer.locator(".standing")).to_contain_text(flag["message"].replace("`", ""))
    expect(console.answer.locator(".verdict")).to_have_text("Leans healthy")
    assert console.page.locator(".caution, .flagged, .chip").count() == 0
    assert "About this model" in console.printed()[0]

    console.enter({IOP: "25"})
    about_case = [flag for flag in console.ask()["review"] if flag["about"] == "case"]
    expect(console.answer.locator(".review li")).to_have_count(len(about_case))
    expect(console.answer.locator(".review")).to_contain_text(f"abnormal {IOP}")
    assert "Needs review" in console.printed()[0]


def test_the_form_speaks_a_clinicians_language(console, catalog):
    for task in TRAINED:
        console.open(f"{task}/case")
        expect(console.field(catalog.task(task).fields[0].label)).to_be_visible()
        text = console.page.locator("form").text_content()
        assert re.findall(r"\bSend\b|[a-z]_[a-z]|-limits", text) == []


def test_an_answer_is_asked_for_again_and_says_whether_it_was_stored(console, tmp_path):
    with serving(tmp_path) as server:
        assert console.ask_example("glaucoma", server.url)["model"] == "additive"
    expect(console.answer.locator(".record")).to_contain_text(re.compile(r"\d\d:\d\d CES?T"))
    changes = ["--default-model", "glaucoma=kmeans-tree", "--audit", "off"]
    with serving(tmp_path, "--port", server.port, *changes):
        console.click("Get the answer")
        expect(console.answer.locator(".record")).to_contain_text("kmeans-tree")
        console.ask_others()
        text = console.page.inner_text("main")
        assert re.findall(r"(?:Not )?stored", text) == ["Not stored"]
        assert not re.search(r"[0-9a-f-]{26,}", text)
        console.follow("Model card")
        expect(console.page.locator(".running-head")).to_contain_text("kmeans-tree")


def test_a_class_that_the_assessment_settles_is_explained(console):
    console.open("mammographic-mass/case")
    console.enter({"BI-RADS assessment": "4c", AGE: "30"})
    assert console.ask()["threshold"] == 0
    expect(console.answer).to_contain_text("“malignant” whatever the probability")
