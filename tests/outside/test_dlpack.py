"""Tensors go through afx and back: NumPy's and, where there is a GPU, PyTorch's and CuPy's."""

import ctypes
import importlib
import importlib.util
import sys
import unittest

import numpy as np
from bridge import AfxError, call, library

api = ctypes.pythonapi
api.PyCapsule_GetPointer.restype = ctypes.c_void_p
api.PyCapsule_New.restype = ctypes.py_object
# A capsule does not copy its name.
USED = {name: b"used_" + name for name in (b"dltensor", b"dltensor_versioned")}


def taken(capsule, name=b"dltensor"):
    pointer = ctypes.c_void_p(api.PyCapsule_GetPointer(ctypes.py_object(capsule), name))
    api.PyCapsule_SetName(ctypes.py_object(capsule), USED[name])
    return pointer


class Passed:
    """What afx gives back for a tensor, or for twice the tensor."""

    def __init__(self, x, doubles=False, dtype=None):
        self.x, self.doubles = x, doubles
        self.dtype = dtype or str(x.dtype).removeprefix("torch.")

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()

    def __dlpack__(self, stream=None, **_):
        tensor, out = taken(self.x.__dlpack__(stream=stream)), ctypes.c_void_p()
        arguments = ctypes.byref(out), self.doubles, ctypes.c_void_p(stream)
        call("pass_tensor", self.dtype, tensor, *arguments)
        return api.PyCapsule_New(out, b"dltensor", None)


class PassedWithVersion(Passed):
    def __dlpack__(self, **_):
        capsule, out = self.x.__dlpack__(max_version=(1, 0)), ctypes.c_void_p()
        call("pass_versioned", taken(capsule, b"dltensor_versioned"), ctypes.byref(out))
        return api.PyCapsule_New(out, b"dltensor_versioned", None)


def gpu_module(name):
    if importlib.util.find_spec(name) is None:
        raise unittest.SkipTest(f"{name} is not installed")
    module = importlib.import_module(name)
    if not module.cuda.is_available():
        raise unittest.SkipTest("there is no GPU")
    return module


class Tensors(unittest.TestCase):
    def test_numpy(self):
        for dtype in ("int8", "uint16", "int64", "float16", "float32", "complex128"):
            x = np.arange(24).astype(dtype).reshape(4, 6)
            for view in (x, x.T, x[1:, 1::2], x[::-1], x[:0], x[2, 3, ...]):
                np.testing.assert_array_equal(np.from_dlpack(Passed(view)), view)
                np.testing.assert_array_equal(np.from_dlpack(Passed(view, True)), view + view)
            self.assertTrue(np.shares_memory(np.from_dlpack(Passed(x.T)), x))

    def test_a_tensor_is_released_once(self):
        x = np.arange(3.0)
        before = sys.getrefcount(x)
        passed = np.from_dlpack(Passed(x))
        self.assertEqual(sys.getrefcount(x), before + 1)
        del passed
        with self.assertRaisesRegex(AfxError, "holds float64, and not int32"):
            np.from_dlpack(Passed(x, dtype="int32"))
        self.assertEqual(sys.getrefcount(x), before)

    def test_versioned(self):
        if not hasattr(library, "pass_versioned") or np.__version__ < "2.1":
            self.skipTest("DLPack or NumPy is too old")
        x = np.arange(3, dtype="float32")
        passed = np.from_dlpack(PassedWithVersion(x))
        self.assertTrue(np.shares_memory(passed, x) and not passed.flags.writeable)

    def test_pytorch(self):
        torch = gpu_module("torch")
        for dtype in (torch.bool, torch.int32, torch.bfloat16, torch.float32, torch.complex64):
            x = torch.arange(24, device="cuda").reshape(4, 6).to(dtype)
            for view in (x, x.T, x[1:, 1::2]):
                self.assertEqual(torch.from_dlpack(Passed(view)).data_ptr(), view.data_ptr())
                self.assertTrue(torch.equal(torch.from_dlpack(Passed(view, True)), view + view))
        with torch.cuda.stream(torch.cuda.Stream()):
            for value in range(1, 4):
                x = torch.zeros(1 << 26, device="cuda")
                torch.cuda._sleep(100_000_000)
                x += value
                self.assertEqual(torch.from_dlpack(Passed(x, True)).min().item(), 2 * value)

    def test_cupy(self):
        cupy = gpu_module("cupy")
        x = cupy.arange(24.0).reshape(4, 6)[:, 1:]
        self.assertEqual(cupy.from_dlpack(Passed(x)).data.ptr, x.data.ptr)
        np.testing.assert_array_equal(
            cupy.from_dlpack(Passed(x[::-1], True)).get(), 2 * x.get()[::-1]
        )


if __name__ == "__main__":
    unittest.main()
