#include "mpi/collectives.hpp"

#include "graph/evaluate.hpp"
#include "graph/inherit.hpp"
#include "mpi/transport.hpp"
#include "runtime/lock.hpp"

#include <afx/ops/run.hpp>
#include <afx/ops/view.hpp>

#include <algorithm>
#include <climits>
#include <numeric>

namespace afx::mpi {
namespace {

using Kind = ir::Collective::Kind;

struct Chain {
  Value last;
};

Value& last_collective() { return runtime::immortal<Chain>().last; }

Value collective(Kind kind, Value part, const Shape& shape) {
  const runtime::Lock lock;
  Transport& transport = Transport::get();
  const DType type = part->type;
  const Device device = part->device;
  if (shape.elements() == 0) { // No step would run, but another rank may have another shape.
    flush_collectives();
    transport.agree(fmt::format("{} of {} {}", name_of(kind), text(type), text(shape)));
    return graph::inheriting(ops::zeros(type, shape, device), {part});
  }
  if (shape.elements() > INT_MAX)
    fail<ShapeError>("mpi: shape {} has more than the 2^31 - 1 elements of a collective",
                     text(shape));
  try { // A failure that only this rank's device knows of must not pass for a value.
    detail::verify(part);
  } catch (const Error& error) {
    transport.abandon(error.what());
    throw;
  }

  const ir::Collective call{static_cast<int>(part->size()), static_cast<int>(shape.elements()),
                            transport.world(), kind, type};
  graph::Inputs inputs{part->size() > 0 ? std::move(part) : ops::zeros(type, {}, device)};
  if (const Value last = last_collective(); last.get() != nullptr && last->is_pending()) {
    if (last->device == device) inputs.push_back(last);
    else graph::evaluate(last);
  }
  return last_collective() =
             graph::operation(prim::Collective{call}, type, shape, std::move(inputs));
}

Value with_axis_first(Value x, int axis) {
  Shape order;
  for (int i = 0; i < x->shape.ndim(); ++i) order.push_back(i);
  std::swap(order[0], order[axis]);
  return detail::permuted(std::move(x), order);
}

} // namespace

Value concatenation(Value part, int axis, std::span<const int64_t> counts) {
  part = with_axis_first(std::move(part), axis);
  Shape shape = part->shape;
  shape[0] = std::accumulate(counts.begin(), counts.end(), int64_t{0});
  return with_axis_first(collective(Kind::all_gather, std::move(part), shape), axis);
}

Value sent(const Value& x, const Shape& shape, int root) {
  return collective(Kind::broadcast,
                    Transport::get().rank() == root ? x : ops::zeros(x->type, 0, x->device), shape);
}

Value combination(ir::Reducer reducer, Value partial, std::span<const int64_t> counts) {
  const Shape shape = partial->shape;
  const DType type = partial->type;
  if (info(reducer).adds && (ir::is_blas_type(type) || size_of(type) == 8))
    return collective(Kind::all_reduce, std::move(partial), shape);

  // The libraries' other reductions do not treat NaN, bool and the half types as afx does.
  Counts says(counts.size());
  std::transform(counts.begin(), counts.end(), says.begin(), [](int64_t n) { return n > 0; });
  const Value all = concatenation(
      ops::narrowed(ops::with_axis(std::move(partial), 0), 0, 0, says[Transport::get().rank()]), 0,
      says);
  return ops::cast(ops::fold(reducer, all, ops::Reduced("", all->shape, {Shape(0)})), type);
}

void flush_collectives() {
  const runtime::Lock lock;
  if (const Value last = last_collective(); last.get() != nullptr) graph::evaluate(last);
  forget_collectives();
}

void forget_collectives() { last_collective() = {}; }

} // namespace afx::mpi
