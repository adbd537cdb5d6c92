"""The proxy's protocols: plain HTTP, HTTP CONNECT and SOCKS5, all on one port.

Each client connection maps to one upstream host. After the first request, bytes are relayed without parsing, so later
requests on the connection reach the same checked address.
"""

import contextlib
import re
import socket
import threading
from collections.abc import Callable
from io import BufferedReader
from urllib.parse import urlsplit

from sayso.sandbox.network import RefusedError

type OpenConnection = Callable[[str, int], socket.socket]

_MAX_CONNECTION_COUNT = 400
_MAX_HEADER_BYTES = 64 * 1024
_HEADER_TIMEOUT_SECONDS = 30
_HOST_PATTERN = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*|[0-9a-f:.]*:[0-9a-f:.]*")
_REPLACED_HEADERS = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")
_SOCKS_SUCCEEDED, _SOCKS_REFUSED, _SOCKS_UNREACHABLE, _SOCKS_UNSUPPORTED = 0, 2, 4, 7


class Proxy:
    def __init__(self, connect: OpenConnection) -> None:
        self._connect = connect
        self._active_sockets: set[socket.socket] = set()
        self._connection_slots = threading.BoundedSemaphore(_MAX_CONNECTION_COUNT)

    def serve_client(self, client: socket.socket) -> None:
        """Take ownership of `client` and serve it in a new thread."""
        if self._connection_slots.acquire(blocking=False):
            threading.Thread(target=self._handle_client, args=(client,), daemon=True).start()
        else:
            client.close()

    def close_connections(self) -> None:
        for connection in self._active_sockets.copy():
            _shutdown_socket(connection, socket.SHUT_RDWR)

    def _handle_client(self, client: socket.socket) -> None:
        try:
            with contextlib.suppress(OSError, ValueError), client, client.makefile("rb") as reader:
                assert isinstance(reader, BufferedReader)
                client.settimeout(_HEADER_TIMEOUT_SECONDS)
                negotiate = self._negotiate_socks if reader.peek(1)[:1] == b"\5" else self._negotiate_http
                if upstream := negotiate(client, reader):
                    with upstream:
                        self._relay_streams(client, reader, upstream)
        finally:
            self._connection_slots.release()

    def _connect_upstream(self, host: str, port: int) -> socket.socket:
        host = host.lower().removesuffix(".")
        if len(host) > 253 or not _HOST_PATTERN.fullmatch(host) or not 0 < port < 65536:
            raise ValueError("the host or port is invalid")
        return self._connect(host, port)

    def _negotiate_http(self, client: socket.socket, reader: BufferedReader) -> socket.socket | None:
        try:
            request_line, *headers = _read_header_lines(reader)
            method, target, version = request_line.decode("ascii").split()
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            if method != "CONNECT" and url.scheme != "http":
                raise ValueError("a proxy needs CONNECT or an absolute http:// URL")
            port = url.port if url.port is not None else 443 if method == "CONNECT" else 80
            upstream = self._connect_upstream(url.hostname or "", port)
        except RefusedError as error:
            _send_error(client, "403 Blocked by the sandbox", str(error))
        except ValueError as error:
            _send_error(client, "400 Bad Request", f"The sandbox's proxy cannot read the request: {error}.")
        except OSError as error:
            _send_error(client, "502 Bad Gateway", f"The sandbox's proxy could not connect: {error}.")
        else:
            if method == "CONNECT":
                client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
                return upstream
            # Replace the Host header with the checked host, or a shared server could serve another virtual host.
            path = (url.path or "/") + (f"?{url.query}" if url.query else "")
            prefix = f"{method} {path} {version}\r\nHost: {url.netloc.rpartition('@')[2]}\r\n".encode()
            headers = [line for line in headers if line.partition(b":")[0].strip().lower() not in _REPLACED_HEADERS]
            connection = b"Upgrade" if any(line.lower().startswith(b"upgrade:") for line in headers) else b"close"
            upstream.sendall(b"%s%sConnection: %s\r\n\r\n" % (prefix, b"".join(headers), connection))
            return upstream
        return None

    def _negotiate_socks(self, client: socket.socket, reader: BufferedReader) -> socket.socket | None:
        def read_exactly(byte_count: int) -> bytes:
            data = reader.read(byte_count)
            if len(data) < byte_count:
                raise ValueError("the SOCKS request is truncated")
            return data

        read_exactly(read_exactly(2)[1])
        client.sendall(b"\5\0")  # no authentication: only the sandbox can reach this port
        _, command, _, address_type = read_exactly(4)
        if address_type == 3:
            host = read_exactly(read_exactly(1)[0]).decode("ascii")
        else:
            family, address_length = (socket.AF_INET, 4) if address_type == 1 else (socket.AF_INET6, 16)
            host = socket.inet_ntop(family, read_exactly(address_length))
        port = int.from_bytes(read_exactly(2))
        upstream, reply_code = None, _SOCKS_UNSUPPORTED
        try:
            if command == 1:
                upstream, reply_code = self._connect_upstream(host, port), _SOCKS_SUCCEEDED
        except RefusedError:
            reply_code = _SOCKS_REFUSED
        except OSError, ValueError:
            reply_code = _SOCKS_UNREACHABLE
        client.sendall(bytes((5, reply_code, 0, 1, 0, 0, 0, 0, 0, 0)))
        return upstream

    def _relay_streams(self, client: socket.socket, reader: BufferedReader, upstream: socket.socket) -> None:
        for connection in (client, upstream):
            connection.settimeout(None)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._active_sockets |= {client, upstream}
        response_thread = threading.Thread(target=_copy_stream, args=(upstream.recv, client), daemon=True)
        response_thread.start()
        _copy_stream(reader.read1, upstream)
        response_thread.join()
        self._active_sockets -= {client, upstream}


def _read_header_lines(reader: BufferedReader) -> list[bytes]:
    lines, remaining_bytes = [], _MAX_HEADER_BYTES
    while (line := reader.readline(remaining_bytes)) not in (b"\r\n", b"\n"):
        if not line.endswith(b"\n"):
            raise ValueError(f"its headers are truncated, or longer than {_MAX_HEADER_BYTES:,} bytes")
        lines.append(line)
        remaining_bytes -= len(line)
    return lines


def _send_error(client: socket.socket, status: str, message: str) -> None:
    body = f"{message}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {len(body)}\r\n"
    client.sendall(f"{head}Connection: close\r\n\r\n".encode() + body)


def _copy_stream(read: Callable[[int], bytes], destination: socket.socket) -> None:
    try:
        while data := read(256 * 1024):
            destination.sendall(data)
    except OSError:
        _shutdown_socket(destination, socket.SHUT_RDWR)
    else:
        _shutdown_socket(destination, socket.SHUT_WR)


def _shutdown_socket(connection: socket.socket, direction: int) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(direction)
