"""States how large a task and a table may be for training, and refuses larger ones.

Nothing checks these when a task or a model is opened, so whatever was once trained still serves.
"""

from models.errors import TrainingError

MAX_FIELDS = 1000
MAX_CATEGORIES = 200
MAX_COLUMNS = 2500
MAX_CLASSES = 50
MAX_COLUMNS_TIMES_CLASSES = 20_000
MAX_ROWS_TIMES_COLUMNS = 50_000_000

_FEWER_FIELDS = (
    "Leave out the fields that matter least: with --ignore COLUMN in `clinfer task init`, or by "
    "deleting them from the task file."
)
_COLUMNS = "A number takes one column, and any other field one for each of its categories."


def require_within_limits(categories: dict[str, int], classes: int, rows: int) -> None:
    """`categories` has their count for each field by its name, and 0 for a number."""
    columns = sum(max(count, 1) for count in categories.values())
    widest = max(categories, key=categories.__getitem__, default="")
    if classes > MAX_CLASSES:
        problem = (
            f"There are {classes:,} classes, and the limit is {MAX_CLASSES}. Join the rarer ones, "
            "with --class VALUE=CLASS in `clinfer task init`."
        )
    elif len(categories) > MAX_FIELDS:
        count = len(categories)
        problem = f"There are {count:,} fields, and the limit is {MAX_FIELDS:,}. {_FEWER_FIELDS}"
    elif categories.get(widest, 0) > MAX_CATEGORIES:
        problem = (
            f"Field '{widest}' has {categories[widest]:,} categories, and the limit is "
            f"{MAX_CATEGORIES}. Group them into broader ones, or leave the field out."
        )
    elif columns > (most := min(MAX_COLUMNS, MAX_COLUMNS_TIMES_CLASSES // classes)):
        for_whom = f" for {classes} classes" * (most < MAX_COLUMNS)
        problem = (
            f"The fields take {columns:,} columns, and the limit{for_whom} is {most:,}. "
            f"{_COLUMNS} {_FEWER_FIELDS}"
        )
    elif rows * columns > MAX_ROWS_TIMES_COLUMNS:
        problem = (
            f"There are {rows:,} rows, and the limit for {columns:,} columns is "
            f"{MAX_ROWS_TIMES_COLUMNS // columns:,}. {_COLUMNS} Use a random sample of the "
            "patients, or fewer fields."
        )
    else:
        return
    raise TrainingError(f"This is too large to train on. {problem}")
