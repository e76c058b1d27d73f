"""Ctrl-C and `kill` stop a command, wherever they find it."""

import signal
import subprocess
import sys

import pytest

SWALLOWING = """
import signal, sys, time
from nearkin.cli.stopping import stoppable

def run():
    try:
        signal.raise_signal(int(sys.argv[1]))
    except BaseException:
        pass
    try:
        time.sleep(60)
    except KeyboardInterrupt as error:
        print("unwound", flush=True)
        raise ImportError from error

signal.signal(signal.SIGINT, signal.default_int_handler)
stoppable(run)
"""


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="It needs a timer's signal.")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_a_library_swallows_still_stops_it(number):
    command = [sys.executable, "-c", SWALLOWING, str(int(number))]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (128 + number, "unwound\n", "")
