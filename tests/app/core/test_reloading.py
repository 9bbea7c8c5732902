import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from models.store.catalog import model_path, shipped_models
from tests.support.data import generated
from tests.support.models import quick_model, site_model, written
from tests.support.server import clinfer, eventually, serving
from training.packaging import write_model

CASE = {"task": "mammographic-mass", "features": {"birads": 3, "age": 40, "shape": "oval"}}
SHIPPED = shipped_models("glaucoma")["additive"]


@pytest.mark.parametrize("workers", [1, 2])
def test_models_are_swapped_and_rolled_back_with_no_failed_request(tmp_path, catalog, workers):
    folder, old = tmp_path / "models", tmp_path / "old"
    first, second = (quick_model(generated(catalog.task(CASE["task"]), seed=s)) for s in (1, 2))
    path = model_path(folder, CASE["task"], "additive")
    write_model(first, path)
    shutil.copytree(folder, old)
    versions, done = [], threading.Event()

    def keep_asking():
        while not done.wait(0.002):
            answer = server.client.post("/predict", json=CASE).raise_for_status()
            versions.append(answer.json()["model_version"])

    with (
        serving(tmp_path, "--models", folder, "--workers", workers) as server,
        ThreadPoolExecutor() as pool,
    ):
        eventually(lambda: server.log.read_text().count("Loaded") == workers)
        asking = pool.submit(keep_asking)
        try:
            eventually(lambda: versions)
            write_model(second, path)
            eventually(lambda: server.metric("clinfer_model_reloads_total") == workers)
            path.write_bytes(second.content[:-50])
            eventually(lambda: server.log.read_text().count(f"{path} cannot be") == workers)
            assert server.client.get("/health/ready").json() == {"status": "ok", "models": "stale"}
            assert versions[-1] == second.version
            server.process.send_signal(signal.SIGHUP)
            eventually(lambda: server.log.read_text().count(f"{path} cannot be") == 2 * workers)
            folder.rename(tmp_path / "bad")
            old.rename(folder)
            eventually(lambda: versions[-1] == first.version)
        finally:
            done.set()
        asking.result()
    assert set(versions) == {first.version, second.version}
    changes = clinfer("audit", "export", "--kind", "models_loaded", "--state", server.state).stdout
    assert second.version in changes


def version(server, model=None):
    asked = {"task": "glaucoma", "model": model, "features": SHIPPED.task.example}
    return server.client.post("/predict", json=asked).raise_for_status().json()["model_version"]


def health(server):
    return server.client.get("/health/ready").json()["models"]


def test_a_promotion_reaches_every_replica_and_survives_a_restart(place, tmp_path):
    def replica(name, *flags):
        (tmp_path / name).mkdir()
        return serving(tmp_path / name, "--state", place.state, *flags, env=database)

    database, local = {"CLINFER_AUDIT": place.url or ""}, site_model("local")
    (folder := tmp_path / "models").mkdir()
    with replica("one") as one, replica("two", "--models", folder) as two:
        folder.rmdir()  # A refused folder holds up no promotion.
        eventually(lambda: health(two) == "stale")
        place.run("models", "add", written(tmp_path / "new", local))
        place.run("models", "promote", "glaucoma", "local")
        eventually(lambda: version(one) == version(two) == local.version)
        place.run("models", "rollback", "glaucoma")
        eventually(lambda: version(one) == version(two) == SHIPPED.version)
        assert version(one, "local") == local.version
    place.run("models", "promote", "glaucoma", "local")
    with replica("three", "--default-model", "mammographic-mass=centroid-cosine") as three:
        assert version(three) == local.version
        said = place.run("models", "promote", "mammographic-mass", "additive").stdout
        assert "overrides the promoted additive" in said


def test_a_sites_model_never_gives_way_to_the_shipped_one(new_place, tmp_path):
    place, ours, other = new_place("sqlite"), site_model("additive"), site_model("other")
    folder = written(tmp_path / "models", ours, other)
    flags = ("--state", place.state)
    with serving(tmp_path, *flags, "--models", folder) as server:
        model_path(folder, "glaucoma", "additive").unlink()
        eventually(lambda: health(server) == "stale")
        assert version(server) == ours.version
        shutil.rmtree(folder / "glaucoma")
        eventually(lambda: server.metric("clinfer_model_reloads_total", outcome="refused") >= 2)
        assert version(server) == ours.version
    assert f"models remove glaucoma {ours.version}" in server.log.read_text()
    for models in (("--models", folder), ()):
        with serving(tmp_path, *flags, *models) as server:
            assert (version(server), health(server)) == (ours.version, "stale")
            if not models:
                place.run("models", "remove", "glaucoma", ours.version)
                eventually(lambda: version(server) == SHIPPED.version)
                assert health(server) == "current"


def test_putting_the_previous_folder_back_is_a_rollback_even_to_the_shipped_model(tmp_path):
    folder, ours = tmp_path / "models", site_model("additive")
    folder.mkdir()
    with serving(tmp_path, "--models", folder) as server:
        folder.rename(tmp_path / "previous")
        written(tmp_path / "next", ours).rename(folder)
        eventually(lambda: version(server) == ours.version)
        folder.rename(tmp_path / "unwanted")
        (tmp_path / "previous").rename(folder)
        eventually(lambda: version(server) == SHIPPED.version)
    with serving(tmp_path, "--models", folder) as server:
        assert (version(server), health(server)) == (SHIPPED.version, "current")
