"""A real OpenID Connect provider, and a site that signs in through it."""

import json
import re
import shutil
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
import tomli_w
import trustme

from tests.support.proxy import Proxy, free_port, proxying
from tests.support.server import Server, serving

FOLDER = Path(__file__).parent
SECRET = "a secret: with + and %20"
GROUPS = {
    "Clinicians": [],
    "CN=Eye clinic,OU=Groups": ["records"],
    "Registry": ["outcomes"],
    "Safety": ["monitoring"],
}
PEOPLE = {
    "ada": {"groups": ["Clinicians", "Canteen"]},
    "bea": {"groups": ["CN=Eye clinic,OU=Groups"]},
    "cem": {"groups": ["Registry"]},
    "dov": {"groups": "Safety"},
    "zoë": {"groups": list(GROUPS)},
    "porter": {"groups": ["Canteen", "clinicians"]},
    "visitor": {},
}


@dataclass
class Provider:
    issuer: str
    ca_file: Path
    settings_file: Path
    redirect_uris: list[str]

    def configure(self, auth_method="client_secret_basic", **settings):
        """Back to the usual settings, but for these. provider.js says what they do."""
        client = {
            "client_id": "clinfer",
            "client_secret": SECRET,
            "redirect_uris": self.redirect_uris,
            "token_endpoint_auth_method": auth_method,
        }
        usual = {"clients": [client], "people": PEOPLE, "key": "first"}
        self.settings_file.write_text(json.dumps(usual | settings))
        trust = ssl.create_default_context(cafile=self.ca_file)
        httpx.post(f"{self.issuer}/reconfigure", verify=trust, trust_env=False, timeout=120)


@contextmanager
def providing(folder, address=None):
    """Over TLS, with a certificate from an authority that no system trusts.

    It is on loopback, unless containers must reach it at `address`, their network's gateway.
    """
    if not shutil.which("node") or not (FOLDER / "node_modules").exists():
        pytest.skip("needs Node.js, and `npm install --prefix tests/support/provider`")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "hospital-ca.pem")
    pem = (
        authority.issue_cert(address or "localhost").private_key_and_cert_chain_pem.bytes().decode()
    )
    settings = folder / "provider.json"
    settings.write_text(json.dumps({"tls": {"key": pem, "cert": pem}, "address": address}))
    command = ["node", FOLDER / "provider.js", settings]
    with (
        (folder / "provider.log").open("wb") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process,
    ):
        try:
            issuer = next(line.split()[1] for line in process.stdout if line.startswith("issuer "))
            yield Provider(issuer, folder / "hospital-ca.pem", settings, [])
        finally:
            process.kill()


def write_policy(folder, provider, **settings):
    usual = {"issuer": provider.issuer, "client_id": "clinfer", "groups": GROUPS}
    shutil.copy(provider.ca_file, folder / "ca.pem")
    policy = usual | {"ca_file": "ca.pem"} | settings
    (folder / "sign-in.toml").write_text(tomli_w.dumps(policy), encoding="utf-8")
    return folder / "sign-in.toml"


@dataclass
class Hospital:
    url: str
    replicas: list[Server]
    provider: Provider
    proxy: Proxy

    def browser(self):
        """An HTTP client with a cookie jar of its own."""
        self.proxy.trust.load_verify_locations(self.provider.ca_file)
        return httpx.Client(
            base_url=self.url, verify=self.proxy.trust, trust_env=False, timeout=120
        )

    def sign_in(self, browser, name, query=""):
        """The last response that an HTTP client gets, as it signs in the way a browser would."""
        response = browser.get(f"{self.url}/sign-in{query}", follow_redirects=True)
        if "/interaction/" in response.url.path:
            response = browser.post(response.url, data={"login": name}, follow_redirects=True)
        # When somebody else was signed in there, the provider has a script post this form.
        if action := re.search(r'<form method="post" action="(.+?)"', response.text):
            fields = dict(re.findall(r'name="(\w+)" value="(.*?)"', response.text))
            response = browser.post(action[1], data=fields, follow_redirects=True)
        return response


@contextmanager
def hospital(folder, provider, *arguments, replicas=1, prefix="", env=None, **policy):
    """Servers that share a trail, behind the shipped proxy. `policy` is for the sign-in file."""
    port = free_port()
    url = f"https://127.0.0.1:{port}{prefix}"
    flags = ["--sign-in", write_policy(folder, provider, **policy), "--public-url", url, *arguments]
    env = {"CLINFER_SIGN_IN_SECRET": SECRET} | (env or {})
    provider.redirect_uris.append(f"{url}/sign-in/callback")
    provider.configure()
    with ExitStack() as stack:
        servers = [stack.enter_context(serving(folder, *flags, env=env)) for _ in range(replicas)]
        ports = [server.port for server in servers]
        proxy = stack.enter_context(proxying(folder, *ports, port=port, prefix=prefix))
        yield Hospital(url, servers, provider, proxy)
