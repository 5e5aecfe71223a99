#include "graph/composite.hpp"
#include "ops/gather.hpp"
#include "ops/windows.hpp"
#include "support/number.hpp"

#include <afx/ops/join.hpp>
#include <afx/ops/layers.hpp>

#include <algorithm>

namespace afx {

using namespace ops;

namespace {

/// An option, for each of so many axes.
Shape for_each_axis(const char* name, const char* option, const Shape& given, int rank, int least) {
  if ((given.ndim() != 1 && given.ndim() != rank) ||
      std::any_of(given.begin(), given.end(),
                  [&](int64_t n) { return n < least || n > INT32_MAX; }))
    fail<ValueError>("{}: the {} {} is not 1 or {} numbers from {} to 2^31 - 1", name, option,
                     text(given), rank, least);
  Shape each;
  for (int i = 0; i < rank; ++i) each.push_back(given[i % given.ndim()]);
  return each;
}

} // namespace

Value detail::convolution_layer(int rank, const Value& x, const Value& weights,
                                const Convolution& how) {
  const char* name = std::array{"conv1d", "conv2d", "conv3d"}[rank - 1];
  graph::require_same_device(name, x->device, weights->device);
  const bool has_batch = x->shape.ndim() != rank + 1;
  const Shape input = has_batch ? x->shape : joined(1, x->shape);
  const Shape& filter = weights->shape;
  const auto refuse = [&](std::string_view cause) {
    fail<ShapeError>("{}: shape {} and weights of shape {} {}", name, text(x->shape), text(filter),
                     cause);
  };
  if (input.ndim() != rank + 2 || filter.ndim() != rank + 2)
    refuse(fmt::format("are not ([batch,] channels, ...) and (outputs, channels / groups, ...), "
                       "with {} further axes",
                       rank));
  if (how.groups < 1 || input[1] % how.groups != 0 || filter[0] % how.groups != 0 ||
      input[1] / how.groups != filter[1])
    refuse(fmt::format("do not agree in their channels, for groups = {}", how.groups));

  composite::Layer call{name,
                        composite::Layer::output,
                        {input, filter, Shape(input[0], filter[0])},
                        for_each_axis(name, "stride", how.stride, rank, 1),
                        for_each_axis(name, "padding", how.padding, rank, 0),
                        for_each_axis(name, "dilation", how.dilation, rank, 1),
                        how.groups};
  Shape& output = call.shapes[composite::Layer::output];
  for (int i = 0; i < rank; ++i) {
    const Window window{i + 2, filter[i + 2], call.stride[i], call.dilation[i]};
    const int64_t count = window.extent == 0 || window.extent > INT32_MAX
                              ? 0
                              : window.count_in(input[i + 2] + 2 * call.padding[i]);
    if (count == 0) refuse("have no place where the weights fit, even with the padding");
    output.push_back(count);
  }
  require_valid(name, output);
  Value result = graph::record(call, {graph::reshape(x, input), weights}, {x->type, output});
  return has_batch ? result : slice_at(result, 0, 0);
}

Value detail::pooled(Reduction reduction, const Value& x, const Shape& window, const Pooling& how) {
  const char* name = reduction == Reduction::max ? "max_pool" : "avg_pool";
  const int rank = window.ndim();
  const int first = x->shape.ndim() - rank;
  if (rank == 0 || first < 0)
    fail<ShapeError>("{}: window {} does not suit shape {}", name, text(window), text(x->shape));
  for_each_axis(name, "window", window, rank, 1);
  const Shape stride =
      for_each_axis(name, "stride", how.stride.ndim() > 0 ? how.stride : window, rank, 1);
  const Shape padding = for_each_axis(name, "padding", how.padding, rank, 0);

  Margins margins(0);
  margins.axes.resize(x->shape.ndim(), {0, 0});
  std::vector<Window> windows;
  Shape axes;
  for (int i = 0; i < rank; ++i) {
    if (2 * padding[i] > window[i] || x->shape[first + i] == 0)
      fail<ValueError>("{}: with padding {}, a window {} could miss shape {} wholly", name,
                       text(padding), text(window), text(x->shape));
    margins.axes[first + i] = {padding[i], padding[i]};
    windows.push_back({first + i, window[i], stride[i]});
    axes.push_back(i - rank);
  }
  const bool is_padded =
      std::any_of(padding.begin(), padding.end(), [](int64_t n) { return n > 0; });
  const double filler = reduction == Reduction::max && x->type != DType::boolean ? -INFINITY : 0;
  return reduced(
      reduction,
      slid(name, is_padded ? padded(x, margins, cast_number(filler, x->type)) : x, windows),
      {axes});
}

} // namespace afx
