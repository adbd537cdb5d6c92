"""A seccomp filter, in classic BPF, that denies the system calls which can escape the namespaces."""

import errno
import os
import struct

from sayso.sandbox.system import SandboxError

_SYSCALL_NAMES = ("ioctl", "socket", "socketpair", "add_key", "request_key", "keyctl", "io_uring_setup")
_GENERIC_NUMBERS = (29, 198, 199, 217, 218, 219, 425)
# machine -> its AUDIT_ARCH value and its numbers for `_SYSCALL_NAMES`
_ARCHITECTURES = {
    "x86_64": (0xC000003E, (16, 41, 53, 248, 249, 250, 425)),
    "aarch64": (0xC00000B7, _GENERIC_NUMBERS),
    "riscv64": (0xC00000F3, _GENERIC_NUMBERS),
}

_LOAD, _AND, _JEQ, _JGE, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCH, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24  # offsets in struct seccomp_data
_ALLOW, _ERRNO, _KILL = 0x7FFF0000, 0x00050000, 0x80000000
_X32_SYSCALL_BIT = 0x40000000
_TIOCSTI, _TIOCLINUX = 0x5412, 0x541C
_AF_UNIX, _AF_VSOCK = 1, 40
_SOCK_DGRAM, _SOCK_RAW, _SOCK_TYPE_MASK = 2, 3, 0xF


def build_seccomp_filter(allows_unix_sockets: bool) -> bytes:
    machine = os.uname().machine
    if machine not in _ARCHITECTURES:
        raise SandboxError(f"The sandbox has seccomp filters for {', '.join(_ARCHITECTURES)}, but not for {machine}.")
    arch, numbers = _ARCHITECTURES[machine]
    syscalls = dict(zip(_SYSCALL_NAMES, numbers, strict=True))
    # A 32-bit program uses other system call numbers, and would bypass every check below.
    program = [_encode_bpf(_LOAD, _ARCH), _encode_bpf(_JEQ, arch, 1), _encode_bpf(_RETURN, _KILL)]
    program += (_encode_bpf(_LOAD, _NUMBER), _encode_bpf(_JGE, _X32_SYSCALL_BIT, 0, 1))
    program.append(_encode_bpf(_RETURN, _ERRNO | errno.ENOSYS))
    # The kernel's keyrings hold the user's credentials, and io_uring can make sockets without a system call.
    for name in ("add_key", "request_key", "keyctl", "io_uring_setup"):
        program += _deny_value(syscalls[name], errno.ENOSYS)
    # These inject terminal input, which the user's shell would execute afterwards.
    program += _deny_argument(syscalls["ioctl"], _SECOND_ARGUMENT, (_TIOCSTI, _TIOCLINUX))
    # Namespaces do not isolate these families, and a read-only mount does not prevent connecting to a socket file.
    families = (_AF_VSOCK,) if allows_unix_sockets else (_AF_VSOCK, _AF_UNIX)
    program += _deny_argument(syscalls["socket"], _FIRST_ARGUMENT, families)
    if not allows_unix_sockets:
        # A socket of a datagram pair can still send to any path.
        program += _deny_argument(syscalls["socketpair"], _SECOND_ARGUMENT, (_SOCK_DGRAM, _SOCK_RAW), _SOCK_TYPE_MASK)
    return b"".join([*program, _encode_bpf(_RETURN, _ALLOW)])


def _encode_bpf(opcode: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", opcode, skip_if_true, skip_if_false, value)


def _deny_value(value: int, error: int = errno.EPERM) -> list[bytes]:
    return [_encode_bpf(_JEQ, value, 0, 1), _encode_bpf(_RETURN, _ERRNO | error)]


def _deny_argument(syscall: int, offset: int, values: tuple[int, ...], mask: int = 0xFFFFFFFF) -> list[bytes]:
    """Deny `syscall` for `values` of the argument at `offset`. The kernel reads only its low 32 bits."""
    body = [_encode_bpf(_LOAD, offset), _encode_bpf(_AND, mask), *[*_deny_value(value) for value in values]]
    return [_encode_bpf(_JEQ, syscall, 0, len(body) + 1), *body, _encode_bpf(_RETURN, _ALLOW)]
