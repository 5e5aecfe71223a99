// A failure that is not handled here shows as a hang.

#include "mpi/world.hpp"

namespace afx::test {
namespace {

bool is_last_rank() { return mpi::rank() == mpi::size() - 1; }

TEST_CASE("shapes that disagree are an error on all ranks", "[mpi]") {
  const int way = GENERATE(0, 1, 2);
  const mpi::World world(all_ranks());
  const Array<float> x = ones<float>(is_last_rank() ? Shape(2, 3) : Shape(3, 2));
  const auto use = [&] {
    if (way == 0) eval(mpi::all_reduce(x));
    else eval(way == 1 ? mpi::from_local(x) : mpi::distribute(x));
  };
  if (mpi::size() == 1) {
    CHECK_NOTHROW(use());
    return;
  }
  CHECK_FAILS(ShapeError, use(), "the ranks disagree", way == 1 ? "(3,)" : "(2, 3)");
  CHECK_FAILS(mpi::RankError, mpi::barrier(), "the ranks disagree");
}

TEST_CASE("an empty array does not slip past the comparison of shapes", "[mpi]") {
  const auto how = GENERATE(mpi::Combine::sum, mpi::Combine::max);
  const mpi::World world(all_ranks());
  CHECK(mpi::all_reduce(ones<float>({0, 2}), how).shape() == Shape(0, 2));
  if (mpi::size() == 1) return;
  CHECK_FAILS(ShapeError, eval(mpi::all_reduce(ones<float>({mpi::rank()}), how)), "disagree");
  CHECK_FAILS(mpi::RankError, mpi::all_reduce(ones<float>({0}), how), "disagree");
}

TEST_CASE("an exception on one rank is an error on the others", "[mpi]") {
  bool is_culprit = false;
  const std::string message = message_of<std::exception>([&] {
    const mpi::World world(all_ranks());
    const Array<float> x = mpi::distribute(ones<float>({8}));
    is_culprit = is_last_rank();
    if (is_culprit) throw std::runtime_error("out of luck");
    sum(x).item();
  });
  CHECK(lacks(message, {is_culprit ? "out of luck" : "failed: an exception ended its World"}) ==
        "");
}

TEST_CASE("a rank that ends early is an error on the others", "[mpi]") {
  const mpi::World world(all_ranks());
  const Array<float> x = mpi::distribute(ones<float>({8}));
  if (!is_last_rank())
    CHECK_FAILS(mpi::RankError, sum(x).item(), "all_reduce", "the end of its World");
}

TEST_CASE("a failure on one rank's device reaches the others", "[mpi]") {
  const mpi::World world(all_ranks());
  const Vector<double> b{1, 2};
  const Vector<double> x =
      solve(is_last_rank() ? ones<double>({2, 2}).matrix() : eye<double>(2), b);
  CHECK_FAILS(Error, mpi::all_reduce(x).to_vector(), "solve", "singular");
}

TEST_CASE("NaN in one rank's rows fails a factorization on all", "[mpi]") {
  const mpi::World world(all_ranks());
  const Matrix<double> X = mpi::from_local(sample({4, 2}) * (is_last_rank() ? nan : 1));
  CHECK_VALUES(std::get<2>(qr(X, with_status)), {-1});
  CHECK_FAILS(Error, svdvals(X).to_vector(), "not finite");
}

TEST_CASE("arrays outlive their World, but cannot use it", "[mpi]") {
  Array<double> x;
  Scalar<double> total;
  {
    const mpi::World world(all_ranks());
    CHECK_FAILS(ValueError, mpi::World(), "already");
    x = mpi::distribute(counting({10}));
    total = sum(x);
  }
  CHECK(total.item() == 45);
  CHECK_FAILS(ValueError, sum(x), "has ended");
  CHECK_FAILS(ValueError, mpi::rank(), "no World");
}

} // namespace
} // namespace afx::test
