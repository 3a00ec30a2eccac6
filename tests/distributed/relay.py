"""`relay.py TAP TAP SECONDS` passes each frame from one tap to the other, that much later."""

import fcntl
import os
import select
import struct
import sys
import time
from collections import deque

TUNSETIFF = 0x400454CA
IFF_TAP_NO_PI = 0x1002


def attach(name):
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH", name.encode(), IFF_TAP_NO_PI))
    return tap


def main():
    first, second = map(attach, sys.argv[1:3])
    opposite = {first: second, second: first}
    under_way = deque()
    while True:
        wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else None
        for tap in select.select(opposite, [], [], wait)[0]:
            due = time.monotonic() + float(sys.argv[3])
            under_way.append((due, opposite[tap], os.read(tap, 65536)))
        while under_way and under_way[0][0] <= time.monotonic():
            os.write(*under_way.popleft()[1:])


if __name__ == "__main__":
    main()
