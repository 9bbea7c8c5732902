import pytest

from tests.support.server import clinfer, eventually, serving

CASE = {"task": "glaucoma", "features": {"age": 60, "md": -8}}
PUBLIC = ["/", "/docs", "/openapi.json", "/health/live", "/health/ready", "/static/docs/start.js"]


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "clinic.example"},
        {"host": "localhost.example"},
        {"host": "["},
        {"x-forwarded-for": "127.0.0.1"},
        {"forwarded": "for=127.0.0.1"},
        {"origin": "http://clinic.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_with_no_key_only_direct_local_calls_are_answered(server, headers):
    response = server.client.post("/predict", json=CASE, headers=headers)
    assert (response.status_code, response.json()["errors"][0]["code"]) == (403, "loopback_only")


def test_its_own_pages_are_direct(server):
    for host in ("localhost:8000", "[::1]:8000", "127.0.0.1"):
        headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
        assert server.client.post("/predict", json=CASE, headers=headers).is_success


def test_with_no_key_it_binds_only_loopback(tmp_path):
    done = clinfer("serve", "--host", "0.0.0.0", "--port", 0, "--state", tmp_path)
    assert done.returncode == 1
    assert "clinfer keys add" in done.stderr


def test_the_life_of_keys(tmp_path):
    with serving(tmp_path) as server:
        client = server.client
        paths = client.get("/openapi.json").json()["paths"]
        pacs, lab = ({"x-api-key": server.add_key(name)} for name in ("pacs", "lab"))

        for path, methods in paths.items():
            for method in methods:
                status = client.request(method, path).status_code
                assert status == (200 if path in PUBLIC else 401), path
        assert all(client.get(path).is_success for path in PUBLIC)
        wrong = client.post("/predict", json=CASE, headers={"x-api-key": "wrong"})
        assert (wrong.status_code, wrong.headers["www-authenticate"]) == (401, "Bearer")

        bearer = {"authorization": f"bearer {pacs['x-api-key']}"}
        record = f"/predictions/{client.post('/predict', json=CASE, headers=bearer).json()['id']}"
        assert client.get(record, headers=pacs).json()["caller"] == "pacs"
        assert client.get(record, headers=lab).status_code == 404

        for name, key in (("pacs", pacs), ("lab", lab)):
            clinfer("keys", "revoke", name, "--state", server.state)
            eventually(lambda key=key: client.get("/tasks", headers=key).status_code == 401)
    with serving(tmp_path) as server:
        assert server.client.post("/predict", json=CASE).status_code == 401
    assert '"key_refused"' in clinfer("audit", "export", "--state", server.state).stdout
