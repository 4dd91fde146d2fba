"""Two cores for one wide circuit. The points are halved even on one, for the same numbers."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import numpy as np

from specsweep.arrays import Floats
from specsweep.engines.protocol import Simulator

_has_second_core = ContextVar("has_second_core", default=False)


@contextmanager
def with_cores(count: int) -> Iterator[None]:
    with _has_second_core.set(count > 1):
        yield


class InHalves(Simulator):
    def __init__(self, make: Callable[[], Simulator]) -> None:
        self._make, self._first = make, make()

    @cached_property
    def _second(self) -> Simulator:
        return self._make()

    def _both(self, method: str, parameters: Floats, *by_point: Floats) -> list[Any]:
        def call(simulator: Simulator, some: slice) -> Any:
            return getattr(simulator, method)(parameters, *(rows[some] for rows in by_point))

        middle = 8 * -(-len(by_point[0]) // 16)  # whole registers of any width
        if middle >= len(by_point[0]):
            return [call(self._first, slice(None))]
        first, second = slice(middle), slice(middle, None)
        if not _has_second_core.get():
            return [call(self._first, first), call(self._first, second)]
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(call, self._second, second)
            return [call(self._first, first), other.result()]

    def outputs(self, parameters: Floats, points: Floats) -> Floats:
        return np.concatenate(self._both("outputs", parameters, points))

    def gradient(
        self, parameters: Floats, points: Floats, slope: Floats, offset: Floats
    ) -> tuple[Floats, Floats]:
        halves = self._both("gradient", parameters, points, slope, offset)
        outputs, gradients = zip(*halves, strict=True)
        return np.concatenate(outputs), np.sum(gradients, axis=0)

    def jacobian(self, parameters: Floats, points: Floats) -> tuple[Floats, Floats]:
        outputs, rows = zip(*self._both("jacobian", parameters, points), strict=True)
        return np.concatenate(outputs), np.concatenate(rows)

    def compile[Function: Callable[..., Any]](self, function: Function) -> Function:
        return self._first.compile(function)
