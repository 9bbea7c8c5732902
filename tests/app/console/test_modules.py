"""The console's pure functions, run in the browser."""

import csv
import io
import math

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from models.tasks.field import Field

ANY_NUMBER = Field(name="x", label="x", min=-1e9, max=1e9)


@pytest.fixture(scope="module")
def page(browser, server):
    with browser.new_page() as tab:
        tab.goto(server.url)
        yield tab


def call(page, module, name, argument):
    script = """async ([module, name, argument]) => {
        const result = (await import(`./static/console/${module}.js`))[name](argument);
        return typeof result === "string" ? result : [...result];
    }"""
    return page.evaluate(script, [module, name, argument])


def read(page, typed):
    """The number that the service takes typed text for, or None if it refuses it."""
    number = ANY_NUMBER.parse(call(page, "case/typing", "asSent", typed))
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


@given(st.lists(st.lists(st.text('a é",\n'), min_size=2, max_size=4), max_size=4))
def test_any_table_is_read_back(page, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    assert call(page, "file/csv", "records", text.getvalue()) == rows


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
