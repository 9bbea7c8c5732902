"""Finds all that the trail holds on one person, and erases it with the chain left whole."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from app.audit.chain import ERASED, KIND, SEQUENCE, as_entry, erased
from app.audit.db.database import Row
from app.audit.db.schema import tables
from app.audit.entry import Entry, event, storable
from app.audit.errors import AuditError
from app.audit.index import PREFIXES, drop_erased, listed
from app.audit.records import BEFORE_ANY, EVERYTHING, select_records, windows
from app.audit.store import Store, extend, read_head

# What the service itself writes where a caller named nobody: an upload's row, or a side.
_NAMES_NOBODY = re.compile(r"(row \d+|(left|right) \w+)?", re.IGNORECASE)
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# The chain needs these, and they are about nobody.
_IMPERSONAL_KINDS = ("purge", "erasure", ERASED)
_RECORDS_AT_ONCE = 200
# An id's time and first random digits: a fragment that lacks these gives nothing away.
_TELLING_ID_LENGTH = 18


@dataclass
class Dossier:
    """The records on the person who has this patient id, or these references."""

    patient: str | None = None
    references: Sequence[str] = ()
    entries: dict[int, Entry] = field(default_factory=dict)
    """By number, without their input and result."""
    similar_references: set[str] = field(default_factory=set)
    """Those that contain the name, on predictions with no patient. They may be anybody's."""
    similar_patients: set[str] = field(default_factory=set)
    """Such as `Patient/123` beside `123`, as FHIR names them where no record number is set."""
    _read_through: int = BEFORE_ANY
    _ids: set[str] = field(default_factory=set)
    _linked_references: set[str] = field(default_factory=set)

    def gather(self, store: Store) -> "Dossier":
        """Read the records that are new since the last call: all of them, and not the index."""
        names = [storable(name) for name in ([self.patient] if self.patient else self.references)]
        alike = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")
        qualified = tuple(f"{mark}{name}" for mark in "/|" for name in names)
        last = read_head(store.database).sequence
        for row in self._candidates(store, names, last):
            entry = as_entry(row)
            direct = entry.patient if self.patient else entry.reference
            if direct in names or self._follows_from_theirs(entry):
                self._add(row[SEQUENCE], entry)
            elif entry.patient and entry.patient.endswith(qualified):
                self.similar_patients.add(entry.patient)
            elif entry.reference and not entry.patient and alike.search(entry.reference):
                self.similar_references.add(entry.reference)
        self._read_through = last
        return self

    def _candidates(self, store: Store, names: list[str], last: int) -> Iterator[Row]:
        query, _ = select_records(store, EVERYTHING)
        named = [store.select("audit_records", [column]) for column in ("patient", "reference")]
        conditions = ["kind <> 'prediction'"]
        conditions += [f"replace({column}, ?, '') <> {column}" for column in named for _ in names]
        query += f" AND ({' OR '.join(conditions)}) AND sequence BETWEEN ? AND ? ORDER BY sequence"
        for window in windows(store, self._read_through, last):
            rows = store.database.run(query, *names, *names, *window)
            yield from (row for row in rows if row[KIND] not in _IMPERSONAL_KINDS)

    def _follows_from_theirs(self, entry: Entry) -> bool:
        """Such as an outcome, feedback on a card, or a look at a record."""
        if entry.kind == "prediction" or not self._ids:
            return False
        # Feedback from before schema 2, or on another caller's card, has the id only in its text.
        mentioned = _ID.findall(f"{entry.prediction} {entry.input!r} {entry.result!r}".lower())
        if not self._ids.isdisjoint(mentioned):
            return True
        return not mentioned and not entry.patient and entry.reference in self._linked_references

    def _add(self, sequence: int, entry: Entry) -> None:
        self.entries[sequence] = entry._replace(input=b"", result=b"")
        self._ids.add(entry.id)
        if entry.reference and not names_nobody(entry.reference):
            self._linked_references.add(entry.reference)

    @property
    def patients(self) -> set[str]:
        return {entry.patient for entry in self.entries.values() if entry.patient}

    def traces(self) -> set[bytes]:
        """How each row that held the person begins, in the records and in their indexes."""
        ids = {id_[:_TELLING_ID_LENGTH] for id_ in self._ids}
        names = {PREFIXES["patient"] + patient for patient in self.patients}
        names |= {PREFIXES["reference"] + reference for reference in self._linked_references}
        return {text.encode() for text in ids | names}


def names_nobody(reference: str) -> bool:
    return bool(_NAMES_NOBODY.fullmatch(reference.strip()))


def find_for_erasure(store: Store, patient: str | None, references: Sequence[str]) -> Dossier:
    """Refuses a reference that may stand for more than one person."""
    if any(map(names_nobody, references)):
        raise AuditError(
            "A reference such as 'row 2' or 'right eye' names nobody: many people's records have "
            "it. Nothing was erased."
        )
    dossier = Dossier(patient, references).gather(store)
    if not patient and len(dossier.patients) > 1:
        raise AuditError(
            f"Records of {len(dossier.patients)} patients have that reference, so nothing was "
            "erased. See them with `audit export --reference`, and erase one with --patient."
        )
    return dossier


def erase(store: Store, dossier: Dossier, actor: str) -> int:
    """Erase the dossier's records, and any that came since it was gathered. Gives their count.

    Each few go in a short transaction with a record of the erasure. The newest go first, so that
    after an interruption the predictions are still there to find the rest by.
    """
    store.upgrade()
    done: set[int] = set()
    for _ in range(2):  # An outcome or feedback may arrive during the first pass.
        due = sorted(dossier.gather(store).entries.keys() - done, reverse=True)
        for start in range(0, len(due), _RECORDS_AT_ONCE):
            _erase_numbered(store, due[start : start + _RECORDS_AT_ONCE], actor)
        done.update(due)
    return len(done)


def _erase_numbered(store: Store, sequences: list[int], actor: str) -> None:
    query, _ = select_records(store, EVERYTHING)
    blanks = ", ".join(f'"{column}" = ?' for column in tables()["audit_records"].columns[:SEQUENCE])
    with store.database.transaction() as connection:
        for row in connection.run(f"{query} AND sequence IN ({listed(sequences)})"):
            connection.run(f"UPDATE audit_records SET {blanks} WHERE sequence = ?", *erased(row))
        drop_erased(connection, sequences)
        extend(connection, [event("erasure", actor, {"sequences": sorted(sequences)})])
