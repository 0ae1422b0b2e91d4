"""A long cable: passes TCP connections on, and holds everything back for a while in each direction."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

Address = tuple[str, int]


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _carry(source: socket.socket, sink: socket.socket, seconds: float) -> None:
    under_way: SimpleQueue[tuple[float, bytes]] = SimpleQueue()

    def take() -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                under_way.put((time.monotonic() + seconds, data))
        under_way.put((0, b""))

    def give() -> None:
        with suppress(OSError):
            for due, data in iter(under_way.get, (0, b"")):
                if (early := due - time.monotonic()) > 0:
                    time.sleep(early)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _in_background(take)
    _in_background(give)


@contextmanager
def relay(front: Address, back: Address, seconds_each_way: float) -> Iterator[None]:
    def serve() -> None:
        with suppress(OSError):
            while True:
                caller, _ = listener.accept()
                called = socket.create_connection(back)
                _carry(caller, called, seconds_each_way)
                _carry(called, caller, seconds_each_way)

    with socket.create_server(front) as listener:
        _in_background(serve)
        yield
        listener.shutdown(socket.SHUT_RDWR)
