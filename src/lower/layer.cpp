// A convolution layer is a call of cuDNN where the device has that, and else a product of the
// weights with a copy of the windows.

#include "lower/routes.hpp"

#include "graph/inherit.hpp"
#include "graph/write.hpp"
#include "ops/gather.hpp"
#include "ops/windows.hpp"
#include "runtime/context.hpp"
#include "support/number.hpp"

#include <afx/linalg/product.hpp>
#include <afx/ops/join.hpp>

#include <algorithm>

namespace afx::lower {
namespace {

using composite::Layer;

class Windows {
public:
  explicit Windows(const Layer& call)
      : call_(call), rank_(call.stride.ndim()), filter_(call.shapes[Layer::filter]),
        output_(call.shapes[Layer::output]), taps_(filter_.elements() / filter_[0]),
        places_(output_.elements() / (output_[0] * output_[1])) {}

  Value output(const Value& x, const Value& w) const {
    const Value weights = graph::reshape(w, {call_.groups, filter_[0] / call_.groups, taps_});
    std::vector<Value> parts;
    for_each_part(x, [&](int64_t /*first*/, const Value& columns) {
      parts.push_back(detail::product(weights, columns));
    });
    return graph::reshape(detail::concatenated(std::move(parts), 0), output_);
  }

  Value filter(const Value& x, const Value& dy) const {
    const Value rows =
        widened(graph::reshape(dy, {output_[0], call_.groups, output_[1] / call_.groups, places_}));
    Value total;
    for_each_part(widened(x), [&](int64_t first, const Value& columns) {
      const Value each = detail::product(narrowed(rows, 0, first, columns->shape[0]),
                                         detail::transposed(columns, false));
      const Value part = fold_along(0, ir::Reducer::sum, each);
      total = first == 0 ? part : total + part;
    });
    return graph::reshape(cast(total, x->type), filter_);
  }

private:
  /// Shows `visit` the windows of some of the batch at a time, as (batch, group, tap, place).
  template <class Visit> void for_each_part(Value x, Visit visit) const {
    constexpr int64_t part_bytes = 64 * mebibyte;
    std::vector<Window> windows;
    Shape order(0, 1);
    for (int i = 0; i < rank_; ++i) {
      if (call_.padding[i] > 0)
        x = with_margins(std::move(x), i + 2, call_.padding[i], call_.padding[i]);
      windows.push_back({i + 2, filter_[i + 2], call_.stride[i], call_.dilation[i]});
      order.push_back(rank_ + 2 + i);
    }
    for (int i = 0; i < rank_; ++i) order.push_back(2 + i);
    const int64_t batch = x->shape[0];
    const int64_t each =
        std::max(call_.groups * taps_ * places_, filter_.elements()) * size_of(x->type);
    const int64_t most = x->is_split ? batch : std::max<int64_t>(part_bytes / each, 1);
    for (int64_t first = 0; first < batch; first += most) {
      const int64_t count = std::min(most, batch - first);
      const Value all =
          detail::permuted(slid(call_.name, narrowed(x, 0, first, count), windows), order);
      visit(first, graph::reshape(all, {count, call_.groups, taps_, places_}));
    }
  }

  const Layer& call_;
  int rank_;
  const Shape& filter_;
  const Shape& output_;
  int64_t taps_;   ///< The weights of one output.
  int64_t places_; ///< Of one channel of the output.
};

/// It is a layer too: of dy, spread out by the stride, with the weights reversed and transposed.
Value input_by_windows(const Layer& call, const Value& w, const Value& dy) {
  const Shape& input = call.shapes[Layer::input];
  Shape shape(dy->shape[0], dy->shape[1]);
  IndexMap places = IndexMap::identity(shape);
  Shape taps;
  Layer back = call;
  for (int i = 0; i < call.stride.ndim(); ++i) {
    const int64_t reach = call.dilation[i] * (w->shape[i + 2] - 1);
    shape.push_back(input[i + 2] + 2 * call.padding[i] + reach);
    places.add(i + 2, IndexMap::constant, reach);
    if (dy->shape[i + 2] > 1) places.add(i + 2, i + 2, call.stride[i]);
    taps.push_back(w->shape[i + 2]);
    back.stride[i] = 1;
    back.padding[i] = 0;
  }
  Value spread = graph::overwritten(zeros(dy->type, shape, dy->device), places, dy->shape, dy);
  for (int i = 0; i < call.stride.ndim(); ++i)
    spread = narrowed(spread, i + 2, call.padding[i], shape[i + 2] - 2 * call.padding[i]);

  const int64_t outputs = w->shape[0] / call.groups;
  const Value by_group = graph::reshape(w, {call.groups, outputs, w->shape[1], taps.elements()});
  const Value turned =
      graph::reshape(mirrored(detail::permuted(by_group, {0, 2, 1, 3}), {Shape(3)}),
                     joined({input[1], outputs}, taps));
  back.shapes = {spread->shape, turned->shape, input};
  return Windows(back).output(spread, turned);
}

/// Nothing if a library cannot count its elements.
std::optional<ir::Layer> library_call(const Layer& call, DType type) {
  if (std::ranges::any_of(call.shapes,
                          [](const Shape& shape) { return shape.elements() > INT32_MAX / 2; }))
    return std::nullopt;
  // One axis is two, of which the first has extent 1.
  const int added = call.stride.ndim() == 1 ? 1 : 0;
  ir::Layer::Geometry own{call.stride.ndim() + added, static_cast<int>(call.groups)};
  for (int slot = 0; slot < 3; ++slot)
    for (int axis = 0; axis < own.rank + 2; ++axis)
      own.shapes[slot][axis] =
          axis == 2 && added == 1
              ? 1
              : static_cast<int>(call.shapes[slot][axis < 2 ? axis : axis - added]);
  for (int i = 0; i < call.stride.ndim(); ++i) {
    own.stride[i + added] = static_cast<int>(call.stride[i]);
    own.padding[i + added] = static_cast<int>(call.padding[i]);
    own.dilation[i + added] = static_cast<int>(call.dilation[i]);
  }
  return ir::Layer{call.result, type, is_half(type), detail::options().precision == Precision::tf32,
                   own};
}

/// Tensor cores want the channels last. The transposes fuse with the neighbours, and between two
/// layers they cancel.
Value by_library(const ir::Layer& call, const Shape& shape, const Inputs& inputs) {
  if (!call.has_channels_last) return graph::operation(prim::Layer{call}, call.type, shape, inputs);
  const int last = shape.ndim() - 1;
  Shape stored = shape;
  std::rotate(&stored[1], &stored[1] + 1, &stored[last] + 1);
  return moved_axis(
      graph::operation(prim::Layer{call}, call.type, stored,
                       {moved_axis(inputs[0], 1, last), moved_axis(inputs[1], 1, last)}),
      last, 1);
}

} // namespace

Value route(const Layer& call, const Inputs& inputs) {
  const Value& a = inputs[0];
  const Value& b = inputs[1];
  const Shape& shape = call.shapes[call.result];
  if (a->size() == 0 || b->size() == 0 || shape.elements() == 0)
    return graph::inheriting(zeros(a->type, shape, a->device), {a, b});
  runtime::Context& context = runtime::context(a->device);
  // The products can stream, and a library call cannot.
  const bool fits =
      2 * (a->bytes() + b->bytes() + shape.elements() * size_of(a->type)) < context.memory.limit();
  if (const auto own = library_call(call, a->type); own && fits && !a->is_split && !b->is_split &&
                                                    context.backend->layers() != nullptr &&
                                                    context.backend->layers()->has(*own))
    return by_library(*own, shape, inputs);
  if (call.result == Layer::output) return Windows(call).output(a, b);
  return call.result == Layer::filter ? Windows(call).filter(a, b) : input_by_windows(call, a, b);
}

} // namespace afx::lower
