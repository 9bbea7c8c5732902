"""The system's Firefox, driven by the words on the page.

Playwright drives only its own build, Debian has no geckodriver, and Mozilla's Python client needs
telnetlib, which Python has dropped. So this speaks Firefox's Marionette protocol itself.
"""

import base64
import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.browser import sheets_of
from tests.support.server import eventually


class FirefoxTab:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # Its greeting.
        self.send("NewSession")
        self.send("SetTimeouts", implicit=60_000)

    def _receive(self):
        """A message is its length, a colon, and JSON."""
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error["message"]
        return result.get("value")

    def _element(self, xpath):
        return self.send("FindElement", using="xpath", value=xpath)

    def _field(self, label):
        (id_,) = self._element(f"//*[@id = //label[. = '{label}']/@for]").values()
        return id_

    def find(self, words, tag="*"):
        """Waits until they are there."""
        return self._element(f"//{tag}[text()[contains(., '{words}')]]")

    def click(self, words, tag="button"):
        element = self.find(words, tag)
        centre = "arguments[0].scrollIntoView({ block: 'center' })"
        self.send("ExecuteScript", script=centre, args=[element])
        self.send("ElementClick", id=next(iter(element.values())))

    def type(self, label, text):
        self.send("ElementSendKeys", id=self._field(label), text=text)

    def choose(self, path):
        (id_,) = self._element("//input[@type = 'file']").values()
        self.send("ElementSendKeys", id=id_, text=str(path))

    def value(self, label):
        return self.send("GetElementProperty", id=self._field(label), name="value")

    def printed(self):
        return sheets_of(base64.b64decode(self.send("Print")))


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("needs Firefox on PATH")
    profile.mkdir()
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    port_file = profile / "MarionetteActivePort"
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = eventually(lambda: port_file.exists() and port_file.read_text(), seconds=180)
            with (
                socket.create_connection(("127.0.0.1", int(port)), timeout=180) as connection,
                connection.makefile("rwb") as stream,
            ):
                yield FirefoxTab(stream)
        finally:
            process.terminate()
