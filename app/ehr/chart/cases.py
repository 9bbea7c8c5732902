"""Builds one side's case: the newest value of each field, and the patient's age on that day."""

from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from app.ehr.chart.codemap import CodeMap
from app.ehr.chart.dates import When, age_on
from app.ehr.chart.findings import Finding
from app.ehr.chart.notes import Lookalike, Notes, ReadFrom, Reason, Skip
from app.ehr.chart.places import Lesion
from models.errors import Fault
from models.store.model import Model
from models.tasks.field import Field

UNMAPPED_RESULT = Reason(
    "unmapped_result",
    "Skipped: its code is not in the code map, but it is of this organ and could be this field. "
    "Map its code, or turn it off.",
)
_SUPERSEDED = Reason("superseded", "Skipped: a newer value is used.", True)
_AGE_FROM_BIRTH = Reason("superseded", "Skipped: age is taken from the birth date.", True)
_ONE_LESION = "Each lesion needs a request of its own."
_BIOPSY_TO_SURGERY_DAYS = 60
_UNREADABLE = object()  # Validation then counts the field as sent, and refuses it.


class Birth(NamedTuple):
    when: When
    origin: ReadFrom


class Used(NamedTuple):
    when: When
    origins: list[ReadFrom]


@dataclass(slots=True)
class SideCase:
    side: str | None
    label: str
    """Such as "left eye". Empty when no side was given."""
    lesion: str | None = None
    features: dict[str, object] = field(default_factory=dict)
    used: dict[str, Used] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)
    too_few: Fault | None = None
    skipped: list[Skip] = field(default_factory=list)
    """The results that were not used, and that no newer value replaces."""
    may_mix_lesions: bool = False
    """It is described differently on different days, and nothing says that they are of one."""

    @property
    def sound(self) -> bool:
        return not self.faults and not self.too_few

    @property
    def examined(self) -> date | None:
        """The day of its newest value."""
        return max((used.when.first for used in self.used.values()), default=None)


class CaseBuilder:
    def __init__(self, case: SideCase, model: Model, codes: CodeMap, notes: Notes) -> None:
        self._case, self._model, self._codes, self._notes = case, model, codes, notes
        self._task = model.task
        means = [(field.name, *field.mean_of) for field in model.task.inputs if field.mean_of]
        self._kin = {name: family for family in means for name in family}
        self._of_a_lesion = model.task.name in codes.lesion_tasks

    def build(self, findings: list[Finding], birth: Birth | None) -> SideCase:
        task, case = self._task, self._case
        by_field: dict[str, list[Finding]] = {}
        for finding in findings:
            by_field.setdefault(finding.field.name, []).append(finding)
        stated_ages = by_field.pop(task.age_field, []) if birth and task.age_field else []
        for name, offered in by_field.items():
            self._take_newest(name, offered)
        for mean in task.inputs:
            if mean.mean_of:
                self._settle_parts(mean)
        skips = [
            skip
            for skip in self._notes.skips
            if skip.side in (None, case.side) and not (birth and skip.field == task.age_field)
        ]
        case.skipped = [skip for skip in skips if not self._is_replaced(skip)]
        for lookalike in self._notes.lookalikes:
            if lookalike.side in (None, case.side):
                self._weigh(lookalike)
        if self._of_a_lesion and not case.faults:
            self._keep_to_one_lesion([f for f in findings if f.field.name != task.age_field], skips)
        if birth and task.age_field and case.used:
            self._take_age(task.age_field, birth, stated_ages)
        self._validate()
        return case

    def _value(self, finding: Finding) -> float | str | Fault:
        return finding.value(self._task.name, self._codes)

    def _take_newest(self, name: str, offered: list[Finding]) -> None:
        case = self._case
        newest = max((finding.when for finding in offered), key=lambda when: when.start)
        tied = [finding for finding in offered if not finding.when.before(newest)]
        if older := [finding.origin for finding in offered if finding.when.before(newest)]:
            self._note(_SUPERSEDED, name, older)
        values = [self._value(finding) for finding in tied]
        faults = [value for value in values if isinstance(value, Fault)]
        if not faults and len(set(values)) > 1:
            rival = next(f for f, value in zip(tied, values, strict=True) if value != values[0])
            message = (
                f"Its {name} differs from that in {tied[0].origin.name}, and neither is newer. "
                "Correct one, or give each its time."
            )
            faults = [rival.origin.fault("tied_values", message)]
        case.faults += faults
        case.features[name] = _UNREADABLE if faults else values[0]
        case.used[name] = Used(newest, [finding.origin for finding in tied])

    def _settle_parts(self, mean: Field) -> None:
        """A chart may hold some of a mean's parts, or the mean and its parts from two visits."""
        used = self._case.used
        parts = [name for name in mean.mean_of if name in used]
        if len(parts) < len(mean.mean_of):
            message = f"Skipped: {mean.name} needs all of {', '.join(mean.mean_of)}."
            reason, side = Reason("incomplete_parts", message), self._case.side
            for name in parts:
                del self._case.features[name]
                when, origins = used.pop(name)
                for origin in origins:
                    self._notes.skip(Skip(reason, origin, name, side, when))
        elif mean.name in used:
            if all(used[mean.name].when.before(used[name].when) for name in parts):
                self._supersede([mean.name])
            elif all(used[name].when.before(used[mean.name].when) for name in parts):
                self._supersede(parts)

    def _supersede(self, names: list[str]) -> None:
        for name in names:
            del self._case.features[name]
            self._note(_SUPERSEDED, name, self._case.used.pop(name).origins)

    def _dates_used(self, name: str) -> list[When]:
        """Of this field, or else of the mean or the parts that stand in for it."""
        used = self._case.used
        if name in used:
            return [used[name].when]
        return [used[member].when for member in self._kin.get(name, ()) if member in used]

    def _is_replaced(self, skip: Skip) -> bool:
        """Whether the answer rests on something certainly newer than this skipped result."""
        when = skip.when
        if skip.bears_on:
            return self._is_no_later(when, skip.bears_on)
        dates = self._dates_used(skip.field)
        if when is None or not dates:
            return False
        if self._of_a_lesion:  # An earlier time on the same day may be another lesion's.
            when = when._replace(instant=None)
        return all(when.before(other) for other in dates)

    def _is_no_later(self, when: When | None, name: str) -> bool:
        """One examination gives many measures, so those of its day do not put it out of date."""
        dates = self._dates_used(name)
        return bool(when and dates and all(when.last <= other.first for other in dates))

    def _weigh(self, lookalike: Lookalike) -> None:
        """Counts it as skipped, unless whichever field it may be has a value that is as new."""
        origin, names, side, when = lookalike
        skip = Skip(UNMAPPED_RESULT, origin, names[0], side, when)
        if len(names) == 1:
            doubted = [] if self._is_replaced(skip) else names
        else:
            measured = [name for name in names if self._dates_used(name)] or names
            doubted = [name for name in measured if not self._is_no_later(when, name)]
        if doubted:
            self._case.skipped.append(skip._replace(field=doubted[0]))
            self._note(UNMAPPED_RESULT, doubted[0], [origin])

    def _keep_to_one_lesion(self, findings: list[Finding], skips: list[Skip]) -> None:
        """A breast may have several masses, and one's values must never pass for another's."""
        case, lesions = self._case, set[Lesion]()
        results: list[Finding | Skip] = [*findings, *(skip for skip in skips if not skip.old)]
        for result in results:
            if isinstance(result, Finding) or result.side:
                lesions |= result.lesions
            if len(lesions) > 1:
                message = f"It is of a second lesion on this side. {_ONE_LESION}"
                case.faults.append(result.origin.fault("several_lesions", message))
                return
        first_of_day: dict[tuple[str, date], tuple[Finding, object]] = {}
        for finding in findings:
            name, value = finding.field.name, self._value(finding)
            first, its_value = first_of_day.setdefault((name, finding.when.first), (finding, value))
            if value != its_value:
                message = (
                    f"Its {name} differs from that in {first.origin.name} of that day. "
                    f"{_ONE_LESION}"
                )
                case.faults.append(finding.origin.fault("several_lesions", message))
                return
        descriptions: dict[date, set[tuple[str, object]]] = {}
        for (name, day), (_, its_value) in first_of_day.items():
            descriptions.setdefault(day, set()).add((name, its_value))
        has_changed = len(set(map(frozenset, descriptions.values()))) > 1
        is_one = all(finding.lesions for finding in findings) or self._is_one_work_up(descriptions)
        case.may_mix_lesions = has_changed and not is_one
        case.lesion = next(
            (lesion.label for finding in findings for lesion in finding.lesions), None
        )

    def _is_one_work_up(self, descriptions: dict[date, set[tuple[str, object]]]) -> bool:
        """A prognosis usually has its receptors from a biopsy, and the rest from surgery."""
        if not self._task.horizon_months:
            return False
        names = [name for name, _ in set().union(*descriptions.values())]
        days = (max(descriptions) - min(descriptions)).days
        return len(set(names)) == len(names) and days <= _BIOPSY_TO_SURGERY_DAYS

    def _note(self, reason: Reason, name: str, origins: list[ReadFrom]) -> None:
        self._notes.add(reason, *origins, field=name, side=self._case.side)

    def _take_age(self, name: str, birth: Birth, stated: list[Finding]) -> None:
        case, examined = self._case, self._case.examined
        assert examined
        case.features[name] = age_on(examined, birth.when)
        case.used[name] = Used(When(examined, examined), [birth.origin])
        for finding in stated:
            age = self._value(finding)
            # A year's grace, for a birth date that is not known to the day.
            if isinstance(age, float) and abs(age - age_on(finding.when.first, birth.when)) >= 2:
                message = "Its age does not agree with the patient's birth date."
                case.faults.append(finding.origin.fault("conflicting_age", message))
            else:
                self._note(_AGE_FROM_BIRTH, name, [finding.origin])

    def _validate(self) -> None:
        """Before anything is scored, so that a request that is refused records no prediction."""
        case = self._case
        for fault in self._model.validator.read([case.features]).faults.get(0, []):
            name = fault.field or ""
            if fault.code == "too_few_features":
                case.too_few = fault
            elif case.features.get(name) is not _UNREADABLE:
                case.faults.append(case.used[name].origins[0].fault(fault.code, str(fault)))
