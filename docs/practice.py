"""Writes the files of a made-up eye clinic, for following guide.md: python3 practice.py FOLDER

The patients come from a random number generator, and are fit for nothing but practice.
"""

import csv
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

Row = dict[str, object]

PAST_PATIENTS, VISITS, VISITS_A_DAY = 600, 800, 8
SHARE_WITH_GLAUCOMA, SHARE_FOLLOWED_UP = 0.2, 0.8
NEW_TONOMETER_AT, TONOMETER_ERROR = 700, 4

chance = random.Random(0)


def examined_eye(number: int, tonometer_error: int = 0) -> tuple[Row, str]:
    """One eye's measurements, under the clinic's own headings, and its true diagnosis."""
    is_ill = chance.random() < SHARE_WITH_GLAUCOMA
    damage = chance.gammavariate(3, 1.8) if is_ill else 0
    loss = min(max(damage + chance.gauss(1.2, 1.3), -1.5), 28)
    hemifield = damage / 2 + chance.gauss(0.3, 0.5)
    results = ["within normal limits", "borderline", "outside normal limits"]
    eye: Row = {
        "MRN": f"{number:06}",
        "Eye": chance.choice(["OD", "OS"]),
        "Sex": chance.choice(["female", "male"]),
        "Age": round(min(max(chance.gauss(58 + 4 * is_ill, 11), 25), 85)),
        "Tension": round(max(chance.gauss(16 + 5 * is_ill, 3 + is_ill), 9)) + tonometer_error,
        "MD": round(-loss, 2),
        "PSD": round(chance.lognormvariate(0.65, 0.25) + 0.9 * damage**0.85, 2),
        "GHT": results[(hemifield > 0.7) + (hemifield > 1.1)],
        "CCT": round(chance.gauss(545 - 8 * is_ill, 30)) if chance.random() < 0.9 else "",
        "rnfl_sit_mean": round(max(chance.gauss(102 - 12 * is_ill - 1.8 * damage, 11), 35)),
    }
    return eye, "glaucoma" if is_ill else "healthy"


def write_table(path: Path, rows: list[Row]) -> None:
    with path.open("x", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_clinic(folder: Path) -> None:
    past, visits, diagnoses = [], [], []
    for number in range(PAST_PATIENTS):
        eye, diagnosis = examined_eye(100_000 + 7 * number)
        past.append(eye | {"Diagnosis": diagnosis})
    first_day = datetime.now(UTC).date() - timedelta(days=VISITS // VISITS_A_DAY + 14)
    for number in range(VISITS):
        error = TONOMETER_ERROR if number >= NEW_TONOMETER_AT else 0
        eye, diagnosis = examined_eye(200_000 + 7 * number, error)
        day = first_day + timedelta(days=number // VISITS_A_DAY)
        visits.append(eye | {"Date": day})
        if chance.random() < SHARE_FOLLOWED_UP:
            follow_up: Row = {"Date": day + timedelta(days=10), "Diagnosis": diagnosis}
            diagnoses.append({"MRN": eye["MRN"], "Eye": eye["Eye"]} | follow_up)
    folder.mkdir()
    for name, rows in {"past.csv": past, "visits.csv": visits, "diagnoses.csv": diagnoses}.items():
        write_table(folder / name, rows)


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Name a new folder for the files: python3 practice.py FOLDER")
    write_clinic(Path(sys.argv[1]))
