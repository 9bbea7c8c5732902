"""The shipped Caddyfile, run by real Caddy."""

import json
import socket
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from app import limits
from tests.support.proxy import caddy_version, proxying
from tests.support.server import eventually, serving

CASE = {"task": "mammographic-mass", "features": {"birads": 4, "age": 58, "shape": "oval"}}
NAME = "clinfer.hospital.example.org"
ADDRESS = "192.0.2.7"  # Only named in certificates. Every connection is to loopback.


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service")) as server:
        server.client.headers["x-api-key"] = server.add_key("pacs")
        yield server


@pytest.fixture(scope="module")
def proxy(tmp_path_factory, service):
    with proxying(tmp_path_factory.mktemp("proxy"), service.port, PROXY_NAME=NAME) as running:
        yield running


@pytest.fixture
def client(proxy, service):
    with httpx.Client(
        base_url=proxy.url, verify=proxy.trust, headers=service.client.headers, timeout=60
    ) as keyed:
        yield keyed


@pytest.fixture
def dropper():
    """A replica that is ready, but dies on each POST after reading it."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("x-replica", "dropper")
            self.end_headers()

        def do_POST(self):
            posts.append(self.rfile.read(int(self.headers["content-length"])))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts = posts
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_caller_that_dials_the_ip_address_gets_a_prediction(client):
    response = client.post("/predict", json=CASE)
    assert client.get(f"/predictions/{response.json()['id']}").json()["caller"] == "pacs"
    assert "max-age" in response.headers["strict-transport-security"]
    assert "server" not in response.headers


def test_the_certificate_is_for_the_configured_names_only(proxy):
    assert proxy.handshakes(NAME)
    assert not proxy.handshakes("other.example.org")


def test_the_ip_address_need_not_be_the_proxys_own(tmp_path, service):
    """In a container it never is."""
    with proxying(tmp_path, service.port, PROXY_IP=ADDRESS) as proxy:
        assert proxy.handshakes(ADDRESS)
        assert not proxy.handshakes("127.0.0.1")


def test_any_host_header_reaches_the_service(client):
    assert "class" in client.post("/predict", json=CASE, headers={"host": "alias"}).json()


def test_the_services_refusals_pass_through(client):
    assert client.get("/metrics", headers={"x-api-key": "wrong"}).status_code == 401
    large = client.post("/predict", content=b" " * (limits.MAX_PREDICT_BYTES + 1))
    assert large.json()["errors"][0]["code"] == "body_too_large"


def test_plain_http_is_refused(proxy):
    assert httpx.get(f"http://127.0.0.1:{proxy.port}/health/live").status_code == 400


def test_the_proxy_does_not_open_a_keyless_service(tmp_path, server):
    with proxying(tmp_path, server.port) as proxy:
        response = httpx.post(f"{proxy.url}/predict", json=CASE, verify=proxy.trust)
    assert response.status_code == 403


def test_the_log_ties_a_request_id_to_an_address(proxy, client):
    request_id = client.post("/predict", json=CASE).headers["x-request-id"]
    lines = eventually(lambda: [n for n in proxy.log.read_text().splitlines() if request_id in n])
    assert json.loads(lines[0])["request"]["remote_ip"] == "127.0.0.1"


def test_no_key_or_value_is_logged_even_when_the_service_fails(tmp_path, service, dropper):
    headers = {"x-api-key": "MARKER", "authorization": "Bearer MARKER", "referer": "MARKER"}
    for port, status in ((service.port, 401), (dropper.server_port, 502)):
        with proxying(tmp_path, port) as proxy:
            url = f"{proxy.url}/predictions/MARKER?reference=MARKER"
            response = httpx.post(url, content="MARKER", headers=headers, verify=proxy.trust)
            assert response.status_code == status
            eventually(lambda status=status: f'"status":{status}' in proxy.log.read_text())
    assert "MARKER" not in proxy.log.read_text()


def test_a_prediction_that_a_dying_replica_had_received_goes_to_the_other(
    tmp_path, service, dropper
):
    with (
        proxying(tmp_path, dropper.server_port, service.port) as proxy,
        httpx.Client(
            base_url=proxy.url, verify=proxy.trust, headers=service.client.headers
        ) as client,
    ):
        if caddy_version() < (2, 10):
            pytest.skip("an older Caddy cannot send a body again")
        largest = json.dumps(CASE).ljust(99_999)
        while len(dropper.posts) < 3:
            assert client.post("/predict", content=largest).json()["task"] == CASE["task"]


@pytest.mark.parametrize(
    ("path", "size"), [("/predict", 100_000), ("/predict/batch", 9), ("/cds-services/any", 9)]
)
def test_no_other_post_that_reached_a_replica_is_sent_again(tmp_path, dropper, path, size):
    with proxying(tmp_path, dropper.server_port, dropper.server_port) as proxy:
        response = httpx.post(proxy.url + path, content=b" " * size, verify=proxy.trust)
    assert len(dropper.posts) == 1
    assert response.status_code == response.json()["status"] == 502
    assert response.headers["content-type"] == "application/problem+json"


def test_each_replica_has_its_own_metrics_address(tmp_path, service, dropper):
    with (
        proxying(tmp_path, dropper.server_port, service.port) as proxy,
        httpx.Client(verify=proxy.trust, headers=service.client.headers) as client,
    ):
        for _ in range(5):
            assert "x-replica" in client.get(f"{proxy.url}/metrics").headers
            assert "clinfer_requests" in client.get(f"{proxy.url}/replica-2/metrics").text


@pytest.mark.skipif(not Path("/proc/net").exists(), reason="needs Linux")
def test_it_listens_on_one_port_only(proxy):
    """So no admin endpoint, no port 80 and no HTTP/3."""
    own = Path(f"/proc/{proxy.process.pid}")
    files = {str(link.readlink()) for link in (own / "fd").iterdir()}
    tables = [*own.glob("net/tcp*"), *own.glob("net/udp"), *own.glob("net/udp6")]
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    unconnected = [r for r in rows if f"socket:[{r[9]}]" in files and r[2].endswith(":0000")]
    assert [int(row[1][-4:], 16) for row in unconnected] == [proxy.port]


def hospital_certificate(folder, ocsp_url):
    """tls/certificate.pem and tls/key.pem, from a made-up CA whose certificate is returned."""
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def issue(subject, public_key, *extensions):
        now = datetime.now(UTC)
        names = [x509.Name.from_rfc4514_string(f"CN={name}") for name in ("Test CA", subject)]
        builder = x509.CertificateBuilder(
            *names, public_key, x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    responder = x509.AccessDescription(
        x509.AuthorityInformationAccessOID.OCSP, x509.UniformResourceIdentifier(ocsp_url)
    )
    ca = issue("Test CA", ca_key.public_key(), x509.BasicConstraints(ca=True, path_length=None))
    leaf = issue(
        NAME,
        key.public_key(),
        x509.SubjectAlternativeName([x509.DNSName(NAME), x509.IPAddress(ip_address(ADDRESS))]),
        x509.AuthorityInformationAccess([responder]),
    )
    (folder / "tls").mkdir()
    (folder / "tls/certificate.pem").write_bytes(leaf + ca)
    (folder / "tls/key.pem").write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
    )
    (folder / "ca.pem").write_bytes(ca)
    return folder / "ca.pem"


def test_the_hospitals_certificate_is_served_and_its_ca_is_not_called(tmp_path, service):
    with socket.create_server(("127.0.0.1", 0)) as responder:
        ca = hospital_certificate(tmp_path, f"http://127.0.0.1:{responder.getsockname()[1]}/")
        settings = {"PROXY_TLS": "certificate", "PROXY_NAME": NAME, "PROXY_IP": ADDRESS}
        with proxying(tmp_path, service.port, trusted=ca, **settings) as proxy:
            assert proxy.handshakes(NAME)
            assert proxy.handshakes(ADDRESS)
        responder.setblocking(False)
        with pytest.raises(BlockingIOError):
            responder.accept()


@pytest.mark.parametrize("replicas", [1, 2])
def test_nothing_goes_to_the_web_proxy_of_the_environment(tmp_path, service, replicas):
    # Go sends 127.0.0.1 and "localhost" past any proxy, but takes this spelling for another host.
    upstreams = dict.fromkeys(["PROXY_UPSTREAM", "PROXY_UPSTREAM_2"], f"LOCALHOST:{service.port}")
    seen = []

    class WebProxy(BaseHTTPRequestHandler):
        def note(self):
            seen.append(self.path)
            self.send_response(200)
            self.end_headers()

        do_GET = do_POST = note

    with ThreadingHTTPServer(("127.0.0.1", 0), WebProxy) as web_proxy:
        threading.Thread(target=web_proxy.serve_forever, args=(0.01,), daemon=True).start()
        settings = upstreams | {"HTTP_PROXY": f"http://127.0.0.1:{web_proxy.server_port}"}
        with (
            proxying(tmp_path, *[service.port] * replicas, **settings) as proxy,
            httpx.Client(
                base_url=proxy.url, verify=proxy.trust, headers=service.client.headers, timeout=60
            ) as client,
        ):
            metrics = [client.get(path) for path in ["/metrics", "/replica-2/metrics"][:replicas]]
            answer = client.post("/predict", json=CASE)
        web_proxy.shutdown()
    assert seen == []
    assert answer.json()["task"] == CASE["task"]
    assert all("clinfer_requests_total" in response.text for response in metrics)
