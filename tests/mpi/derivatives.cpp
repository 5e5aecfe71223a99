#include "mpi/world.hpp"

namespace afx::test {
namespace {

TEST_CASE_METHOD(InWorld, "derivatives over split arrays are those over whole ones", "[mpi]") {
  const auto ends = GENERATE(uneven_splits());
  const Matrix<double> A = sample({13, 5});
  const Matrix<double> X = split_at(A, ends);
  const Matrix<double> W = sample({5, 3}, 2);
  const auto loss = [](const Matrix<double>& w, const Matrix<double>& x) {
    const Array<double> scores = tanh((x - mean(x, 0)) * w);
    return mean(square(scores(slice(), slice(1, 3)))) + max(scores) * norm(scores(slice(2, {}))) +
           sum(var(scores, 0) * scores(4)) + sum(w(argmax(scores, 1)) * scores);
  };
  const Matrix<double> by_weights = grad(loss)(W, X);
  CHECK_FALSE(mpi::is_split(by_weights));
  CHECK_VALUES(by_weights, grad(loss)(W, A), 1e-13);

  const auto of_data = [&](const Matrix<double>& x) { return loss(W, x); };
  const Matrix<double> by_data = grad(of_data)(X);
  CHECK(mpi::is_split(by_data));
  CHECK_VALUES(mpi::all_gather(by_data), grad(of_data)(A), 1e-13);
  CHECK(mpi::is_split(grad([](const Matrix<double>& x) { return sum(x); })(X)));
  CHECK_VALUES(jvp(of_data, X, X).second, jvp(of_data, A, A).second, 1e-13);
  CHECK_VALUES(jvp(grad([&](const Matrix<double>& w) { return loss(w, X); }), W, W).second,
               jvp(grad([&](const Matrix<double>& w) { return loss(w, A); }), W, W).second, 1e-12);

  const auto by_row = vmap(grad([&](const Vector<double>& row) { return sum(sin(row.t() * W)); }));
  CHECK_VALUES(mpi::all_gather(by_row(X)), by_row(A), 1e-13);
  const auto spread = [&](const Matrix<double>& a) {
    return of_data(mpi::distribute(a)) + sum(sort(mpi::all_gather(mpi::distribute(a)))(0));
  };
  const auto whole = [&](const Matrix<double>& a) { return of_data(a) + sum(sort(a)(0)); };
  CHECK_VALUES(grad(spread)(A), grad(whole)(A), 1e-13);

  const auto of_factors = [](const Matrix<double>& x) {
    return sum(svdvals(x)) + sum(square(std::get<1>(qr(x)))(0)) +
           sum(lstsq(x, Vector<double>(sin(x(slice(), 0)))));
  };
  CHECK_VALUES(mpi::all_gather(grad(of_factors)(X)), grad(of_factors)(A), 1e-12);
}

TEST_CASE_METHOD(InWorld, "what differs between ranks has no derivative", "[mpi]") {
  using Doubles = Array<double>;
  const Doubles x = sample({6});
  CHECK_FAILS(ValueError, grad([](const Doubles& a) { return sum(mpi::all_reduce(a)); })(x),
              "mpi::all_reduce");
  CHECK_FAILS(ValueError, grad([](const Doubles& a) { return sum(mpi::broadcast(a)); })(x),
              "mpi::broadcast");
  CHECK_FAILS(ValueError, grad([](const Doubles& a) { return sum(mpi::from_local(a)); })(x),
              "mpi::from_local");
  CHECK_FAILS(ValueError,
              grad([](const Doubles& a) { return sum(mpi::local(a)); })(mpi::distribute(x)),
              "mpi::local");
}

} // namespace
} // namespace afx::test
