"""One side's findings as a case: the newest value of each field, and the patient's age."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import When, age_on
from app.ehr.chart.findings import Finding, value_of
from app.ehr.chart.lesions import several_lesions
from app.ehr.chart.notes import Notes, Reason, Skip, Source
from models.errors import Fault
from models.store.model import Model
from models.tasks.field import Field

_SUPERSEDED = Reason("superseded", "Skipped: a newer value is used.", True)
_AGE_FROM_BIRTH = Reason("superseded", "Skipped: age is taken from the birth date.", True)
_UNREADABLE = object()  # Validation then counts the field as sent, and refuses it.


class Birth(NamedTuple):
    when: When
    source: Source


class Used(NamedTuple):
    when: When
    sources: list[Source]


@dataclass(slots=True)
class SideCase:
    side: str | None
    label: str
    """Such as "left eye". Empty when no side was given."""
    features: dict[str, object] = field(default_factory=dict)
    used: dict[str, Used] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    too_few: Fault | None = None
    skipped: list[Skip] = field(default_factory=list)
    """The results that were not used, and that no newer value replaces."""

    @property
    def sound(self) -> bool:
        return not self.faults and not self.too_few


class CaseBuilder:
    def __init__(self, case: SideCase, model: Model, codes: CodeMap, notes: Notes) -> None:
        self._case, self._model, self._codes, self._notes = case, model, codes, notes
        self._of_a_lesion = model.task.name in codes.lesion_tasks

    def build(self, findings: list[Finding], birth: Birth | None) -> SideCase:
        task = self._model.task
        by_field: dict[str, list[Finding]] = {}
        for finding in findings:
            by_field.setdefault(finding.field.name, []).append(finding)
        stated_ages = by_field.pop(task.age_field, []) if birth and task.age_field else []
        for name, offered in by_field.items():
            self._take_newest(name, offered)
        for mean in task.fields:
            if mean.mean_of:
                self._settle_parts(mean)
        skips = [
            skip
            for skip in self._notes.skips
            if skip.side in (None, self._case.side) and not (birth and skip.field == task.age_field)
        ]
        self._case.skipped = [skip for skip in skips if not self._is_replaced(skip)]
        if self._of_a_lesion and not self._case.faults:
            self._case.faults += several_lesions(findings, skips, task, self._codes)
        if birth and task.age_field and self._case.used:
            self._take_age(task.age_field, birth, stated_ages)
        self._validate()
        return self._case

    def _take_newest(self, name: str, offered: list[Finding]) -> None:
        case = self._case
        newest = max((finding.when for finding in offered), key=lambda when: when.start)
        tied = [finding for finding in offered if not finding.when.before(newest)]
        if older := [finding.source for finding in offered if finding.when.before(newest)]:
            self._skip(_SUPERSEDED, name, older)
        values = [value_of(finding, self._model.task.name, self._codes) for finding in tied]
        faults = [value for value in values if isinstance(value, Fault)]
        if not faults and len(set(values)) > 1:
            rival = next(f for f, value in zip(tied, values, strict=True) if value != values[0])
            message = (
                f"Its {name} differs from that in {tied[0].source.name}, and neither is newer. "
                "Correct one, or give each its time."
            )
            faults = [rival.source.fault("tied_values", message)]
        case.faults += faults
        case.features[name] = _UNREADABLE if faults else values[0]
        case.used[name] = Used(newest, [finding.source for finding in tied])

    def _settle_parts(self, mean: Field) -> None:
        """A record may hold some of a mean's parts, or the mean and its parts from two visits."""
        used = self._case.used
        parts = [name for name in mean.mean_of if name in used]
        if len(parts) < len(mean.mean_of):
            message = f"Skipped: {mean.name} needs all of {', '.join(mean.mean_of)}."
            reason, side = Reason("incomplete_parts", message), self._case.side
            for name in parts:
                del self._case.features[name]
                when, sources = used.pop(name)
                for source in sources:
                    self._notes.skip(Skip(reason, source, name, side, when))
        elif mean.name in used:
            if all(used[mean.name].when.before(used[name].when) for name in parts):
                self._supersede([mean.name])
            elif all(used[name].when.before(used[mean.name].when) for name in parts):
                self._supersede(parts)

    def _supersede(self, names: list[str]) -> None:
        for name in names:
            del self._case.features[name]
            self._skip(_SUPERSEDED, name, self._case.used.pop(name).sources)

    def _is_replaced(self, skip: Skip) -> bool:
        """Whether the answer rests on something certainly newer than this skipped result."""
        task, used, when = self._model.task, self._case.used, skip.when
        own = any(field.name == skip.field for field in task.inputs)
        name = skip.field if own else self._codes.related_fields[skip.field]
        kin = [n for f in task.fields if name in (f.name, *f.mean_of) for n in (f.name, *f.mean_of)]
        dates = [used[name].when] if name in used else [used[n].when for n in kin if n in used]
        if when is None or not dates:
            return False
        if not own:  # One scan gives the device's average and the quadrants together.
            return all(when.last <= other.first for other in dates)
        if self._of_a_lesion:  # An earlier time on the same day may be another lesion's.
            when = when._replace(instant=None)
        return all(when.before(other) for other in dates)

    def _skip(self, reason: Reason, name: str, sources: list[Source]) -> None:
        self._notes.add(reason, *sources, field=name, side=self._case.side)

    def _take_age(self, name: str, birth: Birth, stated: list[Finding]) -> None:
        case = self._case
        examined: date = max(used.when.first for used in case.used.values())
        case.features[name] = age_on(examined, birth.when)
        case.used[name] = Used(When(examined, examined), [birth.source])
        for finding in stated:
            age = value_of(finding, self._model.task.name, self._codes)
            # A year's grace, for a birth date that is not known to the day.
            if isinstance(age, float) and abs(age - age_on(finding.when.first, birth.when)) >= 2:
                message = "Its age does not agree with the patient's birth date."
                case.faults.append(finding.source.fault("conflicting_age", message))
            else:
                self._skip(_AGE_FROM_BIRTH, name, [finding.source])

    def _validate(self) -> None:
        """Before anything is scored, so that a request that is refused records no prediction."""
        case = self._case
        for fault in self._model.validator.read([case.features]).faults.get(0, []):
            name = fault.field or ""
            if fault.code == "too_few_features":
                case.too_few = fault
            elif case.features.get(name) is not _UNREADABLE:
                case.faults.append(case.used[name].sources[0].fault(fault.code, str(fault)))
