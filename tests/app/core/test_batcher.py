import asyncio

import pytest

from app.core.batcher import Batcher


class EchoService:
    """Answers each case with its model and itself, and keeps the batches that it was given."""

    def __init__(self):
        self.batches = []
        self.stored = asyncio.Event()
        self.stored.set()

    async def predict(self, model, cases):
        self.batches.append((model, sorted(cases, key=str)))
        await asyncio.sleep(0)
        await self.stored.wait()
        if "fails" in cases:
            raise OSError
        return [(model, case) for case in cases]


def submit(batcher, model, case):
    return asyncio.ensure_future(batcher.predict(model, case))


def run(scenario):
    service = EchoService()
    return asyncio.run(asyncio.wait_for(scenario(Batcher(service)), 60)), service.batches


def test_cases_that_arrive_together_are_scored_together_by_model():
    sent = [("a", 1), ("b", 2), ("a", 3)]

    async def scenario(batcher):
        return await asyncio.gather(*(submit(batcher, *pair) for pair in sent))

    results, batches = run(scenario)
    assert (results, sorted(batches)) == (sent, [("a", [1, 3]), ("b", [2])])


def test_cases_that_arrive_while_a_batch_is_being_stored_make_one_batch():
    async def scenario(batcher):
        batcher._service.stored.clear()
        results = []
        for case in range(4):
            results.append(submit(batcher, "a", case))
            for _ in range(10):
                await asyncio.sleep(0)
        batcher._service.stored.set()
        await asyncio.gather(*results)

    assert run(scenario)[1] == [("a", [0]), ("a", [1, 2, 3])]


def test_a_lone_case_waits_for_turns_of_the_loop_and_for_no_timer():
    async def scenario(batcher):
        result = submit(batcher, "a", 1)
        for _ in range(6):
            await asyncio.sleep(0)
        return result.result()

    assert run(scenario)[0] == ("a", 1)


def test_a_steady_stream_does_not_hold_the_first_case_back():
    async def scenario(batcher):
        results = []
        for case in range(200):
            results.append(submit(batcher, "a", case))
            await asyncio.sleep(0)
        return await asyncio.gather(*results)

    results, batches = run(scenario)
    assert results == [("a", case) for case in range(200)]
    assert 32 <= max(len(cases) for _, cases in batches) <= 36


def test_a_failure_reaches_its_own_batch_and_no_other():
    async def scenario(batcher):
        sent = [("a", "fails"), ("a", 1), ("b", 2)]
        results = [submit(batcher, *pair) for pair in sent]
        return [
            *await asyncio.gather(*results, return_exceptions=True),
            await submit(batcher, "a", 3),
        ]

    (first, second, *others), _ = run(scenario)
    assert (type(first), type(second)) == (OSError, OSError)
    assert others == [("b", 2), ("a", 3)]


@pytest.mark.parametrize("turns", range(7))
@pytest.mark.parametrize("leaver", range(2))
def test_a_caller_that_gives_up_leaves_the_others_their_own_results(leaver, turns):
    async def scenario(batcher):
        results = [submit(batcher, "a", case) for case in range(3)]
        for _ in range(turns):
            await asyncio.sleep(0)
        results.pop(leaver).cancel()
        return [*await asyncio.gather(*results), await batcher.predict("a", 3)]

    assert run(scenario)[0] == [("a", case) for case in range(4) if case != leaver]


@pytest.mark.parametrize("turns", range(1, 12))
@pytest.mark.parametrize("count", range(3))
def test_long_work_goes_on_once_the_waiting_cases_are_answered(count, turns):
    async def scenario(batcher):
        batcher._service.stored.clear()
        results = [submit(batcher, "a", case) for case in range(count)]
        long_work = asyncio.create_task(batcher.let_through())
        for _ in range(turns):
            await asyncio.sleep(0)
        batcher._service.stored.set()
        await long_work
        return all(result.done() for result in results)

    assert run(scenario)[0]
