import re
import subprocess
import sys
from pathlib import Path

import pytest

from app.auth.sign_in.policy import SignInPolicy
from app.auth.sign_in.provider import Provider
from app.auth.sign_in.site import SESSION_COOKIE, Site
from models.errors import DefinitionError

MANUAL = Path(__file__).parents[4] / "docs" / "sign-in.md"


@pytest.fixture
def documented(tmp_path):
    text = re.search(r"```toml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]

    def read(old="", new=""):
        assert old in text
        (tmp_path / "sign-in.toml").write_text(text.replace(old, new), encoding="utf-8-sig")
        return SignInPolicy.read(tmp_path / "sign-in.toml")

    return read


def test_the_manuals_file(documented, tmp_path):
    policy = documented()
    assert policy.ca_file == tmp_path / "hospital-ca.pem"
    assert policy.rights_of(["Clinicians"]) == set()
    assert policy.rights_of(["Eye clinic", "Safety officers"]) == {
        *("records", "outcomes", "monitoring")
    }
    assert policy.rights_of(["clinicians", "Canteen"]) is None
    with pytest.raises(DefinitionError, match=r"hospital-ca\.pem cannot be read"):
        Provider(policy, "https://clinfer.example.org/sign-in/callback")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("https://login", "http://login", "issuer: .*https://HOST"),
        ("https://login", "login", "issuer: .*https://HOST"),
        ('/staff"', '/staff/.well-known/openid-configuration"', "leave out /.well-known/"),
        ('"monitoring"', '"monitor"', "Safety officers.*'monitoring'"),
        ("client_id", "client", "client_id: Field required"),
        ("[groups]", 'client_secret = "x"\n[groups]', "client_secret: Extra"),
    ],
)
def test_a_mistake_is_named(documented, old, new, said):
    with pytest.raises(DefinitionError, match=said):
        documented(old, new)


@pytest.mark.parametrize("url", [None, "http://clinfer.example.org"])
def test_a_session_never_crosses_a_network_in_clear_text(url):
    with pytest.raises(DefinitionError, match="--public-url"):
        Site(url)


@pytest.mark.parametrize(
    ("url", "prefix", "path", "secure"),
    [
        ("https://example.org", "__Host-", "/", "; Secure"),
        ("https://example.org/a/b", "__Secure-", "/a/b/", "; Secure"),
        ("http://localhost:8000", "", "/", ""),
    ],
)
def test_the_cookie_is_as_narrow_as_the_address_allows(url, prefix, path, secure):
    expected = f"{prefix}clinfer-session=x; Path={path}; HttpOnly; SameSite=Strict{secure}"
    assert Site(url).set_cookie(SESSION_COOKIE, "x") == expected


def test_a_service_with_no_provider_loads_none_of_this(tmp_path):
    script = (
        "import pathlib, sys, app.application, app.runtime, app.settings;"
        "settings = app.settings.Settings(pathlib.Path(sys.argv[1]));"
        "app.application.create_app(app.runtime.Runtime(settings));"
        "print([name for name in sys.modules if 'authlib' in name or 'sign_in' in name])"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "[]\n"
