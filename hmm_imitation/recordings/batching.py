"""Batched evaluation of lazy pipelines, for CPU cache locality."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import batched, islice

BATCH_SIZE = 64
_MAX_THREAD_COUNT = 2


def prefetch_batches[Item](items: Iterable[Item], batch_size: int = BATCH_SIZE) -> Iterator[Item]:
    """Yield `items` unchanged, evaluating `batch_size` of them at a time.

    A stage that processes many items in a row keeps its code and tables in the CPU cache. This
    saves over a third of the time from frames to intentions.
    """
    iterator = iter(items)
    while batch := list(islice(iterator, batch_size)):
        yield from batch


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], batch_size: int
) -> Iterator[Result]:
    """Like `map`, but worker threads call `function` ahead, on `batch_size` items per task.

    One core is left to the consumer, which a worker would otherwise preempt.
    """
    thread_count = min(max((os.cpu_count() or 1) - 1, 1), _MAX_THREAD_COUNT)
    tasks: deque[Future[list[Result]]] = deque()
    with ThreadPoolExecutor(thread_count) as executor:
        for batch in batched(items, batch_size):
            tasks.append(executor.submit(list, map(function, batch)))
            if len(tasks) > thread_count:
                yield from tasks.popleft().result()
        while tasks:
            yield from tasks.popleft().result()
