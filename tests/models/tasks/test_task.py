import pytest

from models.errors import DefinitionError
from models.tasks.task import SHIPPED_TASKS, Task, find_task, load_task

GLAUCOMA = (SHIPPED_TASKS / "glaucoma.toml").read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("min_fields", "minimum_fields", "minimum_fields"),
        ("min_fields = 2", "min_fields = 20", "more than the number of fields"),
        ('age_field = "age"', 'age_field = "ght"', "'ght' is not a numeric field"),
        ('name = "iop"', 'name = "age"', "defined twice"),
        ("max = 90", "max = -1", "min below its max"),
        ("borderline = []", 'borderline = ["wnl"]', "means two things"),
        ('when_class = "glaucoma"', 'when_class = "ill"', "'ill' is not a class"),
        ("min_fields = 2", 'healthy = "glaucoma"', "healthy one first"),
        ('name = "glaucoma"', 'name = "../up"', "name"),
        ("format = 2", "format = 99", "format"),
        ("format = 2", "format = ", "line 1"),
    ],
)
def test_a_faulty_file_is_named_with_its_cause(tmp_path, old, new, cause):
    path = tmp_path / "mine.toml"
    path.write_text(GLAUCOMA.replace(old, new, 1))
    with pytest.raises(DefinitionError, match=f"mine.toml.*{cause}"):
        load_task(path)


def test_a_file_from_notepad_reads_the_same(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(GLAUCOMA, encoding="utf-8-sig", newline="\r\n")
    assert load_task(path) == find_task("glaucoma")


def test_every_diseased_class_has_the_strict_miss_rate():
    assert find_task("glaucoma").miss_rates == [0.05, 0.02]
    assert find_task("glaucoma-staging").miss_rates == [0.05, 0.02, 0.02]


@pytest.mark.parametrize(
    ("md", "band"),
    [(1, "early"), (-6, "early"), (-6.01, "moderate"), (-12, "moderate"), (-12.01, "advanced")],
)
def test_md_bands(md, band):
    assert find_task("glaucoma").band.of(md) == band


def test_breast_recurrence_as_release_0_1_0_stored_it_gains_its_horizon():
    stored = find_task("breast-recurrence").model_dump(exclude={"horizon_months", "columns"})
    task = Task.model_validate(stored | {"format": 1})
    assert (task.horizon_months, task.columns.followed_up) == (24, True)
    reworded = stored | {"format": 1, "description": "Recurrence at any time."}
    assert Task.model_validate(reworded).horizon_months is None


def test_a_horizon_needs_two_classes():
    with pytest.raises(ValueError, match="two classes"):
        Task.model_validate(find_task("glaucoma-staging").model_dump() | {"horizon_months": 12})
