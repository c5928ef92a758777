"""Ctrl-C, SIGTERM and SIGHUP unwind the command, so that its temporary files are removed."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from slopewise.support.system import progress


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.status = 128 + number


@contextmanager
def stoppable(listener: progress.Listener) -> Iterator[None]:
    """A signal's exception is lost if it lands in a finaliser, or in code that discards errors.

    So the signal is remembered, and raised again at each report of progress.
    """
    received: list[int] = []

    def stop(number: int, _frame: Any) -> None:
        received.append(number)
        raise Stopped(number)

    def listen(stage: str, done: int, total: int | None) -> None:
        if received:
            raise Stopped(received[0])
        listener(stage, done, total)

    known = (
        getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
    )
    heeded = [n for n in known if signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        with progress.listening(listen):
            yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
