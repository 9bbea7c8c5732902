"""A blank table for a task, whose headings say what each column takes."""

import csv
import io
import re

from models.tables.options import SEPARATORS, Delimiter
from models.tasks.field import Field
from models.tasks.task import Task


def template(task: Task, delimiter: Delimiter = "comma") -> bytes:
    """A field that is the mean of parts has only their columns, since a case may not have both."""
    headings = [template_heading(field) for field in task.inputs if not field.mean_of]
    text = io.StringIO()
    csv.writer(text, delimiter=SEPARATORS[delimiter]).writerow(["reference", *headings])
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")


def template_heading(field: Field) -> str:
    low, high = field.limits
    if field.categories:
        notes = [" / ".join([*field.categories, *field.qualified])]
    elif field.whole and not field.unit:
        notes = [" / ".join([f"{low:g} to {high:g}", *field.qualified])]
    else:
        # Where a value can have either sign, the help says which is which.
        notes = [field.unit or "", field.help.rstrip(".") if low < 0 else ""]
    note = re.sub(r"[()\[\]]", "", ": ".join(filter(None, notes)))
    return f"{field.name} ({note})" if note else field.name
