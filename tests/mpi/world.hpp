#pragma once

#include "support/testing.hpp"

#include <afx/mpi.hpp>

#include <cstdlib>

namespace afx::test {

inline MPI_Comm all_ranks() {
  [[maybe_unused]] static const int started = [] {
    MPI_Init(nullptr, nullptr);
    return std::atexit([] { MPI_Finalize(); });
  }();
  return MPI_COMM_WORLD;
}

class InWorld {
  mpi::World world_{all_ranks()};
};

/// Splits an array that all ranks have. Each rank gets the rows up to its end, and the last gets
/// the rest.
template <ArrayLike X> auto split_at(const X& x, const std::array<int64_t, 2>& ends) {
  const auto end_of = [&](int rank) {
    return rank < 0 ? 0 : rank == mpi::size() - 1 ? x.shape(0) : ends.at(std::min(rank, 1));
  };
  return mpi::from_local(x(slice(end_of(mpi::rank() - 1), end_of(mpi::rank()))));
}

/// With three ranks: uneven parts, a part of one row, and an empty one.
inline auto uneven_splits() {
  return Catch::Generators::values<std::array<int64_t, 2>>({{4, 11}, {1, 1}, {0, 12}});
}

} // namespace afx::test
