"""The whole flow, against a real provider, with an HTTP client in the browser's place."""

import time

import httpx
import pytest
import trustme

from app.audit.records import Filter
from app.audit.store import open_store
from tests.support.audit import exported
from tests.support.provider import hospital

SESSION = "__Secure-clinfer-session"


def records(site, kind):
    with open_store(site.replicas[0].state, None) as store:
        return exported(store, Filter(kind=kind))


def code(response):
    return response.status_code, response.json()["errors"][0]["code"]


def is_signed_in(visitor):
    return visitor.get("/session").status_code == 200


def logged(site):
    return site.replicas[0].log.read_text()


def test_a_person_signs_in_and_is_named_in_the_trail(site, visitor, catalog):
    assert code(visitor.get("/tasks")) == (401, "sign_in_required")
    arrived = site.sign_in(visitor, "zoë", "?next=%23/glaucoma")
    assert str(arrived.url) == f"{site.url}/#/glaucoma"
    caller = f"oidc:{site.provider.issuer}#id-zoë"
    assert visitor.get("/session").json() == {
        "name": caller,
        "user": "zoë",
        "rights": ["monitoring", "outcomes", "records"],
        "audit": True,
        "idle_seconds": 900,
    }
    case = {"task": "glaucoma", "features": catalog.task("glaucoma").example}
    answer = visitor.post("/predict", json=case).json()
    record = visitor.get(f"/predictions/{answer['id']}").json()
    assert (record["caller"], record["user"]) == (caller, "zoë")
    assert records(site, "read")[-1]["user"] == records(site, "signed_in")[-1]["user"] == "zoë"
    assert visitor.cookies[SESSION] not in logged(site) + site.proxy.log.read_text()


def test_signing_out_ends_the_session_on_every_replica(site, visitor):
    site.sign_in(visitor, "ada")
    copied = {"cookie": f"other={{bad value; {SESSION}={visitor.cookies[SESSION]}"}
    for replica in site.replicas:
        assert replica.client.get("/tasks", headers=copied).status_code == 200
    for _ in range(2):
        assert visitor.post("/sign-out").status_code == 200
    assert SESSION not in visitor.cookies
    for replica in site.replicas:
        assert code(replica.client.get("/tasks", headers=copied)) == (401, "session_ended")
    assert records(site, "signed_out")[-1]["user"] == "ada"


def test_the_next_person_is_asked_who_they_are(site, visitor):
    site.sign_in(visitor, "ada")
    visitor.post("/sign-out")
    site.sign_in(visitor, "bea")
    assert visitor.get("/session").json()["user"] == "bea"


def test_a_session_at_the_provider_is_enough_the_first_time(site, visitor):
    site.sign_in(visitor, "ada")
    visitor.cookies.clear(domain="127.0.0.1")
    assert str(visitor.get("/sign-in", follow_redirects=True).url) == f"{site.url}/"
    assert is_signed_in(visitor)


@pytest.mark.parametrize("name", ["porter", "visitor"])
def test_a_person_in_no_listed_group_is_refused(site, visitor, name):
    response = site.sign_in(visitor, name)
    assert response.status_code == 403
    assert "Your account has no access" in response.text
    assert not is_signed_in(visitor)
    assert records(site, "sign_in_refused")[-1]["user"] == name


@pytest.mark.parametrize(
    ("alter", "cause"),
    [
        ({"claims": {"aud": "another-application"}}, "aud"),
        ({"claims": {"aud": ["clinfer", "another"], "azp": "another"}}, "azp"),
        ({"claims": {"iss": "https://localhost/another"}}, "iss"),
        ({"claims": {"exp": int(time.time()) - 3600}}, "expired"),
        ({"claims": {"nonce": "of another sign-in"}}, "nonce"),
        ({"claims": {"sub": "id-bea"}}, "UserInfo sub"),
        ({"signed_by": "unpublished"}, "signature"),
        ({"header": {"alg": "none"}}, "algorithm"),
    ],
)
def test_a_token_that_is_not_right_is_refused(site, visitor, alter, cause):
    site.provider.configure(alter=alter)
    assert site.sign_in(visitor, "ada").status_code == 502
    assert not is_signed_in(visitor)
    assert cause in [line for line in logged(site).splitlines() if "sign-in failed" in line][-1]


def test_a_provider_that_does_not_ask_again_is_noticed(site, visitor):
    site.sign_in(visitor, "ada")
    visitor.post("/sign-out")
    site.provider.configure(ignores_prompt=True, alter={"claims": {"auth_time": time.time() - 600}})
    assert site.sign_in(visitor, "ada").status_code == 502
    assert "prompt=login" in logged(site)


def test_a_new_key_counts_at_once_and_a_withdrawn_one_no_longer(site, visitor):
    assert site.sign_in(visitor, "ada").status_code == 200
    site.provider.configure(key="second")
    assert is_signed_in(visitor)
    assert site.sign_in(visitor, "ada").status_code == 200
    site.provider.configure(key="second", alter={"header": {"kid": "first"}, "signed_by": "first"})
    assert site.sign_in(visitor, "ada").status_code == 502


def test_sessions_go_on_while_the_provider_is_down(site, visitor):
    site.sign_in(visitor, "ada")
    site.provider.configure(down=True)
    response = site.sign_in(visitor, "ada")
    assert response.status_code == 503
    assert "sign-in cannot be reached" in response.text
    assert is_signed_in(visitor)
    assert visitor.get("/health/ready").status_code == 200
    assert visitor.post("/sign-out").status_code == 200


@pytest.mark.parametrize(
    "settings", [{"claims_in_id_token": True}, {"auth_method": "client_secret_post"}]
)
def test_other_habits_of_providers(site, visitor, settings):
    site.provider.configure(**settings)
    site.sign_in(visitor, "dov")
    assert visitor.get("/session").json()["rights"] == ["monitoring"]


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(site, visitor):
    login = visitor.get("/sign-in", follow_redirects=True)
    response = visitor.post(login.url, data={"login": "ada"})
    callback = visitor.get(response.headers["location"]).headers["location"]
    with site.browser() as other:
        assert other.get(callback).status_code == 400
        other.get("/sign-in", follow_redirects=True)
        assert other.get(callback).status_code == 400
        assert not is_signed_in(other)
    assert visitor.get(callback).status_code == 303
    assert visitor.get(callback).status_code == 400


def test_cancelling_says_so(site, visitor):
    login = visitor.get("/sign-in", follow_redirects=True)
    response = visitor.post(login.url, data={"cancel": "1"}, follow_redirects=True)
    assert (response.status_code, "You were not signed in" in response.text) == (403, True)


@pytest.mark.parametrize("destination", ["https://localhost/", "//localhost", "#" + "é" * 400])
def test_only_the_console_is_come_back_to(site, visitor, destination):
    query = f"?{httpx.QueryParams(next=destination)}"
    assert str(site.sign_in(visitor, "ada", query).url) == f"{site.url}/"


@pytest.mark.parametrize(
    "headers",
    [
        {"sec-fetch-site": "same-site"},
        {"sec-fetch-site": "cross-site"},
        {"origin": "https://127.0.0.1"},
        {"origin": "null"},
    ],
)
def test_a_session_serves_no_other_site(site, visitor, headers):
    site.sign_in(visitor, "ada")
    for path in ("/predictions/search", "/sign-out"):
        assert code(visitor.post(path, json={}, headers=headers)) == (403, "cross_site")
    own = {"origin": site.proxy.url}
    assert visitor.post("/predictions/search", json={}, headers=own).status_code == 200


def test_a_wrong_key_is_not_made_good_by_a_session(site, visitor):
    site.sign_in(visitor, "ada")
    assert code(visitor.get("/tasks", headers={"x-api-key": "wrong"})) == (401, "invalid_key")


def test_with_a_provider_a_local_caller_is_nobody(site):
    assert code(site.replicas[0].client.get("/tasks")) == (401, "sign_in_required")


def test_without_a_provider_there_is_no_sign_in(server):
    assert server.client.get("/sign-in").status_code == 404
    session = server.client.get("/session").json()
    assert (session["user"], session["idle_seconds"]) == (None, None)


def test_a_public_client_with_nested_groups_and_no_prefix(tmp_path, provider):
    env = {"CLINFER_SIGN_IN_SECRET": ""}
    with (
        hospital(tmp_path, provider, env=env, groups_claim="realm_access.roles") as site,
        site.browser() as visitor,
    ):
        people = {"kim": {"realm_access": {"roles": ["Registry"]}}}
        provider.configure(auth_method="none", people=people)
        site.sign_in(visitor, "kim")
        assert visitor.get("/session").json()["rights"] == ["outcomes"]
        assert "__Host-clinfer-session" in visitor.cookies


def test_a_provider_from_another_authority_is_not_trusted(tmp_path, provider):
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    with hospital(tmp_path, provider, ca_file="other.pem") as site, site.browser() as visitor:
        assert site.sign_in(visitor, "ada").status_code == 503
        assert "CERTIFICATE_VERIFY_FAILED" in logged(site)
