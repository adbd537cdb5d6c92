"""Opens the proxy's port in the sandbox's network namespace, so that no sayso process runs in the sandbox.

A socket stays in the namespace where it was created. A short-lived child joins the namespace, creates the socket and
sends its descriptor to the parent.
"""

import array  # noqa: F401 (`send_fds` imports it on first use, which can deadlock a forked child)
import fcntl
import os
import socket
import threading

from sayso.sandbox.kernel import join_namespace

_NS_GET_USERNS = 0xB701
_FORK_LOCK = threading.Lock()  # filelock, which a host program may import, rejects concurrent forks


def listen_in_namespace(pid: int, port: int) -> socket.socket:
    """Return a socket that listens on `port` in the network namespace of process `pid`. Raises OSError."""
    parent_socket, child_socket = socket.socketpair()
    with parent_socket, open(f"/proc/{pid}/ns/net", "rb") as namespace:
        with child_socket:
            with _FORK_LOCK:
                child_pid = os.fork()
            if child_pid == 0:
                try:
                    join_namespace(fcntl.ioctl(namespace, _NS_GET_USERNS))
                    join_namespace(namespace.fileno())
                    inner_socket = socket.socket()
                    socket.send_fds(child_socket, [b"."], [inner_socket.fileno()])
                finally:
                    os._exit(0)
            os.waitpid(child_pid, 0)
        parent_socket.setblocking(False)
        _, descriptors, _, _ = socket.recv_fds(parent_socket, 1, 1)
    if not descriptors:
        raise OSError("the sandbox's network namespace cannot be joined")
    listener = socket.socket(fileno=descriptors[0])
    listener.set_inheritable(False)
    # Loopback is the namespace's only interface, and may not have its address yet.
    listener.bind(("", port))
    listener.listen(socket.SOMAXCONN)
    listener.setblocking(False)
    return listener
