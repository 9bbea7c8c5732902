"""Deploys release 0.1.0 in containers, upgrades it, and checks what it stored and what is new.

    python -m tests.deploy.trial OLD_BUNDLE NEW_BUNDLE

Each step runs the commands that the bundle's own docs/deployment.md gives. It needs a container
engine, so pytest does not call it. It has its own project name and volumes, and removes them.
"""

import json
import os
import re
import ssl
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from app import limits
from benchmarks.drills.load import Load, counted
from tests.support.clinic import catalog, drawn_outcomes, visits
from tests.support.data import generated
from tests.support.population import write_csv
from tests.support.provider import SECRET, providing, write_policy
from tests.support.proxy import free_port
from tests.support.server import eventually

PROJECT = "clinfer-trial"
CASE = {"task": "mammographic-mass", "features": {"birads": 4, "age": 58, "shape": "oval"}}
WEB_PROXY = "http://127.0.0.1:9"  # Nothing listens there, so a call that used it would fail.


class Host:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "clinfer"
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.last_messages = ""
        # What the old release was given, and what it stored.
        self.client = self.trust = self.key = self.revoked_key = None
        self.answer = self.records = self.anchor = None
        for name in ("backups", "docker"):
            (folder / name).mkdir()
        self.home.mkdir()

    def sh(self, script):
        own = {"COMPOSE_PROJECT_NAME": PROJECT, "DOCKER_CONFIG": str(self.folder / "docker")}
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script.replace("/backups/", "../backups/")],
            cwd=self.home,
            env=os.environ | own,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        self.last_messages = done.stderr
        return done.stdout

    def clinfer(self, arguments):
        return self.sh(f"docker compose exec clinfer clinfer {arguments}")

    def steps(self, heading):
        """The blocks of commands under that heading, in the docs of the release that is here."""
        page = (self.home / "docs/deployment.md").read_text()
        section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
        return re.findall(r"^```sh\n(.*?)^```", section, re.S | re.M)

    def predict(self, case=CASE):
        return self.client.post("/predict", json=case).raise_for_status().json()

    def wait(self):
        def is_ready():
            try:
                return self.client.get("/health/ready").is_success
            except httpx.TransportError:
                return False

        eventually(is_ready)


def passed(claim):
    print(time.strftime("%H:%M:%S"), "ok:", claim, flush=True)


def install_the_old_release(host, bundle):
    host.sh(f"tar -C .. -xpf {bundle} && deploy/load.sh")
    *_, start, take_key, _ = host.steps("From a bare host to a first call")
    settings = r"PROXY_NAME=clinfer.hospital.example\nPROXY_IP=10.1.2.3"
    host.sh(start.replace(settings, f"PROXY_PORT=127.0.0.1:{host.port}"))
    host.revoked_key = host.sh(f'{take_key}echo "$KEY"').strip()
    host.key = host.sh(host.steps("Keys")[0]).strip()
    host.trust = ssl.create_default_context(cafile=host.home / "root.crt")
    host.client = httpx.Client(
        base_url=host.url, verify=host.trust, headers={"x-api-key": host.key}, timeout=300
    )
    host.wait()
    shipped = host.predict()
    write_csv(generated(catalog().task(CASE["task"]), 120), host.home / "deploy/site/cases.csv")
    host.clinfer(f"train {CASE['task']} --data /site/cases.csv --out trained --jobs 1")
    host.sh("docker compose exec -T clinfer tar -c trained | tar -x")
    host.sh(host.steps("The site's own models")[0])
    eventually(lambda: host.predict()["model_version"] != shipped["model_version"])
    host.answer = host.predict(CASE | {"reference": "Zoë 00123"})
    host.records = [json.loads(line) for line in host.clinfer("audit export").splitlines()]
    host.anchor = host.clinfer("audit verify").strip()
    host.sh(host.steps("Upgrade and rollback")[0])
    passed("0.1.0 runs, with keys, predictions, a site's model and a backup")


def check_what_was_stored(host, when):
    host.wait()  # With the first certificate authority, and the first key.
    host.clinfer(f"audit verify --anchor {host.anchor}")
    records = map(json.loads, host.clinfer("audit export").splitlines())
    for before, now in zip(host.records, records, strict=False):
        assert before.items() <= now.items(), (before, now)
    host.clinfer(f"audit replay {host.answer['id']}")
    assert host.client.get(f"/predictions/{host.answer['id']}").json()["reference"] == "Zoë 00123"
    again = host.predict()
    assert all(again[key] == host.answer[key] for key in ("model_version", "probabilities"))
    assert host.client.get("/tasks", headers={"x-api-key": host.revoked_key}).status_code == 401
    passed(f"{when}, the records, the anchor, the keys and the site's model are whole")


def upgrade(host, bundle):
    [steps] = [block for block in host.steps("Upgrade and rollback") if "load.sh" in block]
    proxies = {"default": {"httpProxy": WEB_PROXY, "httpsProxy": WEB_PROXY, "allProxy": WEB_PROXY}}
    (host.folder / "docker/config.json").write_text(json.dumps({"proxies": proxies}))
    host.sh(steps.replace("/path/to/new/clinfer.tar.gz", str(bundle)))
    for service in host.sh("docker compose config --services").split():
        assert WEB_PROXY not in host.sh(f"docker compose exec {service} env"), service
    passed("the upgrade ran, and no container has the Docker client's web proxy")


def use_outcomes_and_models(host):
    key = host.clinfer("keys add registry --allow outcomes --allow monitoring").strip()
    registry = {"x-api-key": key}
    cases = visits(600, a_day=1)  # From January 2025 until after the docs' July 2026.
    sent = {"task": "glaucoma", "cases": cases}
    answers = host.client.post("/predict/batch", json=sent).json()["results"]
    sent = {"task": "glaucoma", "outcomes": drawn_outcomes(answers)}
    assert host.client.post("/outcomes", json=sent).status_code == 403
    host.client.post("/outcomes", json=sent, headers=registry).raise_for_status()
    report = host.client.get("/tasks/glaucoma/monitoring", headers=registry).json()
    assert report["cases_with_outcome"] == len(cases), report
    make, bring_in = host.steps("The site's own models")
    host.sh(make)
    glaucoma = {"task": "glaucoma", "features": cases[0]["features"]}
    eventually(lambda: host.predict(glaucoma)["model"] == "local")
    host.clinfer("models rollback glaucoma")
    eventually(lambda: host.predict(glaucoma)["model"] != "local")
    assert host.answer["model_version"] in host.sh(bring_in)
    passed("outcomes, the monitoring report, recalibration, promotion and rollback work")


def erase_someone(host, search_files):
    patient = "MRN-TO-BE-ERASED"
    host.predict(CASE | {"patient": patient})
    search = f"docker compose exec {search_files.format(patient)} || true"
    assert host.sh(search)
    host.clinfer(f"audit erase --patient {patient} --yes")
    assert "administrator" not in host.last_messages, host.last_messages
    assert not host.sh(search)
    passed("an erased patient is in none of the database's files")


def check_the_memory_cap(host):
    inspect = "docker inspect --format '{}' $(docker compose ps --quiet clinfer)"
    cap = "cat /sys/fs/cgroup/memory.max || cat /sys/fs/cgroup/memory/memory.limit_in_bytes"
    assert int(host.sh(f"docker compose exec clinfer sh -c '{cap}'")) == 2048 * limits.MIB
    sent = {"task": CASE["task"], "cases": [{"features": CASE["features"]}] * 10_000}
    assert len(host.client.post("/predict/batch", json=sent).json()["results"]) == 10_000
    table = "birads,age,shape\n" + "4,58,oval\n" * 20_000
    host.client.post(f"/predict/file?task={CASE['task']}", content=table).raise_for_status()
    assert host.sh(inspect.format("{{.State.OOMKilled}} {{.RestartCount}}")).split() == [
        "false",
        "0",
    ]
    passed("the memory cap is in force, and a batch and an upload stay under it")


def roll_back(host, bundle):
    set_aside, _, restore = host.steps("Restore")
    (host.folder / "docker/config.json").unlink()  # 0.1.0 would use that web proxy.
    host.sh(f"tar -C .. -xpf {bundle} && deploy/load.sh")
    host.sh(set_aside + restore.replace("latest.db", "before-upgrade.db"))


def move_the_old_release_to_postgresql(host):
    settings, restore = host.steps("Two replicas with PostgreSQL")
    *lines, start = settings.splitlines()
    restore = restore.replace("latest.db", "before-upgrade.db")
    host.sh("\n".join(["docker compose down", *lines, restore, start]))


def kill_a_replica(host):
    key = host.clinfer("keys add drill --allow outcomes").strip()
    load = Load(host.port, key, host.trust, pause=0.01)
    with load.running():
        load.wait_for(200, 500)
        host.sh("docker compose kill clinfer-2")
        load.wait_for(200, 500)
    assert not load.failed, counted(load.statuses)
    stored = host.clinfer("audit export --kind prediction --caller drill").splitlines()
    assert load.answers.keys() <= {json.loads(line)["id"] for line in stored}
    passed(f"a replica was killed under load: {counted(load.statuses)}, and all are in the trail")


def back_up_and_restore(host):
    host.sh("".join(host.steps("Back up")))
    [backup] = (host.folder / "backups").glob("2*.db")
    assert backup.stat().st_mode & 0o077 == 0
    _, set_aside, restore = host.steps("Restore")
    host.sh(set_aside + restore.replace("latest.db", backup.name))


def sign_in(host):
    # The provider listens on this host's own end of the trial's network.
    network = host.sh(f"docker network inspect {PROJECT}_outside")
    gateway = re.search(r'"[Gg]ateway": "([\d.]+)"', network)[1]
    settings, restart = host.steps("Signing in")
    settings = settings.replace("the client secret", SECRET)
    settings = settings.replace("https://clinfer.hospital.example", host.url)
    with providing(host.folder, gateway) as provider:
        provider.redirect_uris.append(f"{host.url}/sign-in/callback")
        provider.configure()
        port = httpx.URL(provider.issuer).port
        reach = f"import socket; socket.create_connection(('{gateway}', {port}), 3); print('out')"
        assert not host.sh(f'docker compose exec clinfer python -c "{reach}" || true')
        passed("without sign-in, the service has no way out")
        write_policy(host.home / "deploy/site", provider)
        with (host.home / ".env").open("a") as file:
            file.write(settings.replace("docker-compose.yml", "deploy/compose.replicas.yml"))
        host.sh(f"chmod -R a+rX deploy/site\n{restart}")
        host.wait()
        host.trust.load_verify_locations(provider.ca_file)
        with httpx.Client(base_url=host.url, verify=host.trust, follow_redirects=True) as browser:
            browser.post(browser.get("/sign-in").url, data={"login": "ada"}).raise_for_status()
            answer = browser.post("/predict", json=CASE).raise_for_status().json()
            assert browser.get(f"/predictions/{answer['id']}").json()["user"] == "ada"
    passed("a person signs in, and the trail names them")


@contextmanager
def new_host():
    with tempfile.TemporaryDirectory(prefix=f"{PROJECT}-") as folder:
        host = Host(Path(folder))
        try:
            yield host
        except BaseException:
            print(host.sh("docker compose logs --tail 15 2>&1 || true"), file=sys.stderr)
            raise
        finally:
            host.sh("docker compose down --volumes --remove-orphans --timeout 1")


def main(old, new):
    with new_host() as host:
        install_the_old_release(host, old)
        upgrade(host, new)
        check_what_was_stored(host, "after the upgrade")
        use_outcomes_and_models(host)
        erase_someone(host, "clinfer grep -rl {} .")
        check_the_memory_cap(host)
        roll_back(host, old)
        check_what_was_stored(host, "after the rollback")
        move_the_old_release_to_postgresql(host)
        upgrade(host, new)
        host.sh(host.steps("Upgrade and rollback")[1])
        check_what_was_stored(host, "after the upgrade on PostgreSQL")
        erase_someone(host, "database grep -rl {} /var/lib/postgresql/data")
        kill_a_replica(host)
        back_up_and_restore(host)
        check_what_was_stored(host, "after a restore")
        sign_in(host)


if __name__ == "__main__":
    main(*(Path(bundle).resolve() for bundle in sys.argv[1:]))
