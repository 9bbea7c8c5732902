"""Scores together the single cases that arrive together.

NumPy takes about as long for thirty rows as for one. So does a sync to disk. No timer holds a case
back: a batch goes once the one before it is stored, and a look at the sockets adds nothing to it.
"""

import asyncio

from app.core.service import CASES_AT_ONCE, Case, Result, Service
from app.core.workload import give_way
from models.store.model import Model

_FULL_BATCH = 32
_Waiting = tuple[list[Case], list[asyncio.Future[Result]]]


class Batcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[Model, _Waiting] = {}
        """For each model that is busy."""
        self._workers: dict[Model, asyncio.Task[None]] = {}  # The loop holds a task only weakly.
        self._round_over = asyncio.Event()

    async def predict(self, model: Model, case: Case) -> Result:
        if (waiting := self._waiting.get(model)) is None:
            waiting = cases, _ = self._waiting[model] = ([], [])
            try:
                await asyncio.sleep(0)  # Those that arrived with this one join meanwhile.
                if not cases:  # A batch of one needs no worker.
                    return (await self._service.predict(model, [case]))[0]
            finally:
                if cases:
                    self._workers[model] = asyncio.create_task(self._work(model))
                else:
                    del self._waiting[model]
                    self._end_round()
        cases, futures = waiting
        cases.append(case)
        futures.append(asyncio.Future())
        return await futures[-1]

    async def let_through(self) -> None:
        """Await it between slices of long work, so that a single case waits for only one slice."""
        await give_way()
        if self._waiting:
            await self._round_over.wait()
            await give_way()

    async def _work(self, model: Model) -> None:
        """Answers one batch after another, until none of this model's cases is waiting."""
        cases, futures = self._waiting[model]
        while cases:
            gathered = 0
            while gathered < len(cases) < _FULL_BATCH:
                gathered = len(cases)
                # One turn of the loop reads what has arrived meanwhile, and the next parses it.
                await asyncio.sleep(0)
                await asyncio.sleep(0)
            batch, awaited = cases[:CASES_AT_ONCE], futures[:CASES_AT_ONCE]
            del cases[:CASES_AT_ONCE], futures[:CASES_AT_ONCE]
            await self._answer(model, batch, awaited)
            await asyncio.sleep(0)  # Their callers are answered, and may be in time for the next.
            self._end_round()
        del self._waiting[model], self._workers[model]

    def _end_round(self) -> None:
        self._round_over.set()
        self._round_over.clear()

    async def _answer(
        self, model: Model, cases: list[Case], futures: list[asyncio.Future[Result]]
    ) -> None:
        try:
            results = await self._service.predict(model, cases)
        except Exception as error:
            for future in futures:
                if not future.cancelled():
                    future.set_exception(error)
        else:
            for future, result in zip(futures, results, strict=True):
                if not future.cancelled():
                    future.set_result(result)
