"""Teaches gdb to print afx's arrays: their type, shape and device, and their first values."""

from __future__ import annotations

import re
from typing import Any

import gdb

ARRAY = re.compile(r"afx::BasicArray<(.+), \(?afx::detail::Kind(?:\)(\d)|::(\w+))>")
SPARSE = re.compile(r"afx::Sparse<(.+)>")
KINDS = {
    "scalar": "Scalar",
    "vector": "Vector",
    "row": "Vector",
    "matrix": "Matrix",
    "array": "Array",
    "mixed": "Array",
}
# Once a program has loaded it, libafx answers for itself, so this file knows none of its layouts.
SUMMARY = "((const char *(*)(const void *)) {})({:#x})"


def array_type_of(own: Any) -> tuple[Any, str] | None:
    """The BasicArray or Sparse that a type is or derives from, and what users call that."""
    own = own.strip_typedefs().unqualified()
    if own.code != gdb.TYPE_CODE_STRUCT or not (own.name or "").startswith("afx::"):
        return None
    if match := ARRAY.fullmatch(own.name):
        kind = KINDS[match[3]] if match[3] else list(KINDS.values())[int(match[2])]
        return own, f"{kind}<{match[1].strip()}>"
    if match := SPARSE.fullmatch(own.name):
        return own, f"Sparse<{match[1].strip()}>"
    bases = (array_type_of(field.type) for field in own.fields() if field.is_base_class)
    return next(filter(None, bases), None)


class ArrayPrinter:
    def __init__(self, array: Any, name: str) -> None:
        self.array = array
        self.name = name

    def to_string(self) -> str:
        address = self.array["handle_"].address
        if address is None:
            return f"{self.name}, not in memory"
        is_sparse = self.name.startswith("Sparse")
        function = "afx_sparse_summary_for_debugger" if is_sparse else "afx_summary_for_debugger"
        call = SUMMARY.format(function, int(address))
        # A variable that is not constructed yet may make the call fault.
        unwinds = gdb.parameter("unwindonsignal")
        gdb.execute("set unwindonsignal on", to_string=True)
        try:
            return f"{self.name}, {gdb.parse_and_eval(call).string()}"
        except gdb.error:
            return f"{self.name}, which cannot be read now"
        finally:
            gdb.execute(f"set unwindonsignal {'on' if unwinds else 'off'}", to_string=True)


def printer_for(value: Any) -> ArrayPrinter | None:
    if value.type.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    found = array_type_of(value.type)
    return ArrayPrinter(value.cast(found[0]), found[1]) if found else None


gdb.pretty_printers.append(printer_for)
