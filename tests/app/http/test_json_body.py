"""A body that is parsed in turns reads exactly as it does whole, whatever is in it."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.http import json_body
from app.http.json_body import parse_json, parse_json_in_turns
from models.errors import InputError

# Pieces of JSON, and text that looks like the place between two cases.
SCRAPS = ['{"a":1}', '{"a":"},{"}', '{"a":[{},{}]}', '{"a":" :"}', "[]", "7", "NaN", ""]
SCRAPS += ['{"a":1,"a":2}', '{"a":{"b":1,"b"\t:2}}', '{"a":[{"b":1,"b":2}]}']
JOINTS = [",", ",", ",", " ,\n ", "", '],"cases":[', '],"more":[', ']},"cases":[']
OPENINGS = ['{"cases":[', '\ufeff{"task":"x", "cases" : [', '{"x":{"cases":[', '{"x\\"cases":[']
CLOSINGS = ["]}", '],"task":"y"}', "]}}", ",]}", "]", "]} x"]


@pytest.fixture(autouse=True, scope="module")
def _small_pieces():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_body, "_PIECE_BYTES", 16)
        yield


def outcome(parse, body):
    try:
        return json.dumps(parse(body))
    except InputError as error:
        return error.faults


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(OPENINGS),
    st.lists(st.tuples(st.sampled_from(SCRAPS), st.sampled_from(JOINTS)), max_size=2),
    st.integers(0, 6),
    st.sampled_from(CLOSINGS),
)
def test_turns_change_neither_the_value_nor_the_fault(opening, middle, count, closing):
    plain = [f'{{"n":{n}}},' for n in range(count)]
    body = "".join([opening, *plain, *map("".join, middle), *plain, "{}", closing]).encode()
    in_turns = outcome(lambda body: asyncio.run(parse_json_in_turns(body, "cases")), body)
    assert in_turns == outcome(parse_json, body)


def test_other_work_goes_on_while_a_long_list_is_parsed():
    sent = {"task": "x", "cases": [{"n": n} for n in range(50)]}

    async def scenario():
        parsing = asyncio.create_task(parse_json_in_turns(json.dumps(sent).encode(), "cases"))
        turns = 0
        while not parsing.done():
            turns += 1
            await asyncio.sleep(0)
        return parsing.result(), turns

    parsed, turns = asyncio.run(scenario())
    assert parsed == sent
    assert turns > 20
