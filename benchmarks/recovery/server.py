"""The prover's main loop: answer questions from standard input until it closes."""

import faulthandler
import os
import pickle
import sys
from contextlib import suppress

from benchmarks.recovery.rules import decide


def serve() -> None:
    print("ready", flush=True)
    with open(os.devnull, "w") as nowhere, suppress(EOFError, BrokenPipeError):
        while True:
            question, time_limit = pickle.load(sys.stdin.buffer)
            # This watchdog needs neither the GIL nor a living parent to end the process.
            faulthandler.dump_traceback_later(time_limit, exit=True, file=nowhere)
            try:
                verdict = decide(question)
            except Exception:  # SymPy gives up on odd formulas with errors of every kind
                verdict = "undecided"
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(verdict, sys.stdout.buffer)
            sys.stdout.flush()


if __name__ == "__main__":
    serve()
