"""Stopping the process on Ctrl-C or `kill`, by unwinding, which removes half-written files."""

import atexit
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

_PATIENCE = 0.5  # Seconds.


def stoppable(run: Callable[[], int]) -> int:
    """Return the status of `run`, or end the process with 128 + the signal that stopped it.

    An exception from a signal is lost if it comes up in a finalizer or a compiler's callback, and
    some imports turn it into another. So it is raised again until `run` ends, however that ends.
    """
    heard: list[int] = []

    def stop(number: int, _: Any) -> None:
        if not heard:
            heard.append(number)
            sys.unraisablehook = lambda _: None
            if hasattr(signal, "setitimer"):
                signal.signal(signal.SIGALRM, stop)
                signal.setitimer(signal.ITIMER_REAL, _PATIENCE, _PATIENCE)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        return run()
    finally:
        if heard:
            if hasattr(signal, "setitimer"):
                signal.setitimer(signal.ITIMER_REAL, 0)
            atexit._run_exitfuncs()
            os._exit(128 + heard[0])  # Python would wait for threads that may be deep in a kernel.
