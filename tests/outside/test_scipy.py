"""Transforms, filters and sparse matrices agree with NumPy's and SciPy's."""

import itertools
import tempfile
import unittest

import numpy as np
import scipy.io
import scipy.signal
import scipy.sparse
from bridge import call

rng = np.random.default_rng(1)


def complex_sample(*shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


class Agreement(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.given, self.array, self.archive, self.matrix = (
            f"{folder.name}/{name}" for name in ("given.npz", "out.npy", "out.npz", "matrix.mtx")
        )

    def test_transforms(self):
        cases = [
            ((97,), (97,), (0,)),
            ((3, 10), (16,), (1,)),
            ((12, 5), (7,), (0,)),
            ((4, 9, 3), (9,), (-2,)),
            ((6, 8), (6, 8), (0, 1)),
            ((6, 8), (5, 9), (1, 0)),
            ((6, 8, 3), (6, 8), (0, 1)),
            ((5, 2, 6), (4, 1), (2, 0)),
            ((2, 3, 4, 5, 2), (2, 3, 4, 6), (0, 1, 2, 3)),
        ]
        norms = itertools.cycle(enumerate(["backward", "ortho", "forward"]))
        for (shape, lengths, axes), name in itertools.product(
            cases, ["fftn", "ifftn", "rfftn", "irfftn"]
        ):
            x = complex_sample(*shape)
            np.savez(self.given, x=x, lengths=lengths, axes=axes)
            number, norm = next(norms)
            call("transform", name, number, self.given, self.array)
            expected = getattr(np.fft, name)(x.real if name == "rfftn" else x, lengths, axes, norm)
            with self.subTest(name=name, shape=shape, lengths=lengths, axes=axes):
                self.assert_close(np.load(self.array), expected)

    def test_filters(self):
        cases = [((40,), (5,)), ((4,), (11,)), ((9, 14), (4, 3)), ((3, 2), (4, 5))]
        for (signal, taps), dtype in zip(cases, ["float64", "complex128"] * 2, strict=True):
            x, w = (complex_sample(*shape) for shape in (signal, taps))
            x, w = (x.real, w.real) if dtype == "float64" else (x, w)
            np.savez(self.given, x=x, filter=w)
            for (number, mode), method in itertools.product(
                enumerate(["full", "same", "valid"]), (1, 2)
            ):
                call("filter", dtype, number, method, self.given, self.archive)
                for name, result in np.load(self.archive).items():
                    with self.subTest(name=name, signal=signal, mode=mode, method=method):
                        self.assert_close(result, getattr(scipy.signal, name)(x, w, mode, "fft"))

    def test_sparse(self):
        places = rng.integers(0, 30, 200), rng.integers(0, 20, 200)
        triplets = scipy.sparse.coo_matrix((complex_sample(200), places), (33, 21))
        scipy.io.mmwrite(self.matrix, triplets, precision=17)
        s, b, c = triplets.tocsr(), complex_sample(21, 4), complex_sample(33, 4)
        np.savez(self.given, B=b, C=c)
        call("use_sparse", self.matrix, self.given, self.archive)
        results = np.load(self.archive)
        for part in ("indptr", "indices", "data"):
            self.assert_close(results[part], getattr(s, part))
        self.assert_close(results["product"], s @ b)
        self.assert_close(results["adjoint"], s.conj().T @ c)
        self.assert_close(results["sampled"], s.toarray() * (c @ b.T))
        self.assert_close(scipy.io.mmread(self.matrix).toarray(), 2 * s.T.toarray())

    def assert_close(self, actual, expected):
        self.assertEqual((actual.shape, actual.dtype.kind), (expected.shape, expected.dtype.kind))
        np.testing.assert_allclose(actual, expected, atol=1e-11, rtol=0)


if __name__ == "__main__":
    unittest.main()
