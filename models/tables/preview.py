"""Shows how a file would be read, with the questions that are still open. Nothing is scored."""

from collections import Counter
from typing import BinaryIO

from models.errors import InputError, TooLargeError
from models.store.model import Model
from models.tables.cases import CaseReader
from models.tables.columns.roles import LABEL
from models.tables.files.source import SheetLimits
from models.tables.options import ReadOptions
from models.tables.plan import Plan, Purpose
from models.tables.report import ColumnPreview, Preview, UnknownWord

_VALUES_SHOWN = 5
_MOST_WORDS = 100
_LONGEST_CELL = 80


def preview(
    model: Model, file: BinaryIO, options: ReadOptions, limits: SheetLimits, most_rows: int
) -> Preview:
    """Raises only what no option can settle. Unknown words are sought in the first `most_rows`."""
    try:
        reader = CaseReader(
            model.task,
            file,
            options,
            Purpose.UPLOAD,
            model=model,
            limits=limits,
            keep_questions=True,
        )
        unknown_words = _unknown_words(reader, most_rows)
    except InputError as error:
        first = error.faults[0]
        if isinstance(error, TooLargeError) or not (first.option or first.choices):
            raise
        sheets = first.choices if first.option == "sheet" else None
        return Preview(questions=error.faults, sheets=list(sheets or ()))
    return Preview(
        columns=_columns(reader.plan),
        questions=reader.plan.questions,
        unknown_words=unknown_words,
        sheets=list(reader.table.file.sheets),
        reading=reader.reading(),
    )


def _columns(plan: Plan) -> list[ColumnPreview]:
    roles = [role for role in plan.matching.roles if plan.uses(role) or role.name == LABEL]
    matches = {match.column: match for match in (*roles, *plan.matching.fields)}
    could_be = {q.column: q.choices for q in plan.questions if q.option == "map" and q.choices}
    columns = []
    for at, heading in enumerate(plan.names.headings):
        first = plan.columns.sample[:, at].drop_nulls().head(200).unique(maintain_order=True)
        match = matches.get(at)
        columns.append(
            ColumnPreview(
                number=at + 1,
                name=plan.names.name(at),
                heading=" ".join(heading.split())[:_LONGEST_CELL],
                values=[text[:_LONGEST_CELL] for text in first.head(_VALUES_SHOWN)],
                read_as=match.name if match else None,
                side=match.side if match else plan.columns.side_of(at),
                could_be=list(could_be.get(at + 1, ())),
                ignored=at in plan.matching.ignored,
            )
        )
    return columns


def _unknown_words(reader: CaseReader, most_rows: int) -> list[UnknownWord]:
    counts: Counter[tuple[str, str, tuple[str, ...]]] = Counter()
    seen = 0
    for cases in reader:
        for at, faults in cases.checked.faults.items():
            for fault in faults:
                if fault.field and fault.option in ("value", "missing"):
                    number = reader.plan.column_numbers[cases.column_sets[at]][fault.field]
                    text = cases.rows.cells.item(at, number - 1).strip()
                    if len(text) <= _LONGEST_CELL:
                        counts[fault.field, text, fault.choices or ()] += 1
        if (seen := seen + len(cases.column_sets)) >= most_rows:
            break
    return [
        UnknownWord(field=field, text=text, rows=rows, choices=list(choices))
        for (field, text, choices), rows in counts.most_common(_MOST_WORDS)
    ]
