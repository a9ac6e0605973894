"""One thread decodes. Requests that waited for it with the same options are decoded together."""

import asyncio
import logging
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fairseq_curriculum.decoding import Paraphraser, Result

logger = logging.getLogger(__name__)

MAX_WAITING_REQUESTS, MAX_WAITING_TEXTS = 256, 5000
_BATCH_TEXTS = 500
_GATHERING = 0.002  # seconds, in which clients that were just answered can ask again


class BusyError(Exception):
    """The queue is full."""


@dataclass(eq=False)
class _Waiting:
    texts: list[str]
    options: dict[str, Any]
    answer: "asyncio.Future[list[Result]]"

    @property
    def needs_own_call(self) -> bool:
        """A seed's draws follow a text's place in its call, and a code fence the lines after it."""
        has_fence = any("```" in text or "~~~" in text for text in self.texts)
        return has_fence or self.options.get("seed") is not None


class Batcher:
    def __init__(self, paraphraser: Paraphraser) -> None:
        self._paraphraser, self._thread = paraphraser, ThreadPoolExecutor(1)
        self._queue: deque[_Waiting] = deque()
        self._worker: asyncio.Task[None] | None = None

    async def paraphrase(self, texts: list[str], options: dict[str, Any]) -> list[Result]:
        waiting = len(texts) + sum(len(request.texts) for request in self._queue)
        if len(self._queue) >= MAX_WAITING_REQUESTS or waiting > MAX_WAITING_TEXTS:
            raise BusyError
        request = _Waiting(texts, options, asyncio.get_running_loop().create_future())
        self._queue.append(request)
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await asyncio.shield(request.answer)

    async def _work(self) -> None:
        while self._queue:
            await self._answer(batch := self._next_batch())
            if len(batch) + len(self._queue) > 1:
                await asyncio.sleep(_GATHERING)

    def _next_batch(self) -> list[_Waiting]:
        batch = [first := self._queue.popleft()]
        room = 0 if first.needs_own_call else _BATCH_TEXTS - len(first.texts)
        for other in list(self._queue):
            fits = 0 < len(other.texts) <= room and not other.needs_own_call
            if fits and other.options == first.options:
                self._queue.remove(other)
                batch.append(other)
                room -= len(other.texts)
        return batch

    async def _answer(self, batch: list[_Waiting]) -> None:
        def decode() -> list[Result]:
            texts = [text for request in batch for text in request.texts]
            return list(self._paraphraser.stream(texts, **batch[0].options))

        try:
            results = iter(await asyncio.wrap_future(self._thread.submit(decode)))
        except Exception as error:
            if len(batch) == 1:
                batch[0].answer.set_exception(error)
            for request in batch if len(batch) > 1 else ():  # so that only the guilty one fails
                await self._answer([request])
            return
        for request in batch:
            request.answer.set_result(list(islice(results, len(request.texts))))
