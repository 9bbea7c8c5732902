"""Words for whatever in the reading of a file is worth a second look."""

from collections.abc import Iterator

from models.tables.columns.unread import absent_fields
from models.tables.plan import Plan, field_headings
from models.tables.report import ReadingNote, counted
from models.tasks.spelling import shown, why_not


def plan_notes(plan: Plan) -> list[ReadingNote]:
    return [*_about_file(plan), *_about_sides(plan), *_about_false_friends(plan)]


def _advising(text: str, advice: str) -> ReadingNote:
    return ReadingNote(f"{text} {advice}", text)


def _about_file(plan: Plan) -> Iterator[ReadingNote]:
    file, rows = plan.table.file, plan.table.header.rows
    if len(file.sheets) > 1:
        yield ReadingNote(f"Read the sheet '{shown(file.sheet or '')}'.")
    if len(rows) > 1:
        yield ReadingNote(f"Rows {rows.start + 1} to {rows.stop} are the header.")
    if above := sum(any(map(str.strip, row)) for row in file.head[: rows.start]):
        yield ReadingNote(f"Passed over {counted(above, 'row')} above the table.")
    if plan.recognised:
        yield ReadingNote("Read with the columns and codes of the public data set.")
    elif plan.has_public_codes():
        advice = "If they are the public data set's, use --published."
        yield _advising("Some categories are given as numbers.", advice)
    if file.is_encoding_guessed:
        yield _advising("Read as Windows-1252.", "If names look wrong, use --encoding.")


def _about_sides(plan: Plan) -> Iterator[ReadingNote]:
    matching = plan.matching
    if matching.other_side:
        other = matching.other_side[0]
        yield _advising(
            f"Only the {matching.sides[0]} side is read, since only its columns were matched.",
            f"For both, add {plan.names.option('map', other.column, other.name)}.",
        )
    if len(matching.sides) < 2 or not matching.fields:
        return
    for side in matching.sides:
        lacking = absent_fields(plan.task, matching.fields_of(side))
        if fields := [field for field in lacking if field.name not in plan.absent]:
            lacks = f"The {side} side has no column for:"
            names, labels = [field.name for field in fields], [field.label for field in fields]
            yield ReadingNote(f"{lacks} {', '.join(names)}.", f"{lacks} {', '.join(labels)}.")


def _about_false_friends(plan: Plan) -> Iterator[ReadingNote]:
    """A user may match one after all, having mended its values."""
    for match in plan.matching.fields:
        heading, field = plan.names.shown(match.column), plan.task.field(match.name)
        if (reason := why_not(heading, field)) and not field_headings(plan.task).field_of(heading):
            check = f"Check that '{heading}' is really"
            yield ReadingNote(f"{check} {field.name}. {reason}", f"{check} {field.label}. {reason}")
