"""Made-up tables, and the result of scoring one."""

import csv
import io

import openpyxl

from models.answers.route import answer
from models.errors import InputError
from models.tables.cases import CaseReader
from models.tables.options import ReadOptions
from models.tables.plan import Purpose
from models.tables.scoring import ScoredTable

HEADER = ["id", "age", "iop", "md", "psd", "ght", "cct"]
EYES = [
    ["007", 66, 24, -7.5, 8.2, "outside-limits", 531],
    ["008", 51, 14.5, -0.25, 1.5, "within-limits", 560],
    ["009", 72, None, -3.125, 2.75, "borderline", 545],
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def as_xlsx(rows, edit=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book)
    book.save(content := io.BytesIO())
    return content.getvalue()


def rows_of(text, **dialect):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline=""), **dialect))


def reader_of(model, content, purpose=Purpose.SCORE, **options):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return CaseReader(model.task, file, ReadOptions(**options), purpose, model=model)


def questions(model, content, purpose=Purpose.SCORE, **options):
    """What stops the file from being read."""
    try:
        list(reader_of(model, content, purpose, **options))
    except InputError as error:
        return error.faults
    return []


def matched(model, content, purpose=Purpose.SCORE, **options):
    """The heading of each field and role that is read."""
    columns = reader_of(model, content, purpose, **options).reading().columns
    return {column.target: column.heading for column in columns}


def scored(model, content, messages=False, **options):
    reader, out = reader_of(model, content, **options), io.BytesIO()
    table = ScoredTable.of(model, reader, messages, "standard")
    table.write_header(out, for_spreadsheet=True)
    for cases in reader:
        answered = answer(model.predictor, cases.checked, messages)
        table.write_rows(out, table.unanswered(reader, cases), answered)
    return rows_of(out.getvalue().decode())


def answers(rows):
    """The columns that scoring adds."""
    return [list(row.values())[list(row).index("class") :] for row in rows]
