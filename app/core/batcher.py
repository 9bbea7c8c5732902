"""Scores together the single cases that arrive together.

NumPy takes about as long for thirty rows as for one. So does a sync to disk. No timer holds a case
back: a batch goes once the one before it is stored, and a look at the sockets adds nothing to it.
"""

import asyncio

from app.core.service import CASES_AT_ONCE, Case, Result, Service
from models.store.model import Model

_FULL_BATCH = 32


class Batcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[Model, tuple[list[Case], list[asyncio.Future[Result]]]] = {}
        self._workers: dict[Model, asyncio.Task[None]] = {}  # The loop holds a task only weakly.

    def submit(self, model: Model, case: Case) -> asyncio.Future[Result]:
        waiting = self._waiting.get(model)
        if waiting is None:
            waiting = self._waiting[model] = ([], [])
            self._workers[model] = asyncio.get_running_loop().create_task(self._work(model))
        future: asyncio.Future[Result] = asyncio.Future()
        cases, futures = waiting
        cases.append(case)
        futures.append(future)
        return future

    async def _work(self, model: Model) -> None:
        """Answers one batch after another, until none of this model's cases is waiting."""
        cases, futures = self._waiting[model]
        gathered = 1  # A case that came alone goes at once.
        while cases:
            while gathered < len(cases) < _FULL_BATCH:
                gathered = len(cases)
                # One turn of the loop reads what has arrived meanwhile, and the next parses it.
                await asyncio.sleep(0)
                await asyncio.sleep(0)
            batch, awaited = cases[:CASES_AT_ONCE], futures[:CASES_AT_ONCE]
            del cases[:CASES_AT_ONCE], futures[:CASES_AT_ONCE]
            await self._answer(model, batch, awaited)
            gathered = 0
        del self._waiting[model], self._workers[model]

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
