import pytest

from tests.support.ehr import AGE, OWN, Reply, bundle, days_ago, eye, form, patient, quantity, site

ANSWERS = {"md": -7.5, "psd": 8.2}
SERVED = [
    "breast-cytology",
    "breast-nuclei",
    "breast-prognosis",
    "breast-recurrence",
    "glaucoma",
    "mammographic-mass",
]


def filled_in(items, values):
    """The response that a form filler would make."""
    for item in items:
        link = {"linkId": item["linkId"]}
        if item["type"] == "group":
            yield link | {"item": list(filled_in(item["item"], values))}
        elif (value := values.get(item["linkId"])) is None:
            yield link
        elif item["type"] == "choice":
            options = [o for o in item["answerOption"] if o["valueCoding"]["display"] == value]
            yield link | {"answer": options}
        else:
            yield link | {"answer": [{f"value{item['type'].title()}": value}]}


@pytest.mark.parametrize("task", SERVED)
def test_a_tasks_own_form_gives_what_predict_gives(server, catalog, task):
    example = catalog.task(task).example
    blank = server.client.get(f"/fhir/Questionnaire/{task}").json()
    items = list(filled_in(blank["item"], example | {"body-side": "Left"}))
    reply = Reply(server.client, form({}, item=items, questionnaire=blank["url"]), task=None)
    assert reply.inputs == {"left": example}
    direct = server.client.post("/predict", json={"task": task, "features": example}).json()
    positive = direct["probabilities"][catalog.task(task).classes[1]]
    first = reply.assessments[0]["prediction"][0]
    assert first["probabilityDecimal"] == pytest.approx(100 * positive, abs=1e-9)


def test_a_form_can_give_the_birads_subcategory(server):
    blank = server.client.get("/fhir/Questionnaire/mammographic-mass").json()

    def reply(birads):
        values = {"birads": birads, "birads-subcategory": "4C", "age": 50}
        sent = form({}, item=list(filled_in(blank["item"], values)))
        return Reply(server.client, sent, "mammographic-mass")

    assert reply(4).inputs == reply(None).inputs == {None: {"birads": "4C", "age": 50}}
    assert reply(2).refusal == ["tied_values"]


def test_a_lone_form_needs_no_patient_date_or_side(server):
    assert Reply(server.client, form(ANSWERS, subject=None)).inputs == {None: ANSWERS}


def test_an_old_lone_form_is_scored_with_a_warning(server):
    reply = Reply(server.client, form(ANSWERS, authored="2015-01-01"))
    assert (reply.inputs, reply.codes("warning")) == ({None: ANSWERS}, ["old_form"])


def test_age_comes_only_from_the_forms_own_subject(server):
    assert Reply(server.client, bundle(patient(), form(ANSWERS))).inputs[None]["age"] == AGE
    reply = Reply(server.client, bundle(patient(), form(ANSWERS, subject={"reference": "#kin"})))
    assert reply.inputs == {None: ANSWERS}
    assert "reference" not in reply.assessments[0]["subject"]


def test_children_may_sit_under_an_answer(server):
    parent = form({"had-field-test": {"valueBoolean": True, "item": form(ANSWERS)["item"]}})
    reply = Reply(server.client, parent)
    assert (reply.inputs, reply.codes()) == ({None: ANSWERS}, ["not_a_field"])


def test_quantities_follow_the_rules_for_observations(server):
    more = {
        "cct": {"valueQuantity": quantity(0.55, "mm")},
        "iop": {"valueQuantity": quantity(10, "mm[Hg]", comparator="<")},
    }
    reply = Reply(server.client, form(ANSWERS | more))
    assert (reply.inputs, reply.codes()) == ({None: ANSWERS | {"cct": 550}}, ["comparator"])


def test_a_form_for_each_side(server):
    forms = [
        form(
            {"body-side": {"valueCoding": site(side)["coding"][0]}, "md": md}, authored=days_ago(1)
        )
        for side, md in (("left", -1), ("right", -9))
    ]
    assert Reply(server.client, bundle(patient(), *forms)).inputs == {
        "left": {"md": -1, "age": AGE},
        "right": {"md": -9, "age": AGE},
    }


@pytest.mark.parametrize(
    ("sent", "fault"),
    [
        (form(ANSWERS, status="in-progress"), "status"),
        (form(ANSWERS, modifierExtension=[{"url": "urn:x:y"}]), "modified"),
        (form(ANSWERS, questionnaire=f"{OWN}/Questionnaire/glaucoma-staging|1"), "wrong_task"),
        (form(ANSWERS, authored="yesterday"), "not_a_date"),
        (form(ANSWERS | {"iopp": 24}), "unknown_field"),
        (form(ANSWERS | {"iop": "1,5"}), "not_a_number"),
        (form(ANSWERS | {"iop": {"valueBoolean": True}}), "not_a_number"),
        (form(ANSWERS | {"ght": 1}), "unknown_category"),
        (form(ANSWERS | {"body-side": "both"}), "conflicting_sides"),
        (form({}, item=form(ANSWERS)["item"] + form({"md": -1})["item"]), "tied_values"),
        (form({"age": 60}), "too_few_features"),
        (form({}), "too_few_features"),
    ],
)
def test_refusals(server, sent, fault):
    assert Reply(server.client, sent).refusal == [fault]


def test_a_task_with_no_codes_asks_for_its_form(server):
    reply = Reply(server.client, bundle(patient(), eye("md", -3)), "breast-cytology")
    assert reply.refusal == ["task_not_coded"]
