// The public operations on split arrays.

#include "graph/observe.hpp"
#include "graph/split.hpp"
#include "mpi/rules.hpp"
#include "mpi/transport.hpp"
#include "runtime/lock.hpp"

namespace afx {

using graph::Value;
using mpi::Transport;

namespace {

/// At once, and so after every collective that is pending.
mpi::Counts agree_now(const std::string& action, int64_t count = 0) {
  const runtime::Lock lock;
  mpi::flush_collectives();
  return Transport::get().agree(action, count);
}

void require_unsplit(const char* operation, const Value& x) {
  if (detail::is_split(x)) graph::refuse_split(fmt::format("be given to {}", operation), x->shape);
}

void require_rows(const char* operation, const Value& x) {
  if (x->shape.ndim() == 0) fail<ShapeError>("{}: shape () has no rows", operation);
}

} // namespace

bool detail::is_split(const Value& x) { return x->is_split; }

Value detail::distributed(Value x) {
  if (is_split(x)) return x;
  if (graph::is_observed(x))
    return graph::observe(whole::Redistribute{distributed}, {x}, [&] { return distributed(x); });
  agree_now(fmt::format("distribute of {} {}", text(x->type), text(x->shape)));
  require_rows("distribute", x);
  const int64_t rows = x->shape[0];
  if (rows <= 1) return x;

  const auto start = [&](int rank) {
    return rows / mpi::size() * rank + std::min<int64_t>(rank, rows % mpi::size());
  };
  mpi::Counts counts(mpi::size());
  for (int rank = 0; rank < mpi::size(); ++rank) counts[rank] = start(rank + 1) - start(rank);
  // A view would keep all the rows alive.
  Value part = graph::copy(ops::narrowed(std::move(x), 0, start(mpi::rank()), counts[mpi::rank()]));
  return mpi::shared_out(std::move(part), 0, std::move(counts));
}

Value detail::from_parts(Value part) {
  if (graph::is_observed(part))
    return graph::observe(whole::Opaque{"mpi::from_local"}, {part},
                          [&] { return from_parts(part); });
  require_unsplit("from_local", part);
  require_rows("from_local", part);
  const Shape row(std::span(part->shape.begin() + 1, part->shape.end()));
  mpi::Counts counts =
      agree_now(fmt::format("from_local of {} rows of shape {}", text(part->type), text(row)),
                part->shape[0]);
  return mpi::shared_out(std::move(part), 0, std::move(counts));
}

Value detail::own_rows(const Value& x) {
  if (!x->is_split || !graph::is_observed(x)) return graph::own_part(x);
  return graph::observe(whole::Opaque{"mpi::local"}, {x}, [&] { return graph::own_part(x); });
}

std::int64_t detail::first_own_row(const Value& x) {
  const graph::Split* split = graph::split_of(x);
  return split != nullptr ? split->partition->first() : 0;
}

Value detail::whole_of(Value x) { return graph::unsplit(std::move(x)); }

Value detail::reduced_over_ranks(Value x, mpi::Combine how) {
  if (graph::is_observed(x))
    return graph::observe(whole::Opaque{"mpi::all_reduce"}, {x},
                          [&] { return reduced_over_ranks(x, how); });
  require_unsplit("all_reduce", x);
  if (is_complex(x->type) && how >= mpi::Combine::min)
    throw ValueError("all_reduce: complex numbers have no order");
  constexpr std::array reducers{ir::Reducer::sum, ir::Reducer::prod, ir::Reducer::min,
                                ir::Reducer::max};
  return graph::sealed(mpi::combination(reducers[static_cast<std::size_t>(how)], std::move(x),
                                        mpi::Counts(mpi::size(), 1)));
}

Value detail::sent_from(const Value& x, int root) {
  if (graph::is_observed(x))
    return graph::observe(whole::Opaque{"mpi::broadcast"}, {x}, [&] { return sent_from(x, root); });
  require_unsplit("broadcast", x);
  const runtime::Lock lock;
  agree_now(fmt::format("broadcast of {} from rank {}", text(x->type), root));
  if (root < 0 || root >= mpi::size())
    fail<ValueError>("broadcast: there is no rank {} among {}", root, mpi::size());
  Shape shape = x->shape;
  Transport::get().share(std::as_writable_bytes(std::span(&shape, 1)), root);
  return mpi::sent(x, shape, root);
}

} // namespace afx
