"""Finds the columns whose headings name a field, with or without a side or a heading above."""

from typing import NamedTuple

from models.identity import Side
from models.tables.columns.headings import FieldHeadings
from models.tables.columns.matching import TableColumns
from models.tasks.field import Field
from models.tasks.spelling import key, why_not


class Claim(NamedTuple):
    column: int
    field: Field
    has_same_unit: bool
    side: Side | None


def claims_of(headings: FieldHeadings, columns: TableColumns, free: list[int]) -> list[Claim]:
    """What the `free` columns say that they are, in the file's order."""
    claims = [claim for at in free if (claim := _by_whole_heading(headings, columns, at))]
    claimed = {claim.column for claim in claims}
    given = {(claim.field.name, claim.side) for claim in claims}
    claims += _by_lower_heading(headings, columns, [at for at in free if at not in claimed], given)

    def is_false_friend(claim: Claim) -> bool:
        """Without its side, "Left breast density" is "density"."""
        heading = columns.names.headings[claim.column]
        return bool(why_not(heading, claim.field)) and not headings.field_of(heading)

    return sorted((c for c in claims if not is_false_friend(c)), key=lambda claim: claim.column)


def _by_whole_heading(headings: FieldHeadings, columns: TableColumns, column: int) -> Claim | None:
    heading = columns.names.headings[column]
    named, side = headings.field_of(heading), None
    if not (named and named.has_same_unit):  # "Left" may be part of a field's own name.
        rest, side = columns.side_words.split(heading)
        named = headings.field_of(rest) if side else named
    return Claim(column, *named, side) if named else None


def _by_lower_heading(
    headings: FieldHeadings,
    columns: TableColumns,
    free: list[int],
    given: set[tuple[str, Side | None]],
) -> list[Claim]:
    """Under "Visual field", MD is md. Under "Progression", it may be anything.

    So the heading above must be the field's own group, or else the only one that stands over
    several examinations. "Slope" stands over one, and "Study eye" and "Fellow eye" are two.
    """
    by_group: dict[str, list[Claim]] = {}
    for column in free:
        tiers = [columns.side_words.split(tier)[0] for tier in columns.tiers[column]]
        tiers = [tier for tier in tiers if key(tier)]
        if len(tiers) == 2 and (named := headings.field_of(tiers[1])):
            claim = Claim(column, *named, columns.side_of(column))
            if (claim.field.name, claim.side) not in given:
                by_group.setdefault(key(tiers[0]), []).append(claim)
    spanning = [
        group
        for group, under in by_group.items()
        if len({claim.field.group or claim.field.name for claim in under}) > 1
    ]
    return [
        claim
        for group, under in by_group.items()
        for claim in under
        if group == key(claim.field.group or "") or [group] == spanning
    ]
