"""afx reads what NumPy and SciPy write, and they read what afx writes."""

import io
import itertools
import tempfile
import unittest
import zipfile

import numpy as np
import scipy.io
import scipy.sparse
from bridge import call

REAL = ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]
TYPES = [*REAL, "complex64", "complex128"]


def sample(dtype, shape):
    rng = np.random.default_rng(1)
    kind = np.dtype(dtype).kind
    if kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    values = rng.normal(size=shape) + (1j * rng.normal(size=shape) if kind == "c" else 0)
    return np.asarray(values > 0 if kind == "b" else values, dtype)


class Files(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = folder.name

    def path(self, extension):
        return f"{self.folder}/x.{extension}"

    def assert_same(self, actual, expected):
        self.assertEqual((actual.dtype.name, actual.shape), (expected.dtype.name, expected.shape))
        np.testing.assert_array_equal(actual, expected)

    def assert_afx_reads(self, extension, expected):
        call("convert", expected.dtype.name, self.path(extension), self.path("out.npy"))
        self.assert_same(np.load(self.path("out.npy")), expected)

    def written_by_afx(self, extension, x):
        np.save(self.path("npy"), x)
        call("convert", x.dtype.name, self.path("npy"), self.path(extension))
        return self.path(extension)

    def test_npy_of_every_version_byte_order_and_storage_order(self):
        shapes = [(), (0, 3), (5,), (2, 3, 4)]
        for case in itertools.product(TYPES, shapes, [1, 2, 3], "<>", "CF"):
            dtype, shape, version, byte_order, order = case
            x = sample(dtype, shape)
            with self.subTest(case):
                stored = x.astype(x.dtype.newbyteorder(byte_order), order=order)
                with open(self.path("npy"), "wb") as file:
                    np.lib.format.write_array(file, stored, (version, 0))
                self.assert_afx_reads("npy", x)

    def test_npz(self):
        for dtype, shape in [("float32", (900, 700)), ("bool", (0,)), ("complex128", (3,))]:
            x = sample(dtype, shape)
            for save in (np.savez, np.savez_compressed):
                save(self.path("npz"), other=np.arange(3), last=np.asfortranarray(x))
                self.assert_afx_reads("npz", x)
            for extension in ("npz", "deflated.npz"):
                with np.load(self.written_by_afx(extension, x)) as archive:
                    self.assertEqual(archive.files, ["first", "größe"])
                    self.assert_same(archive["größe"], x)

    def test_npz_with_a_comment_and_more_members_than_a_plain_zip_counts(self):
        x = sample("int32", (4,))
        np.save(member := io.BytesIO(), x)
        with zipfile.ZipFile(self.path("npz"), "w") as archive:
            archive.comment = b"made by a test"
            for i in range(70_000):
                archive.writestr(f"{i}.txt", b"")
            archive.writestr("x.npy", member.getvalue())
        self.assert_afx_reads("npz", x)

    def test_matrix_market(self):
        for dtype in ("int64", "float64", "complex128"):
            a = np.round(50 * sample("complex128" if dtype == "complex128" else "float64", (5, 5)))
            a = a.astype(dtype)
            for x in (a[:3], a + a.T, a - a.T, a + a.conj().T):
                for form in (x, scipy.sparse.coo_matrix(x)):
                    if np.iscomplexobj(x) and form is x and np.array_equal(x, -x.T):
                        continue  # Some versions of SciPy write a diagonal for this one.
                    scipy.io.mmwrite(self.path("mtx"), form)
                    self.assert_afx_reads("mtx", x)
            x = sample(dtype, (4, 3))
            self.assert_same(scipy.io.mmread(self.written_by_afx("mtx", x)), x)

    def test_csv(self):
        for dtype in REAL[1:]:
            x = sample(dtype, (50, 4))
            for delimiter in ", \t;":
                form = "%.18e" if x.dtype.kind == "f" else "%s"
                np.savetxt(self.path("csv"), x, form, delimiter, header="a b c d")
                self.assert_afx_reads("csv", x)
            self.assert_same(np.loadtxt(self.written_by_afx("csv", x), dtype, delimiter=","), x)


if __name__ == "__main__":
    unittest.main()
