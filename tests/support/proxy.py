"""Real Caddy with the shipped Caddyfile, on a free loopback port."""

import re
import shutil
import socket
import ssl
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.server import eventually

CADDYFILE = Path(__file__).parents[2] / "deploy" / "Caddyfile"


@dataclass
class Proxy:
    port: int
    trust: ssl.SSLContext
    log: Path
    process: subprocess.Popen

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    def handshakes(self, name):
        """Whether a caller that asks for `name` gets a certificate that it trusts for it."""
        try:
            with socket.create_connection(("127.0.0.1", self.port)) as plain:
                self.trust.wrap_socket(plain, server_hostname=name).close()
        except OSError:
            return False
        return True


def caddy_version():
    version = subprocess.run(["caddy", "version"], capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def caddyfile_for(folder):
    """The shipped one, less what the Caddy of Debian 12 and 13 does not know."""
    if caddy_version() >= (2, 10):
        return CADDYFILE
    newer = r"network_proxy none|request_buffers .*|lb_retry_match \{\n(.*\n)+?\s*\}"
    (folder / "Caddyfile").write_text(re.sub(newer, "", CADDYFILE.read_text()))
    return folder / "Caddyfile"


def with_prefix(caddyfile, folder, prefix):
    """As a hospital's own proxy: nothing outside `prefix`, and each replica in its turn."""
    mode = "import {$PROXY_MODE:single}"
    inside = f"handle_path {prefix}/* {{\n{mode}\n}}\nhandle {{\nrespond 404\n}}"
    text = caddyfile.read_text().replace(mode, inside).replace("least_conn", "round_robin")
    (folder / "Caddyfile").write_text(text)
    return folder / "Caddyfile"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def proxying(folder, *ports, trusted=None, port=None, prefix="", **settings):
    """In front of one server's port, or two replicas'. `trusted` is a CA other than Caddy's own."""
    if not (caddy := shutil.which("caddy")):
        pytest.skip("Caddy is not installed")
    port = port or free_port()
    upstreams = zip(("PROXY_UPSTREAM", "PROXY_UPSTREAM_2"), ports, strict=False)
    environment = {
        "HOME": str(folder),
        "XDG_DATA_HOME": str(folder),
        "PROXY_BIND": "127.0.0.1",
        "PROXY_LISTEN": str(port),
        "PROXY_MODE": "single" if len(ports) == 1 else "replicas",
        **{name: f"127.0.0.1:{upstream}" for name, upstream in upstreams},
        **settings,
    }
    log, root = folder / "proxy.log", trusted or folder / "caddy/pki/authorities/local/root.crt"
    caddyfile = caddyfile_for(folder)
    if prefix:
        caddyfile = with_prefix(caddyfile, folder, prefix)
    command = [caddy, "run", "--config", caddyfile, "--adapter", "caddyfile"]
    with (
        log.open("ab") as errors,
        subprocess.Popen(command, stderr=errors, cwd=folder, env=environment) as process,
    ):
        try:
            eventually(lambda: process.poll() is not None or "serving initial" in log.read_text())
            assert process.poll() is None, log.read_text()
            proxy = Proxy(port, ssl.create_default_context(cafile=root), log, process)
            names = settings.get("PROXY_NAME", "localhost"), settings.get("PROXY_IP", "127.0.0.1")
            eventually(lambda: all(map(proxy.handshakes, names[:1] if trusted else names)))
            yield proxy
        finally:
            process.kill()
