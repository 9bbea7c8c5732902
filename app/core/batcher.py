"""Scores together the single cases that arrive together.

NumPy takes about as long for thirty rows as for one. So does a sync to disk. No timer holds a case
back: a batch goes as soon as a look at the sockets adds nothing to it, or it is large enough.
"""

import asyncio

from app.core.service import Case, Result, Service
from models.store.model import Model

_FULL_BATCH = 32
_Waiting = tuple[list[Case], list[asyncio.Future[Result]]]


class Batcher:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: dict[Model, _Waiting] = {}
        self._running: set[asyncio.Task[None]] = set()

    def submit(self, model: Model, case: Case) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        waiting = self._waiting.get(model)
        if waiting is None:
            waiting = self._waiting[model] = ([], [])
            task = loop.create_task(self._run(model))
            self._running.add(task)  # The loop holds a task only weakly.
            task.add_done_callback(self._running.discard)
        future: asyncio.Future[Result] = loop.create_future()
        cases, futures = waiting
        cases.append(case)
        futures.append(future)
        return future

    async def _run(self, model: Model) -> None:
        cases, futures = self._waiting[model]
        gathered = 1  # A case that came alone goes at once.
        while gathered < len(cases) < _FULL_BATCH:
            gathered = len(cases)
            # One turn of the loop reads whatever has arrived meanwhile, and the next parses it.
            await asyncio.sleep(0)
            await asyncio.sleep(0)
        del self._waiting[model]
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
