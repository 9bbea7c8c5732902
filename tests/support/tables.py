"""Made-up tables, and the result of scoring one."""

import csv
import io

import openpyxl

from models.tables.cases import CaseReader
from models.tables.options import ReadOptions
from models.tables.scoring import TableScorer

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


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))


def scored(model, content, messages=False, **options):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    reader, out = CaseReader(model.task, file, ReadOptions(**options)), io.BytesIO()
    list(TableScorer(model, reader, messages).write(out, for_spreadsheet=True))
    return rows_of(out.getvalue().decode())


def answers(rows):
    """The columns that scoring adds."""
    return [list(row.values())[list(row).index("class") :] for row in rows]
