"""The rendered commands and environments, run for real on a PostgreSQL that demands TLS."""

import os
from types import SimpleNamespace

import httpx
import psycopg
import pytest
import trustme

from app.audit.entry import now_us
from app.audit.records import DAY_US, Filter
from app.audit.store import open_store
from app.audit.upkeep.backup import open_backup
from benchmarks.drills.load import Load
from benchmarks.drills.rolling import Service, restart
from tests.support.audit import exported, predictions
from tests.support.kubernetes import running_node
from tests.support.models import site_model, written
from tests.support.server import eventually

CASE = {"task": "mammographic-mass", "features": {"birads": 4, "age": 58, "shape": "oval"}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Two replicas that started together on an empty database, and then their first key."""
    with running_node(tmp_path_factory.mktemp("node")) as node:
        objects = node.render({"replicas": {"drainSeconds": 2}})
        replicas = [node.start(objects), node.start(objects)]
        before_a_key = [httpx.get(f"{pod.wait_until_ready().url}/tasks") for pod in replicas]
        added = replicas[0].exec("clinfer", "keys", "add", "pacs", "--allow", "outcomes")
        key = added.stdout.strip()
        with httpx.Client(headers={"x-api-key": key}, timeout=60) as client:
            yield SimpleNamespace(
                node=node,
                objects=objects,
                service=Service(replicas),
                before_a_key=before_a_key,
                key=key,
                client=client,
            )


@pytest.fixture(scope="module")
def spare_node(tmp_path_factory):
    with running_node(tmp_path_factory.mktemp("node")) as node:
        yield node


@pytest.fixture
def node(spare_node, tmp_path):
    """With an empty archive, and a trail of three old records and two new."""
    spare_node.folder = tmp_path
    run_as_administrator(spare_node, "DROP OWNED BY clinfer")
    with open_store(tmp_path, f"{spare_node.administrator_url}?options=-crole%3Dclinfer") as store:
        store.append(predictions(3, time_us=now_us() - 40 * DAY_US, kind="feedback"))
        store.append(predictions(2, kind="feedback"))
    return spare_node


def run_as_administrator(node, statement):
    with psycopg.connect(node.administrator_url, autocommit=True) as connection:
        connection.execute(statement)


def run_job(node, kind, **jobs):
    return node.start(node.render({"jobs": jobs}), f"clinfer-{kind}").finish()


def test_with_no_key_nobody_is_answered_even_from_loopback(site):
    assert [response.status_code for response in site.before_a_key] == [401, 401]


def test_a_key_and_a_promotion_reach_every_replica(site, tmp_path):
    model = site_model("local", task=CASE["task"])
    admin = site.node.start(site.objects, "clinfer-admin")
    admin.exec("clinfer", "models", "add", written(tmp_path, model)).check_returncode()
    admin.exec("clinfer", "models", "promote", CASE["task"], "local").check_returncode()
    admin.delete()
    for pod in site.service.pods:
        url = f"{pod.url}/predict"
        eventually(lambda url=url: site.client.post(url, json=CASE).json()["model"] == "local")
        assert httpx.get(f"{pod.url}/metrics").status_code == 401
        assert site.key not in pod.log.read_text()


def test_a_database_outage_fails_readiness_and_never_liveness(site):
    site.node.postgres.stop()
    try:
        for pod in site.service.pods:
            eventually(lambda pod=pod: not pod.passes("readiness"))
            assert pod.passes("liveness")
    finally:
        site.node.postgres.start()
    for pod in site.service.pods:
        assert site.client.post(f"{pod.wait_until_ready().url}/predict", json=CASE).is_success


def test_a_rolling_restart_under_load_fails_no_call(site, tmp_path):
    old = site.service.pods
    load = Load(0, site.key, route=site.service.next_address, pause=0.1)
    restart(site.node, site.objects, site.service, load)
    assert all(pod.process.poll() is not None for pod in old)
    assert set(load.statuses) == {200}
    kept, words = load.check_trail(tmp_path, site.node.administrator_url)
    assert kept, words


def test_site_files_and_the_sign_in_secret_reach_a_replica(node):
    pod = node.start(node.render(sign_in=True)).wait_until_ready()
    assert httpx.get(f"{pod.url}/tasks").json()["errors"][0]["code"] == "sign_in_required"
    pod.kill()


def test_a_database_with_another_authoritys_certificate_is_refused(node, monkeypatch):
    monkeypatch.setattr(node, "authority", trustme.CA())
    status, log = node.start(node.render()).finish()
    assert status == 1
    assert "certificate verify failed" in log


def test_backups_are_whole_and_private_and_only_the_asked_number_stay(node, tmp_path):
    backups = tmp_path / "clinfer-archive/backups"
    (backups / ".auto-killed.db.draft").mkdir(parents=True)
    os.utime(backups / ".auto-killed.db.draft", (0, 0))
    older = ["auto-20200101T013000Z.db", "auto-20200102T013000Z.db", "by-hand.db"]
    for name in older:
        (backups / name).touch()
    assert run_job(node, "backup")[0] == 0
    [first] = [path for path in backups.iterdir() if path.name not in older]
    assert len(list(backups.iterdir())) == 4
    assert first.stat().st_mode & 0o777 == 0o600
    with open_backup(first) as copy:
        assert len(exported(copy, Filter(kind="feedback"))) == 5
    assert run_job(node, "backup", backup={"keep": 3})[0] == 0
    assert sorted(path.name for path in backups.iterdir())[:2] == [older[1], first.name]
    assert len(list(backups.iterdir())) == 4


def test_retention_only_counts_until_it_is_told_to_delete(node):
    assert "Would remove 3 records" in run_job(node, "retention", retention={"days": 30})[1]
    status, log = run_job(node, "retention", retention={"days": 30, "delete": True})
    assert (status, "Removed 3 records" in log) == (0, True)


def test_a_trail_that_was_cut_fails_every_job_and_nothing_is_deleted(node, tmp_path):
    anchors = tmp_path / "clinfer-archive/anchors.txt"
    assert run_job(node, "anchor")[0] == 0
    before = anchors.read_text()
    assert before.startswith("5:")
    # The trail itself still verifies, as after a restore of an older copy.
    run_as_administrator(
        node,
        """DELETE FROM audit_records WHERE sequence = 5;
        UPDATE audit_head SET (sequence, hash) =
        (SELECT sequence, hash FROM audit_records WHERE sequence = 4)""",
    )
    true_backup = anchors.parent / "backups/auto-20200101T013000Z.db"
    true_backup.parent.mkdir()
    true_backup.touch()
    eager = {"backup": {"keep": 1}, "retention": {"days": 30, "delete": True}}
    for kind in ("anchor", "backup", "retention"):
        status, log = run_job(node, kind, **eager)
        assert (status, "NOT intact" in log, "Removed" in log) == (1, True, False)
    assert anchors.read_text() == before
    assert true_backup.exists()
