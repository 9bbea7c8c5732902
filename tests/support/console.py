"""The console, driven as a user would: by the words on the page."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import printed

# Ids and hashes are long enough that they may be broken.
_BROKEN_WORDS = """() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const [range, broken] = [new Range(), []];
    while (texts.nextNode()) {
        for (const word of texts.currentNode.data.matchAll(/(?<!\\S)[\\w.%]{2,20}(?!\\S)/g)) {
            range.setStart(texts.currentNode, word.index);
            range.setEnd(texts.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""


class Console:
    def __init__(self, page, url):
        self.page, self.url = page, url
        self.faults, self.requests = [], []
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        page.on("console", self._note)
        page.on("request", lambda request: self.requests.append(request))
        self.answer = page.locator(".answer")
        self.alert = page.get_by_role("alert")

    def _note(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    @property
    def predictions(self):
        """What was sent to POST /predict."""
        return [sent.post_data_json for sent in self.requests if sent.url.endswith("/predict")]

    def open(self, view="", url=None):
        self.page.goto(f"{url or self.url}/#/{view}")

    def click(self, name):
        self.page.get_by_role("button", name=name).last.click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def enter(self, values):
        for label, text in values.items():
            self.field(label).fill(text)

    def ask(self):
        """The service's own answer, once the page shows it."""
        with self.page.expect_response(lambda got: got.url.endswith("/predict") and got.ok) as sent:
            self.click("Get the answer")
        answer = sent.value.json()
        expect(self.answer).to_contain_text(answer["id"])
        return answer

    def ask_example(self, task, url=None):
        self.open(f"{task}/case", url)
        self.click("Load an example")
        return self.ask()

    def ask_others(self):
        self.click("Second opinions")
        expect(self.page.locator(".opinion").first).to_be_visible()

    def choose(self, content, name="clinic.csv", button="Choose a file"):
        with self.page.expect_file_chooser() as chooser:
            self.click(button)
        chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})

    def upload(self, content, name="clinic.csv"):
        """Scores a file that raises no question."""
        self.choose(content, name)
        self.click("Score this file")

    def download(self, name):
        with self.page.expect_download() as saved:
            self.click(name)
        return saved.value

    def follow(self, name):
        self.page.get_by_role("link", name=name).first.click()

    def give_key(self, key):
        self.field("Access key").fill(key)
        self.click("Continue")

    def printed(self, paper="A4"):
        """The text of each page."""
        return printed(self.page, paper)

    def check_usable(self):
        """axe-core finds no fault, no word is broken, and nothing spills past the window."""
        results = Axe().run(self.page)
        assert results.violations_count == 0, results.generate_report()
        assert self.page.evaluate(_BROKEN_WORDS) == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
