import pytest
from sklearn.datasets import load_breast_cancer

from models.tables.columns.headings import FieldHeadings, Named
from models.tables.template import template_heading
from models.tasks.task import find_task


@pytest.mark.parametrize(
    ("heading", "field"),
    [
        *[(" IOP ", "iop"), ("IOP (mm Hg)", "iop"), ("iop_mmhg", "iop"), ("Age [yrs]", "age")],
        *[("CCT (um)", "cct"), ("CCT\n(μm)", "cct"), ("Mean deviation (MD)", "md")],
        *[("Ocular-Pressure", "iop"), ("RNFL SIT Mean", "rnfl_sit_mean"), ("Age (0-125)", "age")],
    ],
)
def test_a_heading_is_known_however_it_is_typed(heading, field):
    task = find_task("glaucoma")
    assert FieldHeadings(task).field_of(heading) == Named(task.field(field))


def test_scikit_learn_and_kaggle_spellings_of_wdbc():
    task = find_task("breast-nuclei")
    kaggle = [name.replace("concave_points", "concave points") for name in task.field_names]
    for header in (load_breast_cancer().feature_names.tolist(), kaggle):
        assert list(map(FieldHeadings(task).field_of, header)) == list(map(Named, task.fields))


def test_a_templates_headings_are_known_and_say_what_to_type(catalog):
    for task in catalog.tasks.values():
        headings = FieldHeadings(task)
        assert all(headings.field_of(template_heading(f)) == Named(f) for f in task.inputs)
    task = catalog.task("glaucoma")
    assert "negative" in template_heading(task.field("md"))
    assert "within-limits / borderline / outside-limits" in template_heading(task.field("ght"))
