"""A network namespace that has only loopback. It also hides a cluster from this machine's other users."""

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


def private_network() -> list[str]:
    """What to put before a command to run it in such a namespace; empty where the system permits none."""
    if unshare := shutil.which("unshare"):
        for privileges in ([], ["--user", "--map-root-user"]):
            prefix = [unshare, *privileges, "--net", sys.executable, "-I", __file__]
            if subprocess.run([*prefix, "true"], capture_output=True, timeout=60).returncode == 0:
                return prefix
    return []


if __name__ == "__main__":
    # Loopback starts out down, and slim images have no `ip` command.
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.execvp(sys.argv[1], sys.argv[1:])
