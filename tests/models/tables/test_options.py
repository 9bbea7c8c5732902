import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.errors import InputError
from models.tables.options import ReadOptions

texts = st.lists(st.text(max_size=8), max_size=3)


@given(
    st.builds(ReadOptions, map=texts, missing=texts, header_row=st.none() | st.integers(0, 9)),
    texts,
)
def test_a_profile_keeps_every_choice(options, classes):
    options = options.model_copy(update={"classes": classes, "followed_up": True})
    assert ReadOptions.from_profile(options.as_profile().encode()) == options


def test_a_profile_as_people_type_it():
    typed = (
        b'\xef\xbb\xbfheader-row = 2\nsheet = 1\nabsent = "all"\nmissing = [999]\nclass = ["0=a"]\n'
    )
    expected = ReadOptions(
        header_row=2, sheet="1", absent=["all"], missing=["999"], classes=["0=a"]
    )
    assert ReadOptions.from_profile(typed) == expected


@pytest.mark.parametrize("content", [b"mpa = []", b"decimal = 'dot'", b"map = [", b"\xff"])
def test_a_bad_profile_is_refused(content):
    with pytest.raises(InputError, match="The profile is not"):
        ReadOptions.from_profile(content)


def test_flags_add_to_a_profile_and_outrank_it():
    profile = ReadOptions(map=["a=iop", "b=md"], ignore=["c"], absent=["cct"], sheet="May")
    flags = ReadOptions(map=["c=cct"], ignore=["a"], sheet="June")
    assert flags.over(profile) == ReadOptions(map=["b=md", "c=cct"], ignore=["a"], sheet="June")
