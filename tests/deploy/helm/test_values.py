"""What the chart renders, and what it refuses to."""

import json
import re
import tomllib

import pytest
import yaml

from app import limits, server
from tests.support.kubernetes import CHART, ROOT, helm, pod_templates, render
from tests.support.server import variables

# The chart sets these itself, or else they make no sense for a replica.
NOT_SETTINGS = {"AUDIT", "HOST", "PORT", "PUBLIC_URL", "REQUIRE_KEY", "STATE", "MODELS", "WORKERS"}


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    return render(tmp_path_factory.mktemp("chart"), sign_in=True)


def selected(objects, labels):
    templates = pod_templates(objects).items()
    return {name for name, pod in templates if labels.items() <= pod["metadata"]["labels"].items()}


def test_the_chart_has_the_projects_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert chart["version"] == chart["appVersion"] == version
    assert set(re.findall(r"/clinfer:(\S+)", (ROOT / "docs/kubernetes.md").read_text())) == {
        version
    }


def test_every_setting_of_the_server_is_offered_or_left_out_on_purpose():
    schema = json.loads((CHART / "values.schema.json").read_text())
    offered = set(schema["properties"]["settings"]["properties"])
    assert offered == variables("serve") - {f"CLINFER_{name}" for name in NOT_SETTINGS}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        (
            {"database": {"host": ""}, "ingress": {"host": ""}},
            "database.host: (.*\n)+.*ingress.host",
        ),
        ({"database": {"password": "in the clear"}}, "'?password'? (is )?not allowed"),
        ({"database": {"host": "postgresql://db/clinfer"}}, "database.host"),
        ({"database": {"sslMode": "prefer"}}, "verify-full"),
        ({"ingress": {"host": "https://clinfer.example"}}, "ingress.host"),
        ({"image": {"repository": "registry.example/clinfer:0.2.0"}}, "image.repository"),
        ({"settings": {"CLINFER_SIGN_IN_SECRET": "in the clear"}}, "CLINFER_SIGN_IN_SECRET"),
        ({"settings": {"CLINFER_AUDIT": "off"}}, "CLINFER_AUDIT"),
        ({"settings": {"CLINFER_CODE_MAP": "/site/codes.toml"}}, "a NAME in siteFiles"),
        (
            {"settings": {"CLINFER_SIGN_IN": "/site/a"}, "siteFiles": {"a": ""}},
            "networkPolicy.signIn",
        ),
        # To Kubernetes, a rule with no peers lets everyone in.
        ({"networkPolicy": {"callers": []}}, "networkPolicy.callers"),
        ({"networkPolicy": {"callers": [{"namespaceSelector": {"name": "x"}}]}}, "callers"),
        ({"jobs": {"retention": {"delete": True}}}, "jobs.retention.days"),
        ({"jobs": {"retention": {"days": 30, "delete": "false"}}}, "retention.delete"),
        ({"replicas": {"min": 5, "max": 3}}, "replicas.max"),
        ({"replicaCount": 3}, "replicaCount"),
    ],
)
def test_a_wrong_value_is_refused_by_name(tmp_path, values, named):
    done = helm(tmp_path, "template", "clinfer", values=values)
    assert done.returncode == 1
    assert re.search(named, done.stderr)
    assert "in the clear" not in done.stderr


def test_secrets_are_only_named(objects):
    assert "Secret" not in {kind for kind, _ in objects}
    given = [
        variable
        for pod in pod_templates(objects).values()
        for variable in pod["spec"]["containers"][0]["env"]
        if re.search("PASSWORD|SECRET", variable["name"])
    ]
    assert {variable["name"] for variable in given} == {"PGPASSWORD", "CLINFER_SIGN_IN_SECRET"}
    assert all("secretKeyRef" in variable["valueFrom"] for variable in given)


def test_by_default_nothing_is_purged(objects):
    assert ("CronJob", "clinfer-retention") not in objects
    assert objects["CronJob", "clinfer-admin"]["spec"]["suspend"]


def test_calls_reach_only_replicas_and_never_their_metrics(objects):
    [rule] = objects["Ingress", "clinfer"]["spec"]["rules"]
    services = {it["path"]: it["backend"]["service"]["name"] for it in rule["http"]["paths"]}
    reached = {
        path: selected(objects, objects["Service", name]["spec"]["selector"])
        for path, name in services.items()
    }
    assert reached == {"/": {"clinfer"}, "/metrics": set()}
    assert objects["Ingress", "clinfer"]["spec"]["tls"][0]["hosts"] == [rule["host"]]


def test_every_pod_is_cut_off_but_for_named_peers_and_ports(objects):
    every, replicas = (objects["NetworkPolicy", n]["spec"] for n in ("clinfer", "clinfer-server"))
    assert selected(objects, every["podSelector"]["matchLabels"]) == set(pod_templates(objects))
    assert selected(objects, replicas["podSelector"]["matchLabels"]) == {"clinfer"}
    assert every["policyTypes"] == ["Ingress", "Egress"]
    assert "ingress" not in every
    rules = every["egress"] + replicas["egress"] + replicas["ingress"]
    assert all((rule.get("to") or rule.get("from")) and rule["ports"] for rule in rules)


def test_the_ingress_and_the_grace_period_leave_room_for_the_services_own_limits(objects):
    notes = objects["Ingress", "clinfer"]["metadata"]["annotations"]
    megabytes = notes["nginx.ingress.kubernetes.io/proxy-body-size"].removesuffix("m")
    assert int(megabytes) * limits.MIB > limits.MAX_UPLOAD_BYTES
    assert int(notes["nginx.ingress.kubernetes.io/proxy-read-timeout"]) > limits.MAX_REPORT_SECONDS
    pod = pod_templates(objects)["clinfer"]["spec"]
    _, drain = pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    assert pod["terminationGracePeriodSeconds"] > int(drain) + server._DRAIN_SECONDS


def test_a_changed_site_file_replaces_the_replicas(tmp_path):
    one, other = (render(tmp_path, {"siteFiles": {"codes.toml": text}}) for text in "ab")
    assert pod_templates(one)["clinfer"] != pod_templates(other)["clinfer"]


def test_values_arrive_as_they_were_written(tmp_path):
    text = 'name = "Zoë <&> {{ .Release.Name }}"\n\t# $(HOME)\n'
    values = {
        "siteFiles": {"codes.toml": text},
        "settings": {"CLINFER_MAX_IN_FLIGHT": 1_000_000, "CLINFER_LOG_REQUESTS": False},
        "database": {"host": "fd00::5", "user": "clinfer@eyes"},
    }
    objects = render(tmp_path, values)
    assert objects["ConfigMap", "clinfer-site"]["data"] == {"codes.toml": text}
    [container] = pod_templates(objects)["clinfer"]["spec"]["containers"]
    env = {variable["name"]: variable.get("value") for variable in container["env"]}
    assert (env["CLINFER_MAX_IN_FLIGHT"], env["CLINFER_LOG_REQUESTS"]) == ("1000000", "false")
    assert env["CLINFER_AUDIT"].startswith("postgresql://clinfer%40eyes@[fd00::5]:5432/")
