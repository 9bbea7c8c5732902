import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from uuid import uuid4

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.algorithms import ECAlgorithm, RSAAlgorithm

from app.application import create_app
from app.auth.tokens import Issuers
from app.runtime import Runtime
from app.settings import Settings
from models.errors import DefinitionError
from tests.support.ehr import field_test, hook
from tests.support.server import clinfer, serving

PUBLIC = "https://cds.invalid/clinfer"
EHR, OTHER = "https://ehr.invalid/", "https://other.invalid/"
DISCOVERY, SERVICE = "/cds-services", "/cds-services/glaucoma"
EC_KEY, OTHERS_KEY = (ec.generate_private_key(ec.SECP384R1()) for _ in range(2))
RSA_KEY = rsa.generate_private_key(65537, 2048)


def jwk(key, kid):
    algorithm = RSAAlgorithm if isinstance(key, rsa.RSAPrivateKey) else ECAlgorithm
    return algorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": kid}


def signed(path=DISCOVERY, key=EC_KEY, alg="ES384", header=None, **changes):
    now = int(time.time())
    claims = {"iss": EHR, "aud": PUBLIC + path, "exp": now + 300, "iat": now, "jti": str(uuid4())}
    claims = {name: value for name, value in (claims | changes).items() if value is not None}
    token = jwt.PyJWS().encode(json.dumps(claims).encode(), key, alg, header or {"kid": "ec"})
    return {"authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    folder = tmp_path_factory.mktemp("issuers")
    ours, others = folder / "ehr.json", folder / "other.json"
    ours.write_text(json.dumps({"keys": [jwk(EC_KEY, "ec"), jwk(RSA_KEY, "rsa")]}))
    others.write_text(json.dumps({"keys": [jwk(OTHERS_KEY, "ec")]}))
    issuers = ["--jwt-issuer", f"{EHR}={ours}", "--jwt-issuer", f"{OTHER}={others}"]
    return folder, *issuers, "--public-url", PUBLIC + "/"


@pytest.fixture(scope="module")
def guarded(arguments):
    with serving(*arguments) as running:
        yield running


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"key": RSA_KEY, "alg": "RS384", "header": {"kid": "rsa"}},
        {"aud": ["urn:x:y", PUBLIC + DISCOVERY]},
        {"header": {"kid": "ec", "jku": "https://ehr.invalid/keys"}},
    ],
)
def test_a_signed_token_is_accepted_once(guarded, changes):
    headers = signed(**changes)
    statuses = [guarded.client.get(DISCOVERY, headers=headers).status_code for _ in range(2)]
    assert statuses == [200, 401]


@pytest.mark.parametrize(
    "changes",
    [
        {"key": None, "alg": "none"},
        {"key": "s" * 48, "alg": "HS384"},
        {"key": OTHERS_KEY},
        {"iss": OTHER},
        {"iss": "https://unknown.invalid/"},
        {"iss": [EHR]},
        {"header": {"kid": "rsa"}},
        {"header": {"kid": "none"}},
        {"header": {"typ": "JWT"}},
        {"header": {"kid": "ec", "typ": "at+jwt"}},
        {"aud": PUBLIC + SERVICE},
        {"exp": int(time.time()) - 1},
        {"exp": "99999999999"},
        {"exp": float("inf")},
        {"iat": int(time.time()) + 10**6},
        {"jti": 7},
        *({claim: None} for claim in ("iss", "aud", "exp", "iat", "jti")),
    ],
    ids=lambda changes: "-".join(changes),
)
def test_any_other_token_is_refused(guarded, changes):
    response = guarded.client.get(DISCOVERY, headers=signed(**changes))
    assert (response.status_code, response.json()["errors"][0]["code"]) == (401, "invalid_token")


def test_text_that_is_no_token_is_refused(guarded):
    for text in ("a.b.c", "..", "W10.W10.W10", "e30.W10."):
        response = guarded.client.get(DISCOVERY, headers={"authorization": f"Bearer {text}"})
        assert response.status_code == 401


@pytest.mark.parametrize("path", ["/tasks", "/fhir/metadata", "/metrics", "/cds-services-2"])
def test_a_token_opens_no_other_route(guarded, path):
    assert guarded.client.get(path, headers=signed(path)).status_code == 401


def test_trusting_an_issuer_shuts_out_callers_with_no_key(guarded):
    assert guarded.client.get(DISCOVERY).status_code == 401
    assert guarded.client.post("/predict", json={}).status_code == 401
    refusal = guarded.client.get("/fhir/metadata")
    assert (refusal.status_code, refusal.json()["issue"][0]["code"]) == (401, "login")
    assert refusal.headers["www-authenticate"] == "Bearer"


def test_an_issuer_counts_as_a_key_for_listening(arguments, tmp_path):
    issuers = {EHR: arguments[0] / "ehr.json"}
    runtime = Runtime(Settings(tmp_path, jwt_issuers=issuers, public_url=PUBLIC))
    access = create_app(runtime).access
    runtime.close()
    assert access.locked
    assert not runtime.keyring.locked


def test_a_used_token_is_refused_by_another_process(guarded, arguments):
    headers = signed()
    assert guarded.client.get(DISCOVERY, headers=headers).status_code == 200
    with serving(*arguments) as second:
        assert second.client.get(DISCOVERY, headers=headers).status_code == 401
        assert second.client.get(DISCOVERY, headers=signed()).status_code == 200


def test_a_token_sent_to_every_replica_at_once_is_accepted_once(arguments, postgres, tmp_path):
    shared = (*arguments[1:], "--audit", postgres.new_database())
    with serving(tmp_path, *shared) as one, serving(tmp_path, *shared, "--workers", 2) as two:
        call = partial(httpx.get, headers=signed(), timeout=120)
        with ThreadPoolExecutor(6) as pool:
            responses = pool.map(call, [one.url + DISCOVERY, two.url + DISCOVERY] * 3)
    assert sorted(response.status_code for response in responses) == [200] + [401] * 5


def test_feedback_is_tied_only_to_the_senders_own_card(guarded):
    client, path = guarded.client, f"{SERVICE}/feedback"
    [card] = client.post(SERVICE, json=hook(*field_test()), headers=signed(SERVICE)).json()["cards"]
    item = {"card": card["uuid"], "outcome": "accepted", "outcomeTimestamp": "2026-12-01T10:00:00Z"}
    for headers, unmatched in ((signed(path), []), (signed(path, OTHERS_KEY, iss=OTHER), [0])):
        receipt = client.post(path, json={"feedback": [item]}, headers=headers).json()
        assert receipt["unmatched"] == unmatched


def test_an_api_key_still_works(guarded):
    headers = {"authorization": f"Bearer {guarded.add_key('ehr')}"}
    assert httpx.get(guarded.url + DISCOVERY, headers=headers).status_code == 200


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("-----BEGIN PUBLIC KEY-----", "cannot be read"),
        (jwk(EC_KEY, "ec"), "no signing key"),
        ({"keys": [jwk(EC_KEY, "ec") | {"use": "enc"}]}, "no signing key"),
        ({"keys": [jwk(EC_KEY, None)]}, "kid of its own"),
        ({"keys": [jwk(EC_KEY, "a"), jwk(RSA_KEY, "a")]}, "kid of its own"),
        ({"keys": [ECAlgorithm.to_jwk(EC_KEY, as_dict=True) | {"kid": "a"}]}, "private"),
        ({"keys": [{"kty": "oct", "k": "c2VjcmV0", "kid": "a"}]}, "shared"),
        ({"keys": [jwk(RSA_KEY, "a") | {"alg": "HS256"}]}, "for signing"),
        ({"keys": [jwk(EC_KEY, "a") | {"x": "AA"}]}, "for signing"),
        ({"keys": [jwk(rsa.generate_private_key(65537, 1024), "a")]}, "2048"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_key_set_is_refused_at_start(tmp_path, content, message):
    path = tmp_path / "keys.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(DefinitionError, match=message):
        Issuers({EHR: path}, PUBLIC)


def test_an_issuer_needs_a_public_url(arguments, tmp_path):
    result = clinfer("serve", "--port", "0", "--state", tmp_path, *arguments[1:3])
    assert result.returncode == 1
    assert "--public-url" in result.stderr


def test_serving_loads_no_jwt_or_fhir_library_unasked():
    code = "import sys, app.server; print(*{'jwt', 'cryptography', 'fhir'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
