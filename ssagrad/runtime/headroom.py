"""Room on the stack: a call in untyped code takes several frames, and the compiler recurses over deep programs."""

import sys
import threading

FRAMES_PER_CALL = 6
MOST_FRAMES = 40_000  # what the C stack of a default thread has been seen to hold


class Headroom:
    """Multiplies the recursion limit while any thread is inside."""

    lock = threading.Lock()
    users = 0
    usual = 0

    def __init__(self, order: int = 1) -> None:
        self.factor = FRAMES_PER_CALL**order

    def __enter__(self) -> None:
        with Headroom.lock:
            if not Headroom.users:
                Headroom.usual = sys.getrecursionlimit()
            Headroom.users += 1
            sys.setrecursionlimit(max(sys.getrecursionlimit(), min(Headroom.usual * self.factor, MOST_FRAMES)))

    def __exit__(self, *error: object) -> None:
        with Headroom.lock:
            Headroom.users -= 1
            if not Headroom.users:
                sys.setrecursionlimit(Headroom.usual)
