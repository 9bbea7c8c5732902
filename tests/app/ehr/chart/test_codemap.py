import pytest

from app.ehr.chart.codemap import load_code_map, mistakes
from models.errors import DefinitionError
from tests.support.data import generated
from tests.support.ehr import (
    AGE,
    DCM,
    LOCAL,
    LOINC,
    SNOMED,
    Reply,
    bundle,
    concept,
    days_ago,
    eye,
    hook,
    observation,
    patient,
    quantity,
)
from tests.support.server import clinfer, serving
from training.evaluation.cross_validation import Protocol
from training.packaging import write_model
from training.train import train

SITE_MAP = f"""
[codes."{SNOMED}"]
422859007 = {{ field = "md", loss = "positive" }}

[codes."{LOINC}"]
79825-6 = {{ field = "cct", use = false }}

[codes."{LOCAL}"]
"IOP, right" = {{ field = "iop", side = "right", unit = "mm[Hg]" }}
GHT = {{ field = "ght" }}

[values.ght."{LOCAL}"]
3 = "outside-limits"

[sites."{LOCAL}"]
OD = {{ side = "right", organ = "eye" }}
"""


def test_the_shipped_map_fits_the_shipped_tasks(catalog):
    shipped = load_code_map(None, catalog)
    assert list(mistakes(shipped, shipped, catalog)) == []


def test_every_loinc_code_has_its_check_digit(catalog):
    for code in load_code_map(None, catalog).codes[LOINC]:
        digits = [int(digit) for digit in reversed(code.replace("-", ""))]
        assert sum(digits[::2] + [sum(divmod(2 * d, 10)) for d in digits[1::2]]) % 10 == 0, code


def test_a_site_adds_codes_a_sign_and_its_own_age_limit(tmp_path):
    (path := tmp_path / "codes.toml").write_text(SITE_MAP)
    right = {"bodySite": concept(LOCAL, "OD"), "effectiveDateTime": days_ago(10)}
    sent = bundle(
        patient(),
        observation(concept(SNOMED, "422859007"), valueQuantity=quantity(3.5, "dB"), **right),
        observation(concept(LOCAL, "GHT"), valueCodeableConcept=concept(LOCAL, "3"), **right),
        observation(concept(LOCAL, "IOP, right"), valueInteger=24),
        eye("psd", 5, effectiveDateTime=days_ago(500)),
        eye("cct", 500),
    )
    with serving(tmp_path, "--code-map", path, env={"CLINFER_MAX_AGE_MONTHS": "24"}) as server:
        reply = Reply(server.client, sent)
        expected = {"md": -3.5, "ght": "outside-limits", "iop": 24, "psd": 5, "age": AGE}
        assert reply.inputs == {"right": expected}
        assert reply.codes("information") == ["turned_off"]
        query = server.client.get("/cds-services").json()["services"][0]["prefetch"]["observations"]
    assert f"{LOCAL}|IOP%5C%2C%20right," in query
    assert "79825-6" not in query


def test_a_map_made_before_a_code_was_shipped_still_counts(tmp_path, catalog):
    (path := tmp_path / "codes.toml").write_text(f"""
        codes."{LOINC}".56844-4 = {{ field = "iop", side = "right", unit = "mm[Hg]" }}
        codes."{DCM}".111855 = {{ field = "ght" }}
        codes."{DCM}".111037 = {{ field = "radius_mean" }}
        values.ght."{DCM}".111850 = "borderline"
        sites."{SNOMED}".1290032005 = {{ side = "right" }}
        unit_texts.MM = "mm[Hg]"
    """)
    codes = load_code_map(path, catalog)
    assert codes.codes[LOINC]["56844-4"].side == "right"
    assert codes.values["ght"][DCM]["111850"] == "borderline"
    assert (codes.unit_spelt("MM"), codes.unit_spelt("mm")) == ("mm[Hg]", "mm")


def test_a_site_adds_a_task_of_three_classes(tmp_path, catalog):
    task = catalog.task("glaucoma-staging")
    model = train(generated(task), "centroid-euclidean", protocol=Protocol(2, 1), jobs=1).model
    write_model(model, tmp_path / "models" / "staging.json")
    (path := tmp_path / "codes.toml").write_text('organs.glaucoma-staging = "eye"')
    names = ("md", "psd", "rnfl_average", "rnfl_superior", "rnfl_inferior")
    values = {name: task.example[name] for name in names}
    found = [eye(name, value) for name, value in values.items()]
    with serving(tmp_path, "--code-map", path, "--models", tmp_path / "models") as server:
        reply = Reply(server.client, bundle(patient(), *found), task.name)
        assert reply.inputs == {"right": values}
        [card] = server.client.post(f"/cds-services/{task.name}", json=hook(*found)).json()["cards"]
    first, second, last = reply.assessments[0]["prediction"]
    assert first["probabilityDecimal"] >= second["probabilityDecimal"]
    assert last["outcome"]["text"].startswith("Estimated probability of healthy, right eye")
    assert f"probability of {first['outcome']['coding'][0]['code']}" in card["summary"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('codes."urn:x".A = { field = "pressure" }', "No task has a field 'pressure'"),
        ('codes."urn:x".A = { field = "iop", sied = "left" }', "sied"),
        ('codes."urn:x".A = { field = "iop", side = "OS" }', "'left' or 'right'"),
        ('codes."urn:x".A = { field = "iop", loss = "positive" }', "only for md"),
        ('codes."urn:x".A = { field = "iop", unit = "mm" }', "`unit` must be"),
        ('codes."urn:x"."A " = { field = "iop" }', "pattern"),
        ('codes.loinc.A = { field = "iop" }', "pattern"),
        (f'codes."{LOINC}".86301-9 = {{ field = "rnfl_sit_mean", side = "right" }}', "standard"),
        (f'codes."{LOINC}".79892-6 = {{ field = "iop", side = "left" }}', "standard"),
        (f'sites."{SNOMED}".7771000 = {{ side = "right" }}', "standard"),
        (f'codes."{LOINC}".56844-4 = {{ field = "cct" }}', "standard"),
        ('organ_words.eyes = ["Auge"]', "organ_words"),
        ('values.shape."urn:x".A = "square"', "not a value of shape"),
        ('values.density."urn:x".1 = 1', "not a value of density"),
        ('sites."urn:x".A = { side = "left", organ = "eyes" }', "`organ` must be"),
        ('unit_texts.mmHg = "mmHg"', "UCUM"),
        ('organs.cataract = "eye"', "no task 'cataract'"),
        ('lesion_tasks = ["nodule"]', "no task 'nodule'"),
        ('related_fields.rnfl_nasal = "rnfl"', "No task has a field 'rnfl'"),
        ("format = 2", "format"),
        ("[codes", "TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, catalog, text, message):
    (path := tmp_path / "codes.toml").write_text(text)
    with pytest.raises(DefinitionError, match=message):
        load_code_map(path, catalog)


def test_a_bad_map_stops_the_start(tmp_path):
    result = clinfer("serve", "--port", "0", "--state", tmp_path, "--code-map", tmp_path / "none")
    assert (result.returncode, result.stdout) == (1, "")
    assert "cannot be read" in result.stderr
