"""Reads a table of outcomes, through the reader that every table goes through."""

from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from app.outcomes.outcome import Outcome, outcome_of
from models.errors import Fault, InputError
from models.tables.cases import CaseReader
from models.tables.cells.codes import LEFT_OUT
from models.tables.cells.dates import DateReader
from models.tables.columns.roles import DATE, LESION, PATIENT, SIDE
from models.tables.options import ReadOptions, as_typed
from models.tables.plan import Plan, Purpose
from models.tables.report import ColumnRead, Reading
from models.tasks.spelling import key, words
from models.tasks.task import Task

_PREDICTION_HEADINGS = {"prediction", "predictionid"}
# Left unread, such a column would send outcomes to another visit, side or mass without a word.
_TELLING_WORDS = {
    DATE: {"date", "datum", "dated", "day", "when"},
    SIDE: {"side", "laterality", "eye"},
    LESION: {"lesion"},
}
_ABOUT_BIRTH = {"birth", "birthdate", "born", "dob"}
_CELLS_LOOKED_AT = 50


@dataclass(frozen=True)
class OutcomeTable:
    outcomes: list[Outcome | list[Fault]]
    rows: list[int]
    """Each one's row, as a spreadsheet numbers it."""
    left_out: int
    """Rows of a class that was left out on purpose."""
    reading: Reading

    @property
    def undated(self) -> int:
        """Those that go to the patient's latest case, for want of a date or a prediction's id."""
        usable = (outcome for outcome in self.outcomes if isinstance(outcome, Outcome))
        return sum(not (outcome.prediction or outcome.whose.date) for outcome in usable)


def read_outcomes(task: Task, file: BinaryIO, options: ReadOptions) -> OutcomeTable:
    reader = CaseReader(task, file, options, Purpose.OUTCOMES)
    plan, headings = reader.plan, reader.plan.names.headings
    id_column = next((at for at in plan.unread if key(headings[at]) in _PREDICTION_HEADINGS), None)
    if questions := _questions(plan, has_ids=id_column is not None):
        raise InputError(questions)
    outcomes: list[Outcome | list[Fault]] = []
    rows, left_out = [], 0
    for cases in reader:
        identities, labels, months = (
            cases.subjects.identities,
            cases.subjects.labels,
            cases.subjects.months,
        )
        assert identities is not None
        assert labels is not None
        ids = (
            [None] * len(labels) if id_column is None else cases.rows.cells[:, id_column].to_list()
        )
        left_out += int((labels == LEFT_OUT).sum())
        for at in np.flatnonzero(labels != LEFT_OUT).tolist():
            rows.append(int(cases.rows.numbers[at]))
            if at in cases.checked.faults:
                outcomes.append(reader.faults(cases, at))
                continue
            followed = None if months is None or np.isnan(months[at]) else float(months[at])
            if followed is None and options.followed_up and labels[at] == 0:
                followed = task.horizon_months  # Which extends a shorter follow-up.
            outcomes.append(outcome_of(task.classes[labels[at]], ids[at], identities[at], followed))
    return OutcomeTable(outcomes, rows, left_out, _with_ids(reader, id_column))


def _questions(plan: Plan, has_ids: bool) -> list[Fault]:
    used = {role.name for role in plan.matching.roles if plan.uses(role)}
    used |= {SIDE} if any(plan.matching.sides) else set()
    if PATIENT not in used and not has_ids:
        message = (
            "The file does not say whose each outcome is. Head a column `prediction`, or name the "
            "one with the patient's id: --map COLUMN=patient."
        )
        return [Fault(None, "no_patient", message, option="map")]
    questions = []
    for column in plan.unread if PATIENT in used else []:
        name, shown = plan.names.name(column), plan.names.shown(column)
        for role in sorted(_likely_roles(plan, column) - used):
            message = (
                f"May be the outcome's {role}, which decides the case that it goes to. Use "
                f"{as_typed('map', f'{name}={role}')}, or {as_typed('ignore', name)}."
            )
            questions.append(Fault(shown, "unread_column", message, column=column + 1))
    return questions


def _likely_roles(plan: Plan, column: int) -> set[str]:
    """By its heading, or by most of its cells, since a date may be headed "Collected"."""
    heading = words(plan.names.headings[column])
    if heading & _ABOUT_BIRTH:
        return set()
    roles = {role for role, telling in _TELLING_WORDS.items() if heading & telling}
    cells = plan.columns.sample[:, column].drop_nulls().head(_CELLS_LOOKED_AT).to_list()
    dates = [DateReader([], order) for order in ("dmy", "mdy")]
    fitting = {
        DATE: sum(any(isinstance(way.parse(cell), str) for way in dates) for cell in cells),
        SIDE: sum(plan.columns.side_words.of_cell(cell) is not None for cell in cells),
    }
    return roles | {role for role, count in fitting.items() if count > len(cells) / 2}


def _with_ids(reader: CaseReader, column: int | None) -> Reading:
    reading = reader.reading()
    if column is None:
        return reading
    heading = reader.plan.names.shown(column)
    ids = ColumnRead(read_as="prediction", side=None, number=column + 1, heading=heading)
    unread = [other for other in reading.unread if other != heading]
    return reading.model_copy(update={"columns": [ids, *reading.columns], "unread": unread})
