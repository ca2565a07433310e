"""Makes the calls of a forked process in a fresh interpreter.

A child inherits gRPC's state without the threads that keep it, and even a new channel then hangs.
"""

import contextlib
import functools
import multiprocessing.spawn
import os
import pickle
import subprocess
import sys

from chaintag._channel import Channel, Failure, Target

# Each makes one call at a time, for any client, and ends when its input does.
_idle: list["subprocess.Popen[bytes]"] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _start() -> "subprocess.Popen[bytes]":
    # It imports from where this process does, and not from the working folder.
    code = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as it; it.serve()"
    return subprocess.Popen(
        [multiprocessing.spawn.get_executable(), "-c", code, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )


def call(target: Target, method: str, request: bytes) -> bytes | Failure:
    try:
        relay, if_lost = _idle.pop(), "UNAVAILABLE"
    except IndexError:
        relay, if_lost = _start(), "INTERNAL"
    assert relay.stdin and relay.stdout
    try:
        pickle.dump((target, method, request), relay.stdin)
        relay.stdin.flush()
        reply: bytes | Failure = pickle.load(relay.stdout)
    except (EOFError, OSError):
        return Failure(if_lost, "the helper that calls for a forked process has ended")
    except BaseException:
        relay.kill()
        raise
    _idle.append(relay)
    return reply


def serve() -> None:
    channel_to = functools.lru_cache(Channel)
    with contextlib.suppress(EOFError, BrokenPipeError):
        while True:
            target, method, request = pickle.load(sys.stdin.buffer)
            pickle.dump(channel_to(target).call(method, request), sys.stdout.buffer)
            sys.stdout.flush()
