"""Calls into bridge.cpp, whose module is the first argument of a test script."""

import ctypes
import sys

library = ctypes.PyDLL(sys.argv.pop(1))


class AfxError(Exception):
    pass


def call(name, *arguments):
    function = getattr(library, name)
    function.restype = ctypes.c_char_p
    encoded = [str(a).encode() if isinstance(a, str) else a for a in arguments]
    if message := function(*encoded):
        raise AfxError(message.decode())
