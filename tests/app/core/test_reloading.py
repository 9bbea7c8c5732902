import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from models.store.catalog import model_path
from tests.support.data import generated
from tests.support.models import quick_model
from tests.support.server import clinfer, eventually, serving
from training.packaging import write_model

CASE = {"task": "mammographic-mass", "features": {"birads": 3, "age": 40, "shape": "oval"}}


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
