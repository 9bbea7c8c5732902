import time
import uuid
from hashlib import sha256

from hypothesis import given
from hypothesis import strategies as st

from app.audit.chain import ORIGIN, digested, follows, linked
from app.audit.entry import Entry, new_ids
from tests.support.audit import predictions

any_text = st.text(st.characters(categories=["L", "Cc", "Cs", "P"]))


def test_ids_are_distinct_uuid7s_that_carry_the_time():
    before = time.time_ns() // 10**6
    made = new_ids(2000)
    parsed = [uuid.UUID(text) for text in made]
    assert [str(id_) for id_ in parsed] == made
    assert len(set(made)) == 2000
    assert {(id_.version, id_.variant) for id_ in parsed} == {(7, uuid.RFC_4122)}
    assert before <= parsed[0].int >> 80 <= time.time_ns() // 10**6
    assert new_ids(0) == []


def test_all_74_random_bits_vary():
    numbers = [uuid.UUID(text).int for text in new_ids(2000)]
    assert sum(800 < sum(n >> bit & 1 for n in numbers) < 1200 for bit in range(80)) == 74


@given(any_text)
def test_any_text_becomes_storable_and_plain_text_is_untouched(reference):
    [row] = zip(*linked(ORIGIN, digested(predictions(1, reference=reference))), strict=True)
    assert b"\0" not in row[8].encode()
    assert follows(ORIGIN.hash, row)
    if not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in reference):
        assert row[8] == reference


def test_the_hash_is_the_documented_one():
    """Stored trails depend on these very bytes."""
    entry = Entry("i", 5, "k", "c", "/r", None, "m", "v", 'é"\\\n\x01\x7f😀', b"{}", b"[]")
    start = '["i",5,"k","c","/r",null,"m","v","é\\"\\\\\\n\\u0001\x7f😀",2'

    def hash_of(content):
        return sha256(bytes(32) + sha256(content.encode()).digest()).digest()

    assert follows(ORIGIN.hash, (*entry, None, hash_of(start + "]{}[]"), 1))  # Schema 1.
    entry = Entry(*entry[:11], "p", "left", "l", "2026-01-02", "{}", "u", 1, "j")
    [(*fields, salt, hash_, _)] = zip(*linked(ORIGIN, digested([entry])), strict=True)
    assert (tuple(fields), len(bytes.fromhex(salt))) == (entry, 16)
    assert hash_ == hash_of(f'{start},"p","left","l","2026-01-02","{{}}","u",1,"j","{salt}"]{{}}[]')
