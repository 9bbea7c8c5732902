"""What the compose files, the pins and the database's set-up promise."""

import os
import re
import subprocess
import tomllib
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from app.audit.store import open_store
from app.auth.keys import add_key
from tests.support.postgres import running_postgres

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SINGLE, REPLICAS = (
    yaml.load((ROOT / name).read_text(), yaml.BaseLoader)
    for name in ("docker-compose.yml", "deploy/compose.replicas.yml")
)
SERVICES = {
    **{name: service["<<"] | service for name, service in SINGLE["services"].items()},
    "database": REPLICAS["services"]["database"],
}


@pytest.mark.parametrize("name", SERVICES)
def test_every_container_is_confined(name):
    service = SERVICES[name]
    assert service["read_only"] == "true"
    assert service["cap_drop"] == ["ALL"]
    assert service["security_opt"] == ["no-new-privileges:true"]
    assert service["mem_limit"] == service["memswap_limit"]
    assert service["restart"] == "unless-stopped"
    assert service["logging"]["options"].keys() == {"max-size", "max-file"}
    assert "@" not in service["image"]


@pytest.mark.parametrize("name", SERVICES)
def test_no_container_takes_the_docker_clients_web_proxy(name):
    environment = SERVICES[name]["environment"]
    environment = environment.get("<<", {}) | environment
    for scheme in ("http", "https", "ftp", "all"):
        assert environment[f"{scheme}_proxy"] == environment[f"{scheme.upper()}_PROXY"] == ""


def test_uvicorn_is_held_to_the_release_whose_internals_are_used():
    requirements = map(Requirement, PROJECT["project"]["dependencies"])
    [allowed] = [it.specifier for it in requirements if it.name == "uvicorn"]
    installed = Version(version("uvicorn"))
    assert installed in allowed
    assert f"{installed.major}.{installed.minor + 1}" not in allowed


def test_only_the_proxy_meets_the_outside():
    for compose in (SINGLE, REPLICAS):
        networks = compose["networks"]
        assert [name for name in networks if networks[name] != {"internal": "true"}] == ["outside"]
        for name, service in compose["services"].items():
            own = service.get("<<", {}) | service
            assert name == "proxy" or not ("ports" in own or "outside" in own["networks"])


def test_the_database_has_no_default_password():
    assert re.fullmatch(r"\$\{\w+:\?.*\}", SERVICES["database"]["environment"]["POSTGRES_PASSWORD"])


def test_the_image_is_tagged_with_this_version():
    assert SERVICES["clinfer"]["image"] == f"localhost/clinfer:{PROJECT['project']['version']}"


@pytest.mark.parametrize(
    ("file", "needed"),
    [
        ("requirements.txt", PROJECT["project"]["dependencies"]),
        ("deploy/build-requirements.txt", PROJECT["build-system"]["requires"]),
    ],
)
def test_the_pins_are_hashed_and_current(file, needed):
    """If this fails, run deploy/pin.sh."""
    pins = {}
    for line in (ROOT / file).read_text().replace("\\\n", "").splitlines():
        if not line.lstrip().startswith("#"):
            name, pinned = re.fullmatch(r"([\w.-]+)==(\S+) [^/]*--hash=sha256:\w+", line).groups()
            pins.setdefault(name, []).append(pinned)
    for requirement in map(Requirement, needed):
        assert all(v in requirement.specifier for v in pins[canonicalize_name(requirement.name)])


def test_the_services_role_can_keep_a_trail_and_is_no_superuser(tmp_path):
    password = "made-up 'password'"
    with running_postgres() as postgres:
        with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
            connection.execute("CREATE ROLE postgres SUPERUSER LOGIN PASSWORD 'first'")
        address = f"127.0.0.1:{postgres.port}"
        superuser = f"postgresql://postgres:first@{address}/postgres"
        with psycopg.connect(superuser, autocommit=True) as connection:
            connection.execute("ALTER ROLE clinfer RENAME TO spare")
        subprocess.run(
            [postgres.programs / "psql", "-vON_ERROR_STOP=1", "-f", "database.sql", superuser],
            cwd=ROOT / "deploy",
            env=os.environ | {"POSTGRES_PASSWORD": password},
            check=True,
        )
        url = f"postgresql://clinfer:{quote(password)}@{address}/clinfer"
        with open_store(tmp_path, url) as store:
            add_key(store, "pacs")
            assert store.database.run("SHOW is_superuser") == [("off",)]
            assert store.database.scrub() is None  # Nothing is left for an administrator.
        with pytest.raises(psycopg.OperationalError, match="password"):
            psycopg.connect(superuser)
