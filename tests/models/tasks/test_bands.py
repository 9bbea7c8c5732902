import pytest
from pydantic import ValidationError

from models.errors import Fault
from models.tasks.field import Field
from models.tasks.task import find_task

TASK = find_task("breast-prognosis")


@pytest.mark.parametrize(
    ("name", "sent", "category"),
    [
        *(("tumor_size", text, "up-to-20mm") for text in ("20 mm", "2cm", "<=20 mm", "pT1c")),
        *(("tumor_size", text, "20-50mm") for text in ("20.1 mm", "5 CM", "20-50", "T2")),
        *(("tumor_size", text, "over-50mm") for text in ("51mm", "> 5 cm", ">50", "25 cm")),
        *(("er", text, "negative") for text in ("0%", "<1%", "9 fmol/mg", "2 Allred", False)),
        *(("er", text, "positive") for text in ("1 %", ">90%", "10 fmol", "ER+", True)),
    ],
)
def test_a_measurement_with_its_unit_is_its_category(name, sent, category):
    field = TASK.field(name)
    assert field.shown(field.parse(sent)) == category


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        *(("tumor_size", sent) for sent in (2, "18", "2 in", "-3 mm", "45 cm", ">10 mm", "T4")),
        *(("er", sent) for sent in (35, "101%", "<10%", "9 Allred")),
    ],
)
def test_one_that_fits_no_single_category_is_refused(name, sent):
    fault = TASK.field(name).parse(sent)
    assert isinstance(fault, Fault)
    assert "with its unit" in fault.message


@pytest.mark.parametrize(
    "bands", [{"above": [2, 5]}, {"above": [20]}, {}, {"above": [2], "at_least": [2]}]
)
def test_bands_must_fit_their_field(bands):
    with pytest.raises(ValidationError, match="bands"):
        Field(
            name="size",
            label="Size",
            categories={"small": [], "large": []},
            bands=[{"units": ["cm"], "max": 10, **bands}],
        )
