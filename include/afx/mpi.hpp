#pragma once

// Arrays that are split by rows across the ranks of an MPI program. Link afx::mpi.
//
// Every rank runs the same statements. A split array has its whole shape, and is used as any other.
// An array that is not split, and meets one that is, must be the same on all ranks.

#include <afx/afx.hpp>

#include <mpi.h>

namespace afx::mpi {

/// Another rank has failed, has ended, or is doing something else.
class RankError : public Error {
public:
  using Error::Error;
};

/// Joins the ranks, and gives each a GPU in turn, for as long as it lives. There is one at a time.
/// If MPI has not been initialised, it does that, and finalises it at its end.
class World {
public:
  World() : World(MPI_COMM_WORLD) {}
  explicit World(MPI_Comm ranks);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

private:
  int exceptions_;
  bool owns_mpi_ = false;
};

int rank();
int size();
/// Runs the collectives that are pending, and waits for all ranks to get here.
void barrier();

enum class Combine : std::uint8_t { sum, prod, min, max };

} // namespace afx::mpi

namespace afx::detail {

Value distributed(Value x);
Value from_parts(Value part);
Value own_rows(const Value& x);
std::int64_t first_own_row(const Value& x);
bool is_split(const Value& x);
Value whole_of(Value x);
Value reduced_over_ranks(Value x, mpi::Combine how);
Value sent_from(const Value& x, int root);

template <class X>
concept HasRows = ArrayLike<X> && kind_of<X> != Kind::scalar;

} // namespace afx::detail

namespace afx::mpi {

/// Keeps an even share of the rows of an array that every rank has. Of a lazy one, only those rows
/// are computed.
template <detail::HasRows X> auto distribute(X&& x) {
  return detail::like<X>(detail::distributed(detail::value_of(std::forward<X>(x))));
}

/// The rows of all ranks, one after another. Each may have any number.
template <detail::HasRows X> auto from_local(X&& rows) {
  return detail::like<X>(detail::from_parts(detail::value_of(std::forward<X>(rows))));
}

template <ArrayLike X> bool is_split(const X& x) { return detail::is_split(detail::value_of(x)); }

/// This rank's part; all of an array that is not split.
template <ArrayLike X> auto local(const X& x) {
  return detail::like<X>(detail::own_rows(detail::value_of(x)));
}

/// Where that part starts.
template <ArrayLike X> std::int64_t local_offset(const X& x) {
  return detail::first_own_row(detail::value_of(x));
}

/// All of an array, on every rank.
template <ArrayLike X> auto all_gather(X&& x) {
  return detail::like<X>(detail::whole_of(detail::value_of(std::forward<X>(x))));
}

/// Combines the arrays of the ranks, which have one shape, element by element.
template <ArrayLike X> auto all_reduce(X&& x, Combine how = Combine::sum) {
  return detail::like<X>(detail::reduced_over_ranks(detail::value_of(std::forward<X>(x)), how));
}

/// The root's array. The others give only its type and their device, so they may be empty.
template <ArrayLike X> auto broadcast(X&& x, int root = 0) {
  return detail::like<X>(detail::sent_from(detail::value_of(std::forward<X>(x)), root));
}

} // namespace afx::mpi
