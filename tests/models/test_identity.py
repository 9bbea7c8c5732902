import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.identity import ANONYMOUS, CaseIdentity, read_identity


@pytest.mark.parametrize(
    ("key", "sent", "kept"),
    [
        ("patient", " 00123\t", "00123"),
        ("patient", "\ufeffMRN\u00a0e\u03011\u200b", "MRN é1"),
        ("patient", " ", None),
        ("side", "Left ", "left"),
        ("lesion", 2, "2"),
        ("date", "20240229", "2024-02-29"),
        ("date", "2024-03-01T23:30:00-08:00", "2024-03-01"),
        ("date", "", None),
        ("groups", {"sex": " female", "ward": 7, "a": None}, {"sex": "female", "ward": "7"}),
        ("groups", {}, None),
        ("features", 1, None),
    ],
)
def test_untidy_values_are_kept_in_one_spelling(key, sent, kept):
    assert read_identity({key: sent}) == (CaseIdentity(**{key: kept}) if kept else ANONYMOUS, [])


@pytest.mark.parametrize(
    ("key", "sent", "code"),
    [
        ("patient", 123, "wrong_type"),
        ("patient", "x" * 129, "too_long"),
        ("patient", "a\0b", "not_printable"),
        ("patient", "\ud800", "not_printable"),
        ("side", "both", "unknown_side"),
        ("lesion", True, "wrong_type"),
        ("date", "03/04/2024", "not_a_date"),
        ("date", "2024-W10", "not_a_date"),
        ("date", "2023-02-29", "not_a_date"),
        ("date", "2924-03-01", "out_of_range"),
        ("date", "0001-01-01", "out_of_range"),
        ("groups", ["sex"], "wrong_type"),
        ("groups", {"sex": ["f"]}, "wrong_type"),
        ("groups", dict.fromkeys("abcdefghi", "x"), "too_many_groups"),
        ("groups", {"a": "x", "a ": "y"}, "bad_group_name"),
    ],
)
def test_an_unusable_value_is_named(key, sent, code):
    identity, [fault] = read_identity({key: sent})
    assert (identity, fault.field, fault.code) == (ANONYMOUS, key, code)


values = st.none() | st.integers() | st.text(max_size=20) | st.dates().map(str)


@given(st.fixed_dictionaries(dict.fromkeys(CaseIdentity._fields, values)))
def test_what_was_kept_reads_back_unchanged(sent):
    identity, _ = read_identity(sent)
    assert read_identity(identity._asdict()) == (identity, [])
