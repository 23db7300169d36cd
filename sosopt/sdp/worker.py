"""A child process for foreign solvers that cannot be stopped in time, or kept quiet, from inside ours.

Killing the child is the one way to honour Ctrl-C and a deadline whatever a solver is doing. A child that
finishes is kept for the next solve, since starting one takes about as long as importing its packages.
"""

import atexit
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any

from sosopt.sdp.accuracy import Attempt, empty_attempt
from sosopt.sdp.presolve import Method
from sosopt.sdp.problem import SDP, Outcome, Settings
from sosopt.sdp.progress import heartbeat

# Seconds past the deadline in which a solver may still hand in its iterate.
_GRACE = 0.7
# Waiting is cut into pieces this long, because on Windows a blocked wait does not see Ctrl-C.
_POLL = 0.1
# The child keeps the pipe to itself before any import can print into it.
_BOOTSTRAP = f"""
import os
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
from {__name__} import serve
serve(answers)
"""


class _Worker:
    def __init__(self) -> None:
        self.owner = os.getpid()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOTSTRAP],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: bytes, deadline: float) -> Attempt | Exception:
        """The child's answer. Raises TimeoutError at the deadline, and EOFError if the child has died."""
        answers: queue.SimpleQueue[Attempt | Exception | None] = queue.SimpleQueue()
        threading.Thread(target=lambda: answers.put(self._exchange(request)), daemon=True).start()
        while time.monotonic() < deadline:
            with suppress(queue.Empty):
                if (answer := answers.get(timeout=_POLL)) is None:
                    raise EOFError
                return answer
        raise TimeoutError

    def _exchange(self, request: bytes) -> Attempt | Exception | None:
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            return None

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)


_idle: list[_Worker] = []


def run_in_worker(solver: str, method: Method, sdp: SDP, settings: Settings) -> Attempt:
    """`method(sdp, settings)` in a child process. The method must pickle; callbacks do not travel."""
    bare = SDP(sdp.cone, sdp.matrix, sdp.offset, sdp.cost)
    request = pickle.dumps((method, bare, replace(settings, good_enough=None)))
    worker, answer = _idle_worker() or _Worker(), None
    try:
        with heartbeat(solver):
            answer = worker.ask(request, settings.deadline + _GRACE)
    except TimeoutError:
        return empty_attempt(sdp, Outcome.OUT_OF_TIME, f"{solver} was stopped at the deadline")
    except EOFError:
        return empty_attempt(sdp, Outcome.FAILED, f"{solver} crashed, perhaps for lack of memory")
    finally:
        if isinstance(answer, Attempt):
            _idle.append(worker)
        else:
            worker.stop()
    if isinstance(answer, Exception):
        raise answer
    return answer


def _idle_worker() -> _Worker | None:
    """After a fork the list still names the parent's children, which are not ours to use."""
    with suppress(IndexError):
        while True:
            worker = _idle.pop()
            if worker.owner == os.getpid():
                if worker.alive:
                    return worker
                worker.stop()
    return None


@atexit.register
def stop_workers() -> None:
    while worker := _idle_worker():
        worker.stop()


def serve(answers: IO[bytes]) -> None:
    """The child's loop."""
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_read_until_orphaned, args=(requests,), daemon=True).start()
    while True:
        answer: Any
        try:
            method, sdp, settings = pickle.loads(requests.get())
            answer = method(sdp, settings)
        except Exception as error:
            answer = error
        answers.write(pickle.dumps(answer))
        answers.flush()


def _read_until_orphaned(requests: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent dies, however it does, and that ends even a solve in progress."""
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)
