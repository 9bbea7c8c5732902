from tests.support.firefox import firefox
from tests.support.server import serving


def test_the_main_path(tmp_path, catalog):
    version = catalog.model("glaucoma").version
    with serving(tmp_path) as server, firefox(tmp_path / "profile") as tab:
        key = server.add_key("clinic")
        tab.send("Navigate", url=server.url)
        tab.type("Access key", key)
        tab.click("Continue")
        tab.click("Does this eye have glaucoma", "p")
        eye = {"Your reference": "A1", "Intraocular pressure": "27", "Mean deviation (MD)": "−14,5"}
        for label, text in eye.items():
            tab.type(label, text)
        tab.click("Get the answer")
        tab.find("The answer for A1", "h2")
        tab.click("Second opinions")
        tab.find("Path through the tree")
        (sheet,) = tab.printed()
        assert version in sheet
        assert "14.5 dB" in sheet

        tab.click("Model card", "a")
        tab.find("ROC curve")
        assert all(version in sheet for sheet in tab.printed())

        (tmp_path / "eyes.csv").write_text("iop;md\n25;-9,5\n")
        tab.click("A file of cases", "a")
        tab.choose(tmp_path / "eyes.csv")
        tab.click("Score this file")
        tab.find("Download the results")

        tab.click("One case", "a")
        tab.click("New patient")
        assert tab.value("Intraocular pressure") == ""
        tab.click("Lock")
        tab.find("Locked", "h1")
