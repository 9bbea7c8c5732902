"""The console's pure functions, run in the browser."""

import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from models.reports.glossary import FLAGS
from models.review.flags import CODES
from models.tasks.field import Field

ANY_NUMBER = Field(name="md", label="Mean deviation", unit="dB", min=-1e9, max=1e9)


@pytest.fixture(scope="module")
def page(browser, server):
    with browser.new_page() as tab:
        tab.goto(server.url)
        yield tab


def call(page, module, name, *arguments):
    script = """async ([module, name, given]) => {
        return (await import(`./static/console/${module}.js`))[name](...given);
    }"""
    return page.evaluate(script, [module, name, list(arguments)])


def read(page, typed):
    """The number that the service takes typed text for, or None if it refuses it."""
    number = ANY_NUMBER.parse(call(page, "case/typing", "asSent", typed, ANY_NUMBER.model_dump()))
    return number if isinstance(number, float) else None


@pytest.mark.parametrize(
    ("typed", "number"),
    [
        *{"1,5": 1.5, " −7,25 ": -7.25, ",5": 0.5, "0,123": 0.123, "1234,567": 1234.567}.items(),
        *dict.fromkeys(["1,234", "-12,500", "1,234.5", "1.234,5", "1,2,3", "1 234", "10²"]).items(),
    ],
)
def test_a_comma_is_read_or_refused(page, typed, number):
    assert read(page, typed) == number


@pytest.mark.parametrize(
    "typed",
    [
        *(f"{dash}7.5" for dash in "\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe63\uff0d"),
        *(f"-{space}7.5" for space in " \u00a0\u2009\u202f"),
        *(f"{unseen}-7.5{unseen}" for unseen in "\u200b\u200e\u2060\ufeff\u00ad\u202c"),
        *["-\uff17\uff0e\uff15", "-7.5 dB", "MD -7.5", "MD-7,5dB", "Mean deviation: -7.5 db"],
    ],
)
def test_a_pasted_number_is_read(page, typed):
    assert read(page, typed) == -7.5


@pytest.mark.parametrize("typed", ["PSD 7.5", "7.5 mm", "MD - 7.5", "7-5", "--7", "<7", "dB", "—"])
def test_what_may_not_be_this_number_is_refused(page, typed):
    assert read(page, typed) is None


@given(st.integers(-(10**7), 10**7), st.integers(0, 4))
def test_a_number_with_commas_of_either_kind_is_never_misread(page, digits, places):
    number = digits / 10**places
    for typed in (f"{number:,.{places}f}", f"{number:.{places}f}".replace(".", ",")):
        found = read(page, typed)
        assert found is None or math.isclose(found, number)


@given(st.floats(0, 1))
@example(0.0)
@example(0.004)
@example(0.996)
@example(1.0)
def test_a_probability_is_never_certain(page, share):
    shown = call(page, "ui/format", "percent", share)
    if 0.01 <= share <= 0.99:
        assert abs(int(shown.removesuffix("%")) - share * 100) <= 0.5
    else:
        assert shown == ("<1%" if share < 0.5 else ">99%")


def test_work_that_finishes_late_is_not_shown(page):
    script = """async () => {
        const slot = new (await import("./static/console/ui/slot.js")).Slot();
        const load = (work) => slot.load({ work, render: String, recover: String });
        const [slow, failing] = [Promise.withResolvers(), Promise.withResolvers()];
        const older = [load(() => slow.promise), load(() => failing.promise)];
        await load(async () => "newest");
        slow.resolve("stale");
        failing.reject("stale error");
        await Promise.all(older);
        return slot.element.textContent;
    }"""
    assert page.evaluate(script) == "newest"


def test_flags_have_the_names_that_the_card_gives_them(page):
    for code in CODES:
        assert call(page, "answer/flags", "flagName", {"code": code}) == FLAGS[code].label
