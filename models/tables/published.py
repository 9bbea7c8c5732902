"""Recognises the public data sets, as their publishers lay them out and as copies circulate."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from models.errors import Fault
from models.tables.cells.codes import NO_CLASS, ClassCodes
from models.tables.cells.numbers import code_key
from models.tables.columns.headings import FieldHeadings
from models.tables.columns.roles import LABEL, usual_role
from models.tables.files.table import InputTable
from models.tables.options import ReadOptions, refusal
from models.tasks.spelling import key
from models.tasks.task import Task, find_task

_FIELDS = "*"
_OPTIONAL = [(), ("label", "months"), ("id", "eye"), ("id", "eye", "label", "months")]
_LABEL_HEADINGS = {"severity", "outcome", "glaucoma"}


@dataclass(frozen=True)
class PublicSet:
    task: str
    columns: list[str]
    """_FIELDS stands for all of the task's fields, in order."""
    labels: tuple[str, str]
    rows: int
    digest: str
    """Of the fields' cells, so that the set is known however it was saved, headed or labelled."""
    first_codes: dict[str, int] = field(default_factory=dict)
    """Categories that are numbered in the task's order, each with its first number."""
    header: list[str] = field(default_factory=list)
    patient: str | None = None
    r_headings: list[str] = field(default_factory=list)
    """The fields' headings in R's mlbench."""

    @cached_property
    def field_names(self) -> list[str]:
        """The shipped task's, of which a site's copy may have fewer."""
        return find_task(self.task).field_names

    @property
    def other_headings(self) -> dict[str, str]:
        return dict(zip(self.r_headings, self.field_names, strict=False))

    def layouts(self) -> Iterator[list[str]]:
        """Its columns' names: as published, then without the label, the id or both."""
        at = self.columns.index(_FIELDS)
        whole = [*self.columns[:at], *self.field_names, *self.columns[at + 1 :]]
        for left_out in _OPTIONAL:
            yield [name for name in whole if name not in left_out]

    def codes(self, name: str) -> dict[str, float]:
        if name not in self.first_codes:
            return {}
        count = len(find_task(self.task).field(name).categories)
        return {code_key(str(self.first_codes[name] + at)): float(at) for at in range(count)}

    @property
    def label_codes(self) -> dict[str, int]:
        return {code: position for position, code in enumerate(self.labels)}

    @property
    def patients_are_runs(self) -> bool:
        """Kim's rows have no id, and a run of equal ages is taken to be one patient."""
        return self.patient == "age"


PUBLIC_SETS = {
    public.task: public
    for public in (
        PublicSet(
            "breast-cytology",
            ["id", _FIELDS, "label"],
            ("2", "4"),
            699,
            "01079269e75fb6f5",
            patient="id",
            r_headings=[
                *("Cl.thickness", "Cell.size", "Cell.shape", "Marg.adhesion", "Epith.c.size"),
                *("Bare.nuclei", "Bl.cromatin", "Normal.nucleoli", "Mitoses"),
            ],
        ),
        PublicSet("breast-nuclei", ["id", "label", _FIELDS], ("B", "M"), 569, "64ae69f64565e49c"),
        PublicSet(
            "breast-recurrence",
            ["id", "label", "months", _FIELDS],
            ("N", "R"),
            198,
            "6c2275139ce00d6d",
            patient="id",
        ),
        PublicSet(
            "mammographic-mass",
            [_FIELDS, "label"],
            ("0", "1"),
            961,
            "0f9f5cbb99453614",
            first_codes={"shape": 1, "margin": 1, "density": 1},
        ),
        PublicSet(
            "glaucoma",
            ["eye", "label", _FIELDS],
            ("0", "1"),
            499,
            "996357c0aa82b7a5",
            first_codes={"ght": 0},
            header=[
                *("RL", "glaucoma", "age", "ocular_pressure", "MD", "PSD", "GHT"),
                *("cornea_thickness", "RNFL4.mean"),
            ],
            patient="age",
        ),
    )
}


@dataclass(frozen=True)
class Recognised:
    """A table that has a public set's columns and codes."""

    public: PublicSet
    names: list[str]
    """Each column's name in the public set, or "" for one that it does not have."""
    is_whole: bool = False
    """Whether these are the public set's own rows."""

    def column(self, name: str | None) -> int | None:
        return self.names.index(name) if name in self.names else None


def public_set_of(task: Task) -> PublicSet | None:
    # A task drafted from a site's own file may have a shipped task's name.
    return None if task.columns.label else PUBLIC_SETS.get(task.name)


def digest(cells: pl.DataFrame) -> str:
    """Numbers count by their value, and a gap is a gap however it is marked."""
    numbers = pl.all().str.strip_chars().str.replace(",", ".").cast(float, strict=False)
    rounded = numbers.fill_nan(None).round_sig_figs(6)
    return hashlib.sha256(repr(cells.select(rounded).rows()).encode()).hexdigest()[:16]


def recognise(
    task: Task, table: InputTable, first: pl.DataFrame, options: ReadOptions
) -> Recognised | None:
    """By its very rows, by its exact header or its shape, or because the user says so."""
    public = public_set_of(task)
    fitting: list[Recognised] = []
    if public:
        has_its_header = list(map(key, table.headings)) == list(map(key, public.header))
        # A clinic's own codes have the same look, and may run the other way.
        may_have_shape = not (table.has_header or public.first_codes)
        is_stated = options.published or has_its_header
        if is_stated or may_have_shape or len(first) == public.rows:
            fitting = list(fitting_layouts(public, table, first))
        for fit in fitting if len(first) == public.rows else []:
            if digest(first[:, [*map(fit.names.index, public.field_names)]]) == public.digest:
                return replace(fit, is_whole=True)
        classes = ClassCodes(task, options, public.label_codes)
        for fit in fitting if is_stated or may_have_shape else []:
            if _is_mostly(first, fit.column(LABEL), lambda t: classes.position(t) != NO_CLASS):
                return fit
        if is_stated and fitting:
            return fitting[0]
    if options.published:
        message = "--published does not fit: the columns are not those of this task's data set."
        if public:
            message += f" It has, in this order: {', '.join(next(public.layouts()))}."
        raise refusal("bad_option", message, "published")
    return None


def fitting_layouts(
    public: PublicSet, table: InputTable, first: pl.DataFrame
) -> Iterator[Recognised]:
    """By the headings if they name every field, and otherwise by the columns' order."""
    task = find_task(public.task)
    headings = FieldHeadings(task, public.other_headings)
    named = [known.field.name if (known := headings.field_of(h)) else "" for h in table.headings]
    if sorted(filter(None, named)) == sorted(public.field_names):
        yield Recognised(
            public, [n or _other_name(h) for n, h in zip(named, table.headings, strict=True)]
        )
        return
    # R and pandas put the rows' numbers first, and Kaggle's WDBC ends in an empty column.
    before = [""] * (table.has_header and key(table.headings[0]) in ("", "rownames", "unnamed0"))
    after = [""] * (not first[:, -1].count())
    low, high = task.fields[0].limits

    def is_first_field(text: str) -> bool:
        number = task.fields[0].parse(code_key(text))
        return not isinstance(number, Fault) and low <= number <= high

    for layout in public.layouts():
        names = [*before, *layout, *after]
        if len(names) != first.width or any(
            n and n != m for n, m in zip(named, names, strict=True)
        ):
            continue
        # Without its label, the table is as wide as without its id.
        if layout[0] == "id" and LABEL not in layout:
            cells = first[:, len(before)]
            if cells.n_unique() * 2 <= len(cells) and _is_mostly(
                first, len(before), is_first_field
            ):
                continue
        if layout[0] != task.field_names[0] or _is_mostly(first, len(before), is_first_field):
            yield Recognised(public, names)


def _other_name(heading: str) -> str:
    role = usual_role(heading)
    if key(heading) in _LABEL_HEADINGS or (role and role[0] == LABEL):
        return LABEL
    return {"id": "id", "samplecodenumber": "id", "time": "months"}.get(key(heading), "")


def _is_mostly(cells: pl.DataFrame, column: int | None, test: Callable[[str], bool]) -> bool:
    texts = [] if column is None else cells[:, column].drop_nulls().head(200).to_list()
    return sum(map(test, texts)) * 2 > len(texts)
