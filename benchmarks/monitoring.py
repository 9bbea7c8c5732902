"""Times a report on a long trail, and what it does to predictions meanwhile.

    uv run --group dev python -m benchmarks.monitoring [--predictions N] [--task T] [--postgresql]

Every prediction is a case of its own, which is the most work, and one in ten has an outcome.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import orjson

from app.audit.entry import Entry, follow_up, new_ids, now_us
from app.audit.index import catch_up
from app.audit.store import open_store
from app.limits import MAX_OUTCOMES
from benchmarks.alarms import COHORTS
from models.answers.documents import answer_cases
from tests.support.clinic import catalog, day, visits
from tests.support.data import as_cases, generated
from tests.support.postgres import running_postgres
from tests.support.server import CLINFER, environment, serving

AT_ONCE, DAYS = 2000, 600


def fill(store, task, count):
    model, chance = catalog().model(task), random.Random(0)
    if task in COHORTS:
        cases = [visit["features"] for visit in visits(5000, task=task)]
    else:
        cases = as_cases(model.task, generated(model.task, 5000, gaps=0.05).values)
    extra = {"id": new_ids(1)[0], "reference": None, "latency_ms": 0.123}
    samples = [
        (orjson.dumps(case), orjson.dumps(answer | extra), answer["probabilities"])
        for case, answer in zip(cases, answer_cases(model, cases), strict=True)
        if isinstance(answer, dict)
    ]
    fixed = ("prediction", "pacs", "/predict", task, model.name, model.version, None)
    for start in range(0, count, AT_ONCE):
        entries, date = [], day(start * DAYS // count)
        for number, id_ in enumerate(new_ids(AT_ONCE), start):
            sent, answer, risks = chance.choice(samples)
            whose = (f"MRN{number // 2}", ("left", "right")[number % 2], None, date)
            groups = f'{{"clinic":"site {number // 2 % 7}"}}'
            entries.append(Entry(id_, now_us(), *fixed, sent, answer, *whose, groups))
            if number % 10 == 0:
                [label] = chance.choices([*risks], [*risks.values()])
                result = orjson.dumps({"label": label, "months": None, "date": date})
                entries.append(
                    follow_up("outcome", "lab", "", entries[-1]._asdict(), result=result)
                )
        store.append(entries, {model.version: model.content})
    catch_up(store)


def timed(title, env, *arguments):
    began = time.perf_counter()
    with subprocess.Popen([CLINFER, *arguments], stdout=subprocess.PIPE, env=env) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(
        f"{title}: {time.perf_counter() - began:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of "
        f"CPU, {usage.ru_maxrss / 1024:.0f} MB",
        flush=True,
    )
    return output


def latencies(server, task, keep_going):
    case, times = {"task": task, "features": catalog().task(task).example, "example": True}, []
    while keep_going(len(times)):
        began = time.perf_counter()
        server.client.post("/predict", json=case).raise_for_status()
        times.append((time.perf_counter() - began) * 1000)
        time.sleep(0.01)
    slow = statistics.quantiles(times, n=100)[-1]
    return f"median {statistics.median(times):.1f} ms, 99% {slow:.1f} ms, most {max(times):.1f} ms"


def posted(server, task, first, count):
    """Outcomes for right sides, which have none yet."""
    label = catalog().task(task).classes[0]
    outcomes = [
        {"patient": f"MRN{number}", "side": "right", "date": day(DAYS), "label": label}
        for number in range(first - count, first)
    ]
    began = time.perf_counter()
    response = server.client.post("/outcomes", json={"task": task, "outcomes": outcomes})
    assert {result["status"] for result in response.json()["results"]} == {"recorded"}
    return f"{(time.perf_counter() - began) * 1000:.0f} ms"


def beside_a_report(folder, task, url, patients):
    with serving(folder, env={"CLINFER_AUDIT": url or ""}) as server:
        print(f"/predict alone: {latencies(server, task, lambda done: done < 300)}")
        address = f"{server.url}/tasks/{task}/monitoring"
        report = threading.Thread(target=lambda: httpx.get(address, timeout=600).raise_for_status())
        began = time.perf_counter()
        report.start()
        print(f"/predict during a report: {latencies(server, task, lambda _: report.is_alive())}")
        print(f"that report: {time.perf_counter() - began:.1f} s")
        many = min(patients // 4, MAX_OUTCOMES)
        print(f"POST /outcomes, one: {posted(server, task, patients, 1)}")
        print(f"POST /outcomes, {many:,}: {posted(server, task, patients - 1, many)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--predictions", type=int, default=1_000_000)
    parser.add_argument("--task", default="glaucoma")
    parser.add_argument("--postgresql", action="store_true")
    given = parser.parse_args()
    with ExitStack() as stack:
        folder, task = Path(stack.enter_context(tempfile.TemporaryDirectory())), given.task
        url = stack.enter_context(running_postgres()).new_database() if given.postgresql else None
        with open_store(folder / "state", url) as store:
            fill(store, task, given.predictions)
        env = environment({"CLINFER_STATE": str(folder / "state"), "CLINFER_AUDIT": url or ""})
        report = json.loads(timed("monitor", env, "monitor", task, "--json"))
        print(f"  {report['cases']:,} cases, {len(report['alarms'])} alarms")
        timed("--by", env, "monitor", task, "--json", "--by", "clinic")
        timed("--compare", env, "monitor", task, "--json", "--compare", "centroid-cosine")
        timed("export", env, "outcomes", "export", task, "--out", folder / "cases.csv")
        timed("import of that file", env, "outcomes", "import", task, folder / "cases.csv")
        beside_a_report(folder, task, url, given.predictions // 2)


if __name__ == "__main__":
    main()
