from collections import Counter

import numpy as np
import polars as pl
import pytest

from models.errors import InputError
from tests.support.drafts import ROWS, Drafted, ordinary
from training.drafting.names import gathered, guess_classes


def classes(*names, heading="Result", positive=None, told=()):
    return guess_classes(heading, pl.Series(names), positive, told)


@pytest.mark.parametrize(
    ("well", "ill"),
    [
        *(("0", "1"), ("-1", "1"), ("B", "M"), ("N", "R"), ("-", "+"), ("nein", "ja")),
        *(("否", "是"), ("control", "PD"), ("other", "malignant"), ("notckd", "ckd")),
        *(("tested_negative", "tested_positive"), ("no-recurrence-events", "recurrence-events")),
        *(("FALSE", "TRUE"), ("normal", "abnormal"), ("Absence", "Presence")),
    ],
)
def test_names_that_settle_the_disease(well, ill):
    assert (
        list(classes(ill, ill, well).names) == list(classes(well, well, ill).names) == [well, ill]
    )


@pytest.mark.parametrize(
    "names",
    [
        *(
            ("1", "2"),
            ("2", "4"),
            ("0", "2"),
            ("A", "B"),
            ("gesund", "krank"),
            ("normal", "benign"),
        ),
        *(("union", "nonunion"), ("negative", "normal"), ("survivor", "non-survivor")),
    ],
)
def test_other_names_are_asked_about(names):
    with pytest.raises(InputError, match="--positive"):
        classes(*names, names[0])
    assert list(classes(*names, positive=names[0]).names) == [names[1], names[0]]


@pytest.mark.parametrize("heading", ["Survived", "is_healthy", "Benign?"])
@pytest.mark.parametrize("names", [("0", "1"), ("no", "yes")])
def test_a_yes_to_good_news_is_not_the_disease(heading, names):
    with pytest.raises(InputError, match="--positive"):
        classes(*names, heading=heading)


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("Y Yes N No", {"No": ["N"], "Yes": ["Y"]}),
        ("1 yes 0", {"0": [], "yes": ["1"]}),
        ("K krank G gesund", {"gesund": ["G"], "krank": ["K"]}),
        ("M Male F FEMALE", {"FEMALE": ["F"], "Male": ["M"]}),
    ],
)
def test_spellings_are_gathered(typed, names):
    assert gathered(Counter(typed.split())) == names


@pytest.mark.parametrize("typed", ["A AB B O", "I II III IIIa IV", "N Naevus Melanoma", "+ ++ -"])
def test_different_findings_stay_apart(typed):
    assert sorted(gathered(Counter(typed.split()))) == sorted(typed.split())


def test_labels_can_be_named_joined_and_left_out_for_good(tmp_path):
    columns = ordinary() | {"Result": ["1", "2", "3", "suspect"] * 30}
    told = ["1=healthy", "2=glaucoma", "3=glaucoma", "Suspect="]
    drafted = Drafted.of(tmp_path, columns, classes=told)
    assert drafted.data.cohort().classes == {"healthy": 30, "glaucoma": 60}
    assert drafted.task.classes == ["healthy", "glaucoma"]


@pytest.mark.parametrize(
    ("heading", "cells", "is_field"),
    [
        ("Surgeon", ["Okafor", "Lindqvist", "Tanaka"], False),
        ("Referred by", ["Okafor", "Lindqvist"], False),
        ("Behandler", ["Dr. Okafor", "Dr Lindqvist", "Prof. Tanaka"], False),
        ("Surgeon impression", ["mild", "severe"], True),
        ("Referred", ["yes", "no"], True),
        ("Retina", ["DR mild", "DR severe"], True),
    ],
)
def test_the_names_of_staff_stay_out_of_a_task(tmp_path, heading, cells, is_field):
    columns = ordinary() | {heading: np.random.default_rng(1).choice(cells, ROWS)}
    drafted = Drafted.of(tmp_path, columns)
    assert len(drafted.task.fields) == 3 + is_field
    assert "Okafor" not in drafted.text + drafted.summary
    assert len(Drafted.of(tmp_path, columns, keep=[heading]).task.fields) == 4
