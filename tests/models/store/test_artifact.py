import hashlib
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.errors import DefinitionError, InputError
from models.store.artifact import load_model
from models.store.catalog import SHIPPED_MODELS, arrange, load_catalog, model_path
from models.tasks.field import Field
from tests.support.data import generated
from tests.support.models import quick_model
from training.packaging import write_model

PATH = model_path(SHIPPED_MODELS, "glaucoma", "additive")
CONTENT = PATH.read_bytes()


def resealed(change):
    model = json.loads(CONTENT)["model"]
    change(model)
    body = json.dumps(model)
    checksum = hashlib.sha256(body.encode()).hexdigest()
    stored_format = json.loads(CONTENT)["format"]
    return f'{{"format":{stored_format},"sha256":"{checksum}","model":{body}}}'.encode()


def test_the_version_starts_the_files_checksum():
    assert load_model(CONTENT, "a").version == hashlib.sha256(CONTENT).hexdigest()[:12]


@given(st.integers(0, len(CONTENT) - 1), st.booleans())
def test_any_damage_is_refused_by_name(place, truncate):
    rest = b"" if truncate else bytes([CONTENT[place] ^ 1]) + CONTENT[place + 1 :]
    with pytest.raises(DefinitionError, match=r"eye\.json"):
        load_model(CONTENT[:place] + rest, "eye.json")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"format":99' + CONTENT[CONTENT.index(b",") :], "Upgrade clinfer"),
        (b"[]", "not a clinfer model"),
        (resealed(lambda m: m.pop("card")), "card: Field required"),
        (
            resealed(lambda m: m["predictor"]["pipeline"]["scaler"]["mean"].pop()),
            "cannot be loaded",
        ),
        (resealed(lambda m: m["predictor"]["pipeline"]["scaler"]["mean"].reverse()), "answers"),
    ],
    ids=["newer", "foreign", "incomplete", "misshapen", "wrong answers"],
)
def test_a_file_that_cannot_be_trusted_says_why(content, cause):
    assert load_model(resealed(lambda model: None), "eye.json").name == "additive"
    with pytest.raises(DefinitionError, match=f"eye.json.*{cause}"):
        load_model(content, "eye.json")


def test_a_sites_model_stands_in_for_the_shipped_one(tmp_path, catalog):
    own = quick_model(generated(catalog.task("glaucoma")))
    write_model(own, model_path(tmp_path, "glaucoma", "additive"))
    site = load_catalog(tmp_path)
    assert site.model("glaucoma").version == own.version
    assert list(site.models["glaucoma"]) == list(catalog.models["glaucoma"])


def test_shipped_models_leave_when_a_site_changes_the_fields(tmp_path, catalog):
    task = catalog.task("glaucoma")
    fields = [*task.fields, Field(name="axial_length", label="Axial length", min=10, max=40)]
    changed = type(task)(**task.model_dump() | {"fields": fields})
    write_model(quick_model(generated(changed)), model_path(tmp_path, "glaucoma", "additive"))
    assert list(load_catalog(tmp_path).models["glaucoma"]) == ["additive"]


def test_a_site_can_set_another_default():
    assert next(iter(arrange("glaucoma", {}, "centroid-cosine"))) == "centroid-cosine"
    with pytest.raises(DefinitionError, match="glaucoma=nearest"):
        arrange("glaucoma", {}, "nearest")


def test_a_wrong_folder_never_falls_back_to_the_shipped_models(tmp_path):
    (tmp_path / "notes.txt").touch()
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(DefinitionError, match="not a folder of models"):
            load_catalog(folder)


def test_two_files_for_one_model_are_refused(tmp_path):
    for name in ("new.json", "old.json"):
        shutil.copy(PATH, tmp_path / name)
    with pytest.raises(DefinitionError, match=r"new\.json and .*old\.json"):
        load_catalog(tmp_path)


def test_a_task_with_no_model_names_the_command(catalog):
    with pytest.raises(InputError, match="clinfer train glaucoma-staging --data"):
        catalog.model("glaucoma-staging")
