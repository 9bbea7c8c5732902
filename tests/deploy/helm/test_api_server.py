"""The chart against a real Kubernetes API server, in a namespace at the `restricted` level."""

import json

import pytest

from tests.support.kubernetes import api_server, helm, pod_templates, render

EVERY_OPTION = {
    "image": {"digest": f"sha256:{'0' * 64}", "pullSecrets": ["registry"]},
    "database": {"sslMode": "require"},
    "ingress": {"className": "hospital"},
    "jobs": {"backup": {"keep": 14}, "retention": {"days": 3650, "delete": True}},
    "pods": {
        "user": None,
        "annotations": {"owner": "eye clinic"},
        "nodeSelector": {"zone": "clinical"},
        "tolerations": [{"key": "clinical", "operator": "Exists"}],
    },
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("cluster")) as running:
        for command in (
            "create namespace clinfer",
            "label namespace clinfer pod-security.kubernetes.io/enforce=restricted",
            "config set-context --current --namespace clinfer",
            "create serviceaccount default",  # No controller runs here to make it.
        ):
            running.kubectl(*command.split()).check_returncode()
        yield running


def create(cluster, objects):
    """Tries them. An unknown field, or a warning such as of a deprecation, is a failure."""
    items = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects)})
    strictly = ("--dry-run=server", "--validate=strict", "--warnings-as-errors")
    return cluster.kubectl("apply", *strictly, "--filename", "-", text=items)


def pods(objects):
    """Pod Security only warns about a Deployment or a CronJob. It is their pods that it refuses."""
    return [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": template["spec"]}
        for name, template in pod_templates(objects).items()
    ]


@pytest.mark.parametrize("values", [{}, EVERY_OPTION], ids=["as documented", "every option"])
def test_every_object_and_pod_is_admitted(tmp_path, cluster, values):
    objects = render(tmp_path, values, sign_in=bool(values))
    done = create(cluster, [*objects.values(), *pods(objects)])
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("pod/") >= 4


def test_pod_security_would_refuse_a_less_confined_pod(tmp_path, cluster):
    loosened = pods(render(tmp_path))
    for pod in loosened:
        del pod["spec"]["containers"][0]["securityContext"]["capabilities"]
    done = create(cluster, loosened)
    assert done.stderr.count('violates PodSecurity "restricted') == len(loosened)
    assert not done.stdout


def test_a_misspelt_field_would_be_refused(tmp_path, cluster):
    budget = render(tmp_path)["PodDisruptionBudget", "clinfer"]
    budget["spec"]["maxUnavailible"] = 1
    assert "maxUnavailible" in create(cluster, [budget]).stderr


def test_an_upgrade_leaves_the_number_of_replicas_alone(tmp_path, cluster):
    """The autoscaler relies on it, and so does a restore."""
    install = ("upgrade", "--install", "eyes")
    done = helm(tmp_path, *install, env=cluster.env)
    assert "exec deployment/eyes-clinfer -- clinfer keys add" in done.stdout, done.stderr
    cluster.kubectl("scale", "deployment/eyes-clinfer", "--replicas", "0").check_returncode()
    done = helm(tmp_path, *install, values={"database": {"name": "restored"}}, env=cluster.env)
    assert done.returncode == 0, done.stderr
    stored = cluster.kubectl("get", "deployment/eyes-clinfer", "--output", "json").stdout
    assert json.loads(stored)["spec"]["replicas"] == 0
    assert "/restored?" in stored
