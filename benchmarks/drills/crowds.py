"""What the crowds of the limits drill send."""

import io
from dataclasses import dataclass

import openpyxl
import orjson

from app import limits
from benchmarks.drills.load import NO_RESPONSE, TASK, made_up_cases

BATCH, FILE = "/predict/batch", "/predict/file"
_MOST_BYTES = {
    "/predict": limits.MAX_PREDICT_BYTES,
    BATCH: limits.MAX_BATCH_BYTES,
    FILE: limits.MAX_UPLOAD_BYTES,
}


@dataclass
class Crowd:
    name: str
    requests: list[tuple[str, bytes]]
    status: int
    callers: int = 24
    waves: int = 1
    also: tuple[int, ...] = ()
    """Other outcomes that are in order."""
    stop_at: int | None = None
    """The byte at which the callers fall silent."""
    reads: bool = True


def _batch(cases):
    return BATCH, orjson.dumps({"task": TASK, "cases": [{"features": case} for case in cases]})


def _filled(path, start, repeated, end=b""):
    room = _MOST_BYTES[path] - len(start) - len(end)
    return start + repeated * (room // len(repeated)) + end


def _csv_rows(cases):
    return b"".join(",".join(map(str, case.values())).encode() + b"\n" for case in cases)


def _workbook(cases):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    sheet.append(list(cases[0]))
    for case in cases:
        sheet.append(list(case.values()))
    book.save(content)
    return content.getvalue()


def crowds():
    whole, most = made_up_cases(gaps=0), limits.MAX_BATCH_CASES
    largest = _batch(whole * (most // len(whole)))
    yield Crowd("The largest batches", [largest], 200)
    # Five fields in and twenty-five imputed: the most answer for the least request.
    sparse_case = [dict(list(whole[0].items())[:5])]
    sparse = _batch(sparse_case * most)
    yield Crowd("The largest answers", [sparse], 200, callers=12)
    yield Crowd("The largest answers, never read", [sparse], 200, 4, waves=25, reads=False)

    fields = limits.MAX_JSON_VALUES // most - 3
    misnamed = _batch([{f"field_{n}": 1 for n in range(fields)}] * most)
    mistyped = _batch([dict.fromkeys(whole[0], "x")] * most)
    yield Crowd("Batches in which every field is wrong", [misnamed, mistyped], 200)
    values = limits.MAX_JSON_VALUES - 10
    shapes = [
        orjson.dumps({f"k{n}": n for n in range(values // 2)}),
        orjson.dumps([[[[[]]]]] * (values // 5)),
        _filled(BATCH, '{"task": "😀'.encode(), b"x", b'"}'),
    ]
    yield Crowd("JSON just within the limits", [(BATCH, body) for body in shapes], 422)
    past = [
        _filled(BATCH, b"[", b"{},", b"{}]"),
        b"[" * 100_000,
        b" " * (limits.MAX_BATCH_BYTES + 1),
        _batch([{}] * (most + 1))[1],
    ]
    yield Crowd("JSON past each limit", [(BATCH, body) for body in past], 413)

    upload, header = f"{FILE}?task={TASK}", ",".join(whole[0]).encode() + b"\n"
    table = _filled(FILE, header, _csv_rows(whole[:10]))
    yield Crowd("The largest CSV uploads", [(upload, table)], 200, callers=4)
    rows = limits.MAX_UPLOAD_SHEET_CELLS // len(whole[0])
    workbook = _workbook(whole * (rows // len(whole)))
    yield Crowd("The largest XLSX uploads", [(upload, workbook)], 200, callers=3)
    thin = (
        b",".join(header.split(b",")[:5]) + b"\n" + _csv_rows(sparse_case) * limits.MAX_UPLOAD_ROWS
    )
    mixed = [(upload, thin), (upload, workbook), (upload, table), sparse, largest, misnamed]
    yield Crowd("The largest of each kind, together", mixed, 200, callers=12, also=(413,))
    narrow = f"{FILE}?task=mammographic-mass", _filled(FILE, b"birads,age\n", b"4,58\n")
    yield Crowd("Uploads of millions of short rows", [narrow], 413, callers=8)

    padded, beyond = ("/predict", _filled("/predict", b"", b" ")), limits.MAX_CONNECTIONS + 100
    slow = {"callers": beyond, "also": (NO_RESPONSE,)}
    yield Crowd("Senders that stall in the body", [padded], 408, stop_at=-1, **slow)
    long_url = "/predict?" + "x" * limits.MAX_HEAD_BYTES, b""
    stop_at = limits.MAX_HEAD_BYTES - 1
    yield Crowd("Senders that stall in the head", [long_url], 408, stop_at=stop_at, **slow)
