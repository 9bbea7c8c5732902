import json

import pytest

from app.audit.upkeep.verification import verify
from app.cli.in_service import Sources, model_in_service, open_offer
from app.core.promotion import make, promoting
from models.errors import ClinferError
from models.store.catalog import shipped_models
from models.tasks.field import Field
from tests.support.data import generated
from tests.support.models import quick_model, site_model, written

SHIPPED = shipped_models("glaucoma")["additive"]


def answering(place, name=None, task="glaucoma", folder=None, flags=None):
    return model_in_service(task, name, Sources(folder, flags, place.state, place.url)).version


@pytest.fixture
def add(tmp_path):
    def run(place, *models):
        return place.run("models", "add", written(tmp_path / models[0].version, *models)).stdout

    return run


@pytest.fixture
def local(new_place):
    return new_place("sqlite")


def test_adding_changes_no_answer_and_rollback_goes_to_any_depth(place, add):
    steps = [site_model("additive"), site_model("local"), site_model("local", 2)]
    steps.append(site_model("additive", 2))
    earlier = [SHIPPED]
    for model in steps:
        by_name = {old.name: old.version for old in earlier}
        add(place, model)
        assert answering(place) == earlier[-1].version
        assert {name: answering(place, name) for name in by_name} == by_name
        said = place.run("models", "promote", "glaucoma", model.name).stdout
        assert f"{model.name} {model.version} (added) is in service" in said
        assert answering(place) == answering(place, model.name) == model.version
        earlier.append(model)
    assert "already promoted" in place.run("models", "promote", "glaucoma", "additive").stdout
    for model in reversed(earlier[:-1]):
        assert f"{model.version} (" in place.run("models", "rollback", "glaucoma").stdout
        assert answering(place) == model.version
    with pytest.raises(ClinferError, match="no promotion to undo"):
        place.run("models", "rollback", "glaucoma")
    records = list(map(json.loads, place.run("audit", "export").stdout.splitlines()))
    changes = [record for record in records if record["kind"].startswith("model_")]
    kinds = ["model_added", "model_promoted"] * 4 + ["model_rolled_back"] * 4
    assert [record["kind"] for record in changes] == kinds
    assert all(record["caller"].startswith("cli:") for record in changes)
    assert changes[-1]["result"]["in_service"]["version"] == SHIPPED.version
    with place.open() as store:
        assert not verify(store).problems


def test_promotions_survive_a_purge_and_a_restore_to_the_other_database(
    place, new_place, add, tmp_path
):
    for edition in (1, 2):
        add(place, site_model("local", edition))
        place.run("models", "promote", "glaucoma", "local")
    assert place.run("audit", "purge", "--older-than", 0).exit_code == 0
    assert not place.run("audit", "export", "--kind", "model_promoted").stdout
    place.run("audit", "backup", tmp_path / "backup.db")
    restored = new_place("sqlite" if place.url else "postgresql")
    restored.run("audit", "restore", tmp_path / "backup.db")
    assert answering(restored) == site_model("local", 2).version
    restored.run("models", "rollback", "glaucoma")
    assert answering(restored) == site_model("local", 1).version


def test_commands_make_no_store(place):
    assert answering(place) == SHIPPED.version
    assert "no store yet" in place.run("models", "list").stderr
    with pytest.raises(ClinferError, match="Unknown model"):
        place.run("models", "promote", "glaucoma", "lcoal")
    with pytest.raises(ClinferError, match="no audit trail"):
        place.run("models", "rollback", "glaucoma")
    assert not place.state.exists()
    with pytest.raises(ClinferError, match="no audit trail"):
        place.open(create=False)


def test_commands_use_the_promoted_model(local, add, tmp_path):
    model = site_model("local")
    add(local, model)
    local.run("models", "promote", "glaucoma", "local")
    example, table = model.task.example, tmp_path / "in.csv"
    table.write_text(f"{','.join(example)}\n{','.join(map(str, example.values()))}\n")
    scored = local.run("score", "glaucoma", table)
    assert model.version in scored.stdout
    assert f"Using local {model.version}" in scored.stderr
    assert model.version in local.run("card", "glaucoma", "--out", tmp_path / "card.html").stdout


def test_a_flag_beats_a_promotion_which_beats_the_folder(local, add, tmp_path):
    folder = written(tmp_path / "models", site_model("additive"))
    assert answering(local, folder=folder) == site_model("additive").version
    add(local, site_model("local"))
    flag = "glaucoma=kmeans-tree"
    for command in (["promote", "glaucoma", "local"], ["list"]):
        said = local.run("models", *command, "--default-model", flag).stdout
        assert f"{flag} (CLINFER_DEFAULT_MODEL) overrides the promoted local" in said
    assert answering(local, folder=folder) == site_model("local").version
    tree = shipped_models("glaucoma")["kmeans-tree"]
    assert answering(local, folder=folder, flags=[flag]) == tree.version
    drawn = local.run("card", "glaucoma", "--models", folder, "--out", tmp_path / "card.html")
    assert f"give --model {site_model('additive').version}" in drawn.stderr


def test_a_name_that_could_be_two_models_is_not_guessed_at(local, add, tmp_path):
    add(local, site_model("local"))
    folder, newer = written(tmp_path / "new", site_model("local", 2)), site_model("local", 2)
    with pytest.raises(ClinferError, match="Give the version"):
        local.run("models", "promote", "glaucoma", "local", "--models", folder)
    local.run("models", "promote", "glaucoma", newer.version, "--models", folder)
    assert answering(local) == newer.version


def test_a_broken_folder_adds_nothing_and_holds_up_no_rollback(local, add, tmp_path):
    add(local, site_model("local"))
    local.run("models", "promote", "glaucoma", "local")
    folder = written(tmp_path / "new", site_model("good"))
    (folder / "glaucoma" / "torn.json").write_bytes(site_model("torn").content[:-9])
    with pytest.raises(ClinferError, match=r"torn\.json cannot be loaded"):
        local.run("models", "add", folder)
    assert "good" not in local.run("models", "list").stdout
    assert "passed over" in local.run("models", "rollback", "glaucoma", "--models", folder).stderr
    assert answering(local) == SHIPPED.version


def test_a_damaged_copy_never_answers_and_can_be_mended_or_rolled_back(local, add):
    first, second = site_model("local"), site_model("local", 2)
    for model in (first, second):
        add(local, model)
        local.run("models", "promote", "glaucoma", "local")
    with local.open() as store:
        store.database.run("UPDATE audit_models SET content = ?", first.content)
    with pytest.raises(ClinferError, match="was changed"):
        answering(local)
    local.run("models", "rollback", "glaucoma")
    assert answering(local) == first.version
    with pytest.raises(ClinferError, match="was changed"):
        local.run("models", "promote", "glaucoma", "local")
    add(local, second)
    local.run("models", "promote", "glaucoma", "local")
    assert answering(local) == second.version


def test_other_fields_need_force_and_a_new_task_needs_promoting(local, add):
    fields = [*SHIPPED.task.fields, Field(name="axial_length", label="Length", min=10, max=40)]
    changed = SHIPPED.task.model_dump() | {"fields": fields}
    wider, new = (
        quick_model(generated(type(SHIPPED.task)(**changed | {"name": name})), "centroid-cosine")
        for name in ("glaucoma", "myopia")
    )
    add(local, wider, new)
    with pytest.raises(ClinferError, match="differ in axial_length"):
        local.run("models", "promote", "glaucoma", wider.name)
    local.run("models", "promote", "glaucoma", wider.name, "--force")
    assert "axial_length" in local.run("task", "show", "glaucoma").stdout
    with open_offer(Sources(None, None, local.state, None)) as offer:
        assert list(offer.catalog().models["glaucoma"]) == [wider.name]
        assert "myopia" not in offer.catalog().tasks
    with pytest.raises(ClinferError, match="models promote myopia"):
        answering(local, task="myopia")
    local.run("models", "promote", "myopia", new.name)
    assert answering(local, task="myopia") == new.version
    assert "no model is in service" in local.run("models", "rollback", "myopia").stdout


def test_only_a_model_that_no_rollback_needs_is_removed(local, add):
    add(local, site_model("local"))
    local.run("models", "promote", "glaucoma", "local")
    with pytest.raises(ClinferError, match="Roll back past it"):
        local.run("models", "remove", "glaucoma", "local")
    local.run("models", "rollback", "glaucoma")
    local.run("models", "remove", "glaucoma", "local")
    [listing] = json.loads(local.run("models", "list", "glaucoma", "--json").stdout)
    assert {model["source"] for model in listing["models"]} == {"shipped"}


def test_of_two_changes_at_once_the_second_is_refused(place, store):
    with open_offer(Sources(None, None, place.state, place.url)) as offer:
        first, second = (promoting(offer, site_model(name), "cli:") for name in ("one", "two"))
        make(store, [first])
        with pytest.raises(ClinferError, match="changed meanwhile"):
            make(store, [second])
    assert answering(place) == site_model("one").version
