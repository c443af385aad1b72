"""Usage: cluster_warden.py FOLDER DESCRIPTOR...
When stdin ends, kills every process in the network namespaces that the descriptors hold, and removes the
folder. So a cluster ends with its owner, however that dies."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import sys
import time


def kill_inhabitants(namespaces: set[str]) -> bool:
    found = False
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{pid}/ns/net") in namespaces:
                os.kill(int(pid), signal.SIGKILL)
                found = True
    return found


def main() -> None:
    folder, *descriptors = sys.argv[1:]
    namespaces = {os.readlink(f"/proc/self/fd/{descriptor}") for descriptor in descriptors}
    sys.stdin.read()
    while kill_inhabitants(namespaces):
        time.sleep(0.01)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
