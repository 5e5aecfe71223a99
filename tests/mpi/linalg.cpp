#include "mpi/world.hpp"

namespace afx::test {
namespace {

TEST_CASE_METHOD(InWorld, "products insert their own collectives", "[mpi]") {
  const auto ends = GENERATE(uneven_splits());
  const Matrix<double> A = sample({13, 5});
  const Matrix<double> W = sample({5, 6}, 2);
  const Vector<double> b = sample({13}, 3);
  const Matrix<double> X = split_at(A, ends);
  CHECK(mpi::is_split(X * W));
  CHECK_VALUES(mpi::all_gather(X * W), A * W, 1e-14);
  CHECK_VALUES(mpi::all_gather(X * A(0)), A * A(0), 1e-14);
  CHECK_VALUES(mpi::all_gather(W.t() * X.t()), W.t() * A.t(), 1e-14);
  CHECK_VALUES(mpi::all_gather(A(0).t() * X.t()), A * A(0), 1e-14);
  CHECK_VALUES(X.t() * split_at(b, ends), A.t() * b, 1e-14);
  CHECK_VALUES(b.t() * X, b.t() * A, 1e-14);
  CHECK_VALUES(X.t() * X, A.t() * A, 1e-14);

  const Array<double> batch = sample({13, 6, 6});
  CHECK_VALUES(mpi::all_gather(matmul(split_at(batch, ends), batch)), matmul(batch, batch), 1e-14);
  const Array<double> one = batch(0);
  CHECK_VALUES(mpi::all_gather(matmul(split_at(batch, ends), one)), matmul(batch, one), 1e-14);
  const Array<double> columns = sample({13, 6, 1});
  CHECK_VALUES(mpi::all_gather(matmul(one, split_at(columns, ends))), matmul(one, columns), 1e-14);
}

TEST_CASE_METHOD(InWorld, "tall QR, SVD and least squares", "[mpi]") {
  const auto ends = GENERATE(uneven_splits());
  const int64_t columns = GENERATE(3, 15);
  const Matrix<c128> A = sample<c128>({13, columns});
  const Vector<c128> b = sample<c128>({13}, 2);
  const Matrix<c128> X = split_at(A, ends);

  const auto [Q, R] = qr(X);
  CHECK(mpi::is_split(Q));
  CHECK_VALUES(mpi::all_gather(Q * R), A, 1e-13);
  CHECK_VALUES(Q.h() * Q, eye<double>(R.shape(0)), 1e-13);
  CHECK_VALUES(R, triu(R), 1e-30);

  const auto [U, s, Vh] = svd(X);
  CHECK_VALUES(s, svdvals(A), 1e-13);
  CHECK_VALUES(svdvals(X.t()), s, 1e-13);
  CHECK_VALUES(mpi::all_gather(U * diag(s) * Vh), A, 1e-13);
  CHECK_VALUES(lstsq(X, split_at(b, ends)), lstsq(A, b), 1e-11);
  CHECK_VALUES(lstsq(X, b), lstsq(A, b), 1e-11);
}

TEST_CASE_METHOD(InWorld, "a training loop changes only in how its data is loaded", "[mpi]") {
  const auto trained = [](const Matrix<double>& X, const Vector<double>& y) {
    Vector<double> w = zeros<double>({X.shape(1)});
    for (int step = 0; step < 60; ++step) w -= X.t() * (1 / (1 + exp(-(X * w))) - y) / X.shape(0);
    return w;
  };
  const Matrix<double> X = sample({101, 6});
  const Vector<double> y = cast<double>(X(slice(), 0) > 0);
  const Vector<double> w = trained(split_at(X, {17, 70}), split_at(y, {17, 70}));
  CHECK_VALUES(w, trained(X, y), 1e-12);
  CHECK_VALUES(w, mpi::broadcast(w));
}

} // namespace
} // namespace afx::test
