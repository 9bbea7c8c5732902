"""The Helm chart as its docs install it, a real API server, and a stand-in for a node."""

import itertools
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
import trustme
import yaml

from tests.support.postgres import running_postgres
from tests.support.proxy import free_port
from tests.support.server import CLINFER, eventually

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy/helm/clinfer"
PASSWORD = "made up: p@ss/word"
SECRETS = {("clinfer-database", "password"): PASSWORD, ("clinfer-sign-in", "client-secret"): "s3"}
# What a node sets for Services named clinfer and clinfer-audit, unless a pod declines it.
SERVICE_LINKS = {
    "CLINFER_PORT": "tcp://10.96.0.7:8000",
    "CLINFER_SERVICE_HOST": "10.96.0.7",
    "CLINFER_AUDIT_PORT": "tcp://10.96.0.8:5432",
}


def documented(language):
    """The code blocks of docs/kubernetes.md."""
    page = (ROOT / "docs/kubernetes.md").read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.S | re.M)


def need(*programs):
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"needs {' and '.join(missing)}, which .ci/run takes from conda-forge")


def helm(folder, *arguments, values=None, sign_in=False, env=None):
    """Runs it on the chart, with the docs' values and then `values`."""
    need("helm")
    texts = [*documented("yaml")[: 1 + sign_in], yaml.dump(values or {})]
    command = ["helm", *arguments, CHART]
    for number, text in enumerate(texts):
        (folder / f"values-{number}.yaml").write_text(text)
        command += ["--values", folder / f"values-{number}.yaml"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder)} | (env or {})
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)


def render(folder, values=None, sign_in=False):
    """Each object, by its kind and name."""
    done = helm(folder, "template", "clinfer", values=values, sign_in=sign_in)
    assert done.returncode == 0, done.stderr
    objects = filter(None, yaml.safe_load_all(done.stdout))
    return {(it["kind"], it["metadata"]["name"]): it for it in objects}


def pod_templates(objects):
    """By the name of the Deployment or CronJob."""
    specs = {name: it["spec"] for (kind, name), it in objects.items() if kind == "Deployment"}
    for (kind, name), it in objects.items():
        if kind == "CronJob":
            specs[name] = it["spec"]["jobTemplate"]["spec"]
    return {name: spec["template"] for name, spec in specs.items()}


@dataclass
class ApiServer:
    env: dict

    def kubectl(self, *arguments, text=None):
        command = ["kubectl", *arguments]
        return subprocess.run(
            command, input=text, env=self.env, capture_output=True, text=True, timeout=300
        )


@contextmanager
def api_server(folder):
    """It checks each object's schema and applies Pod Security. It has no node, so no pod starts."""
    need("etcd", "kube-apiserver", "kubectl")
    store, peer, port = f"http://127.0.0.1:{free_port()}", free_port(), free_port()
    trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.write_to_path(folder / "accounts.key")
    (folder / "tokens.csv").write_text("for-tests,admin,1,system:masters\n")
    etcd = f"""etcd --data-dir etcd --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:{peer}
        --listen-client-urls {store} --advertise-client-urls {store}"""
    server = f"""kube-apiserver --etcd-servers {store} --secure-port {port} --cert-dir tls
        --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none
        --token-auth-file tokens.csv --service-account-issuer https://localhost
        --service-account-key-file accounts.key --service-account-signing-key-file accounts.key"""
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "tls/apiserver.crt"}
    configuration = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": "for-tests"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(yaml.dump(configuration))
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": f"{folder}/kubeconfig"}
    with ExitStack() as stack, (folder / "log").open("wb") as log:
        for command in (etcd, server):
            process = subprocess.Popen(command.split(), cwd=folder, env=env, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
        running = ApiServer(env)

        def is_ready():
            time.sleep(1)
            assert process.poll() is None, (folder / "log").read_text()
            return running.kubectl("get", "--raw", "/readyz").returncode == 0

        eventually(is_ready, 300)
        yield running


@contextmanager
def hospital_database(authority):
    """A PostgreSQL that admits clinfer only over TLS, set up by the docs' own statements."""
    with running_postgres() as postgres:
        certificate = postgres.data / "server.pem"
        pem = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        pem.write_to_path(certificate)
        os.chown(certificate, postgres.data.stat().st_uid, -1)
        certificate.chmod(0o600)
        rules = "host all dba 127.0.0.1/32 trust\nhostssl all all 127.0.0.1/32 scram-sha-256\n"

        def psql(url, *statements):
            command = [postgres.programs / "psql", "--quiet", "--set=ON_ERROR_STOP=1", url]
            script = "\n".join(statements).encode()
            subprocess.run(command, input=script, stdout=subprocess.DEVNULL, check=True)

        psql(postgres.url("postgres"), "CREATE ROLE dba SUPERUSER LOGIN;")
        (postgres.data / "pg_hba.conf").write_text(rules)
        with (postgres.data / "postgresql.conf").open("a") as settings:
            settings.write("ssl = on\nssl_cert_file = 'server.pem'\nssl_key_file = 'server.pem'\n")
        postgres.stop()
        postgres.start()
        psql(
            f"postgresql://dba@127.0.0.1:{postgres.port}/postgres",
            "ALTER ROLE clinfer RENAME TO spare;",
            *documented("sql"),
            f"ALTER ROLE clinfer PASSWORD '{PASSWORD}';",
        )
        yield postgres


class Pod:
    """A rendered pod's container, as a plain process. Each mount is a folder of the node's."""

    def __init__(self, node, objects, name, address):
        self.spec = pod_templates(objects)[name]["spec"]
        [self.container] = self.spec["containers"]
        self.address = (address, self.container.get("ports", [{}])[0].get("containerPort"))
        self.url = "http://{}:{}".format(*self.address)
        self.log = node.folder / f"{address}.log"
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        self._mounts = {
            mount["mountPath"]: node.folder_for(volumes[mount["name"]], objects, address)
            for mount in self.container["volumeMounts"]
        }
        # The image's own variables, then the node's, then the pod's.
        self._env = {
            "PATH": f"{Path(CLINFER).parent}:{os.defpath}",
            **{name: value for name, value in os.environ.items() if name.startswith("PYTHON")},
            "CLINFER_STATE": f"{os.devnull}/read-only",
            **SERVICE_LINKS,
            **{variable["name"]: self._value(variable) for variable in self.container["env"]},
        }
        self._directory = self._mounts[self.container["workingDir"]]
        self.process = None

    def _value(self, variable):
        match variable:
            case {"value": text}:
                return re.sub(r"^/[\w-]+(?=/)", lambda top: str(self._mounts[top[0]]), text)
            case {"valueFrom": {"secretKeyRef": secret}}:
                return SECRETS[secret["name"], secret["key"]]
            case {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}:
                return self.address[0]
            case {"valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}:
                return self.container["resources"]["limits"]["cpu"]
        raise NotImplementedError(variable)

    def start(self):
        command = self.container["command"] + self.container["args"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, env=self._env, cwd=self._directory, stdout=log, stderr=log, process_group=0
            )
        return self

    def finish(self):
        """A job's exit status and log."""
        return self.process.wait(300), self.log.read_text()

    def exec(self, *command):
        return subprocess.run(
            command, env=self._env, cwd=self._directory, capture_output=True, text=True, timeout=300
        )

    def passes(self, probe):
        assert self.process.poll() is None, self.log.read_text()
        path = self.container[f"{probe}Probe"]["httpGet"]["path"]
        try:
            return httpx.get(self.url + path, timeout=60, verify=False).is_success
        except httpx.TransportError:
            return False

    def wait_until_ready(self):
        eventually(lambda: self.passes("startup"), 300)
        eventually(lambda: self.passes("readiness"))
        return self

    def delete(self):
        """As a node does: the preStop hook, SIGTERM, and the rest of the grace period to exit."""
        deadline = time.monotonic() + self.spec.get("terminationGracePeriodSeconds", 30)
        if hook := self.container.get("lifecycle", {}).get("preStop"):
            self.exec(*hook["exec"]["command"]).check_returncode()
        self.process.terminate()
        self.process.wait(deadline - time.monotonic())
        self.kill()

    def kill(self):
        """Ends all of its processes, as the end of a container does."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Node:
    """Gives each pod its volumes, and a loopback address of its own."""

    def __init__(self, folder, postgres, authority):
        self.folder, self.postgres, self.authority = folder, postgres, authority
        self.pods = []
        self._numbers = itertools.count(1)

    @property
    def administrator_url(self):
        return f"postgresql://dba@127.0.0.1:{self.postgres.port}/clinfer"

    def render(self, values=None, sign_in=False):
        values = values or {}
        database = {"host": "127.0.0.1", "port": self.postgres.port} | values.get("database", {})
        return render(self.folder, values | {"database": database}, sign_in)

    def start(self, objects, name="clinfer"):
        # The database's port is this node's alone, so no other run has these addresses.
        address = "127.{}.{}.{}".format(*divmod(self.postgres.port, 256), next(self._numbers))
        self.pods.append(Pod(self, objects, name, address).start())
        return self.pods[-1]

    def folder_for(self, volume, objects, address):
        claim = volume.get("persistentVolumeClaim", {}).get("claimName")
        folder = self.folder / (claim or f"{address}-{volume['name']}")
        folder.mkdir(exist_ok=True)
        if "configMap" in volume:
            for name, text in objects["ConfigMap", volume["configMap"]["name"]]["data"].items():
                (folder / name).write_text(text)
        if "secret" in volume:
            [item] = volume["secret"]["items"]
            self.authority.cert_pem.write_to_path(folder / item["path"])
        return folder


@contextmanager
def running_node(folder):
    need("helm")
    authority = trustme.CA()
    with hospital_database(authority) as postgres:
        node = Node(folder, postgres, authority)
        try:
            yield node
        finally:
            for pod in node.pods:
                if pod.process.poll() is None:
                    pod.kill()
