"""Applies a task's clinical rules to a batch of cases."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from models.record import Floats, Mask
from models.tasks.rules import Condition
from models.tasks.task import Task


@dataclass(slots=True)
class Concerns:
    """What the rules find in cases, before any answer is known. None where a task has no rule."""

    signs: Mask | None
    """(cases, warning signs)."""
    lacking: Mask | None
    """(cases, examinations that ruling out needs)."""
    cautions: Mask | None
    """(cases, cautions)."""
    notes: Mask | None
    """(cases, Checklist.noted)."""
    untried: Mask | None
    """(cases, Checklist.untried): which of them were sent."""
    threshold_at_most: Floats | None
    disagrees_below: Floats | None
    """(cases,): what the specialist's grade asks."""

    def forbid_ruling_out(self, cases: int) -> Mask:
        """(cases,): those that have a warning sign, or lack an examination."""
        forbidden = np.zeros(cases, dtype=bool)
        for reasons in (self.signs, self.lacking):
            if reasons is not None:
                forbidden |= reasons.any(axis=1)
        return forbidden


class _Conditions:
    def __init__(self, task: Task, conditions: Iterable[tuple[str, Condition]]) -> None:
        columns, bounds = [], []
        for name, condition in conditions:
            columns.append(task.input_names.index(name))
            category = condition.category and task.inputs[columns[-1]].parse(condition.category)
            bounds.append((condition.at_least, condition.at_most, condition.below, category))
        self._columns = np.array(columns, dtype=np.intp)
        # A bound that is not stated becomes NaN, which no value meets.
        self._at_least, at_most, below, self._category = np.array(bounds, float).reshape(-1, 4).T
        self._at_most = np.fmax(at_most, np.nextafter(below, -math.inf))

    def met(self, measured: Floats) -> Mask:
        """(cases, task.inputs) to (cases, conditions). A gap meets none."""
        values = measured.take(self._columns, axis=1)
        met: Mask = (
            (values >= self._at_least) | (values <= self._at_most) | (values == self._category)
        )
        return met


class Checklist:
    def __init__(self, task: Task) -> None:
        rules = self._rules = task.review
        self._field_count = len(task.fields)
        self._signs = _Conditions(task, rules.warning_signs.items())
        self._examinations = np.array(
            [[f in names for names in task.examinations] for f in task.field_names], dtype=bool
        )
        self._compile_cautions(task)
        self.noted = [
            (field, code, qualified.note)
            for field in task.fields
            for code, qualified in field.qualified_by_code.items()
            if qualified.note
        ]
        """The qualified values that raise a flag: each one's field, code and note."""
        self._noted_columns = task.positions([field.name for field, _, _ in self.noted])
        self._noted_codes = np.array([code for _, code, _ in self.noted])
        self.untried = [*task.unused, *map(task.field, task.used(rules.unassessed))]
        """The fields that the model's own patients lacked."""
        self._untried_inputs = np.array(
            [[name in (f.name, *f.mean_of) for f in self.untried] for name in task.input_names],
            dtype=bool,
        )
        if assessment := rules.assessment:
            self._graded_column = task.input_names.index(assessment.field)
            graded = task.field(assessment.field)
            self._grades = np.array([graded.parse(name) for name in assessment.grades])
            self._caps = np.array([g.threshold_at_most for g in assessment.grades.values()])
            self._doubts = np.array([g.disagrees_below for g in assessment.grades.values()])

    def _compile_cautions(self, task: Task) -> None:
        """A caution applies when its conditions that are met weigh as much as all of `when`."""
        cautions = self._rules.cautions
        rows = [
            (pair, position, weight)
            for position, caution in enumerate(cautions)
            for conditions, weight in ((caution.when, 1), (caution.unless, -1))
            for pair in conditions.items()
        ]
        self._caution_conditions = _Conditions(task, [pair for pair, _, _ in rows])
        self._caution_weights = np.zeros((len(rows), len(cautions)))
        for row, (_, position, weight) in enumerate(rows):
            self._caution_weights[row, position] = weight
        self._caution_sizes = np.array([len(caution.when) for caution in cautions])

    def concerns(self, values: Floats, given: Floats, missing: Mask) -> Concerns:
        """`values` and `given` are as in `Checked`, and `missing` marks the gaps in `values`."""
        rules, concerns = self._rules, Concerns(None, None, None, None, None, None, None)
        measured = values
        if given.shape[1] > self._field_count:
            measured = np.concatenate([values, given[:, self._field_count :]], axis=1)
        if rules.warning_signs:
            concerns.signs = self._signs.met(measured)
        if rules.ruling_out_needs:
            concerns.lacking = ~(~missing @ self._examinations)
        if rules.cautions:
            weight = self._caution_conditions.met(measured) @ self._caution_weights
            concerns.cautions = weight == self._caution_sizes
        if self.noted:
            concerns.notes = given.take(self._noted_columns, axis=1) == self._noted_codes
        if self.untried:
            concerns.untried = ~np.isnan(given) @ self._untried_inputs
        if rules.assessment:
            has_grade = given[:, self._graded_column, None] == self._grades
            concerns.threshold_at_most = np.where(has_grade, self._caps, 1.0).min(axis=1)
            concerns.disagrees_below = has_grade @ self._doubts
        return concerns
