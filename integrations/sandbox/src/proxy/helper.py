"""Runs in the sandbox, and hands sockets of its network to the proxy, which runs outside.

The first is the one that the proxy listens on. With the later ones it reaches servers on the sandbox's own loopback.
"""

import _socket  # `socket` would take several times as long to import.
import os
import sys

line = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
line.connect(sys.argv[1])


def hand_over(made: _socket.socket) -> None:
    line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, made.fileno().to_bytes(4, sys.byteorder))])
    made.close()


listener = _socket.socket()
listener.bind(("127.0.0.1", int(sys.argv[2])))
listener.listen(1024)
hand_over(listener)

# The command starts when the parent ends.
if os.fork() == 0:
    os.setsid()
    os.closerange(0, 3)
    while version := line.recv(1):
        try:
            hand_over(_socket.socket(_socket.AF_INET6 if version == b"6" else _socket.AF_INET))
        except OSError:
            line.send(b".")
os._exit(0)
