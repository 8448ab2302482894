"""Processes that take one task at a time. One that crashes costs only its task, and none outlives its parent."""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

PATIENCE = 5.0
"""Seconds that a worker is given to clear up."""
Work = Callable[[Any, Callable[[float], None]], Any]
"""Takes a task, and a function to call often with the share that is done. It raises `Abandoned` to stop the work."""


class Abandoned(BaseException):
    """The parent has hung up."""


class Crash(NamedTuple):
    exit_code: int | None


class Worker:
    def __init__(self, work: Work) -> None:
        # Forking is unsafe beside threads, and this way is the same on every system.
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(far_end, work))
        usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited, or Ctrl-C would break its imports
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, usual)
        far_end.close()

    def give(self, task: Any) -> None:
        with suppress(OSError):  # `hear` finds that it has crashed
            self.pipe.send(task)

    def hear(self) -> Any:
        """A share of the task as a float, its result, or a `Crash`."""
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.end()
            return Crash(self._process.exitcode)

    def end(self) -> None:
        self.pipe.close()
        self._process.join(PATIENCE)
        self._process.kill()
        self._process.join()


def with_news(workers: list[Worker], timeout: float) -> list[Worker]:
    ready = wait([worker.pipe for worker in workers], timeout)
    return [worker for worker in workers if worker.pipe in ready]


def end_all(workers: list[Worker]) -> None:
    for worker in workers:
        worker.pipe.close()
    for worker in workers:
        worker.end()


def _serve(pipe: Connection, work: Work) -> None:
    def send(message: Any) -> None:
        try:
            pipe.send(message)
        except OSError as error:
            raise Abandoned from error

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(EOFError, ConnectionError, Abandoned, KeyboardInterrupt):
        while True:
            send(work(pipe.recv(), send))
