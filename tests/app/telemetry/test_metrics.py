from concurrent.futures import ThreadPoolExecutor

import pytest

from app.telemetry.metrics import Metrics
from tests.support.server import eventually, serving

CASE = {"task": "mammographic-mass", "features": {"birads": 3, "age": 40, "shape": "oval"}}


def test_metrics_sum_over_workers(tmp_path):
    with serving(tmp_path, "--workers", 2) as server, ThreadPoolExecutor(8) as pool:
        eventually(lambda: server.log.read_text().count("Loaded") == 2)
        closing, workers, sent = {"connection": "close"}, set(), 0
        while len(workers) < 2:
            answers = pool.map(
                lambda _: server.client.post("/predict", json=CASE, headers=closing), range(40)
            )
            workers |= {answer.headers["x-request-id"].split("-")[0] for answer in answers}
            sent += 40
            assert sent < 4000
        eventually(
            lambda: server.metric("clinfer_predictions_total", **{"class": "benign"}) == sent
        )
        assert server.metric("clinfer_requests_total", route="/predict", status="200") == sent
        assert server.metric("clinfer_request_seconds_count", route="/predict") == sent
        assert server.metric("clinfer_review_flags_total", code="not_ruled_out") == sent
        eventually(lambda: server.metric("clinfer_imputed_fields_total") == 2 * sent)


def test_durations_that_are_counted_together_fall_as_they_do_one_by_one():
    seconds = [3, 0.0, 0.001, 2**-9, 0.5, 0.5, 64]
    together, one_by_one = Metrics().latency, Metrics().latency
    together.labels("/predict").observe_all(seconds)
    for each in seconds:
        one_by_one.labels("/predict").observe(each)
    ours, theirs = (
        [it.value for it in histogram.collect()[0].samples if not it.name.endswith("_created")]
        for histogram in (together, one_by_one)
    )
    assert ours == pytest.approx(theirs)
