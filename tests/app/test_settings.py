import os
import re

import pytest

from app.settings import forget_service_link
from tests.support.server import clinfer, serving, variables


def test_a_kubernetes_service_named_clinfer_does_not_stop_the_server(tmp_path):
    links = {"CLINFER_PORT": "tcp://10.96.0.7:80", "CLINFER_AUDIT_PORT": "tcp://10.96.0.8:5432"}
    # It gets as far as its last check before it listens.
    done = clinfer("serve", "--state", tmp_path, "--host", "192.0.2.7", env=links)
    assert "No key is defined" in done.stderr


@pytest.mark.parametrize("port", ["9000", "nine thousand"])
def test_a_port_that_a_person_gave_is_kept(monkeypatch, port):
    monkeypatch.setenv("CLINFER_PORT", port)
    forget_service_link()
    assert os.environ["CLINFER_PORT"] == port


def test_no_other_setting_has_a_name_that_a_service_can_set():
    link = re.compile(r".*_(SERVICE_HOST|SERVICE_PORT.*|PORT|PORT_\d+_.*)")
    assert list(filter(link.fullmatch, variables())) == ["CLINFER_PORT"]


def test_with_require_key_a_caller_on_this_machine_is_never_trusted(tmp_path):
    with serving(tmp_path, "--require-key") as server:
        assert server.client.get("/health/ready").status_code == 200
        assert server.client.get("/tasks").json()["errors"][0]["code"] == "missing_key"
        assert server.add_key("pacs")
