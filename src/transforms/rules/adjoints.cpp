#include "transforms/rules/adjoints.hpp"

#include "graph/composite.hpp"
#include "ops/gather.hpp"
#include "ops/sparse/triplets.hpp"
#include "support/number.hpp"
#include "transforms/algebra.hpp"

namespace afx::transforms {
namespace {

/// `base`, or zeros, with `terms` added at what `take(base, indices, axis)` reads.
Value added_along(Value base, const Spec& spec, int axis, Value indices, Value terms) {
  if (is_null(base)) base = spec.zeros();
  const graph::ArrayType type{base->type, base->shape};
  return graph::record(composite::ScatterAdd{axis},
                       {std::move(base), std::move(indices), cast(std::move(terms), type.type)},
                       type);
}

/// The shape of the indices, if the gather is a `take` along this axis.
std::optional<Shape> taken_shape(const Step& step, int axis) {
  const Shape& source = step.input().shape();
  const Shape& result = step.result().shape();
  const int added = result.ndim() - source.ndim() + 1;
  if (added < 0) return std::nullopt;
  IndexMap map;
  for (int own = 0; own < source.ndim(); ++own) {
    const int loop = own < axis ? own : own + added - 1;
    if (own != axis && source[own] != result[loop]) return std::nullopt;
    if (own != axis && source[own] != 1) map.add(own, loop, 1);
  }
  Shape each = collapsed(result, ~(((AxisSet{1} << added) - 1) << axis));
  if (map != std::get<prim::Gather>(step.operation).map ||
      broadcast(step.inputs[1].shape(), each) != each)
    return std::nullopt;
  return each;
}

/// Where loops meet the same elements, as those of a sliding window do: the shortest on each axis.
SmallVector<int> overlapping_loops(const IndexMap& map, const Shape& shape) {
  SmallVector<IndexMap::Link> walks;
  for (const IndexMap::Link& link : map.links())
    if (!link.is_offset() && shape[link.loop] > 1) walks.push_back(link);
  const auto stride = [](const IndexMap::Link& link) { return std::abs(link.step.hint()); };
  std::ranges::sort(walks, {},
                    [&](const auto& link) { return std::pair(link.axis, stride(link)); });
  SmallVector<int> loops;
  for (auto first = walks.begin(), last = first; first != walks.end(); first = last) {
    bool overlaps = false;
    for (int64_t reach = 0; last != walks.end() && last->axis == first->axis; ++last) {
      overlaps = overlaps || stride(*last) <= reach;
      reach += stride(*last) * (shape[last->loop] - 1);
    }
    if (overlaps)
      loops.push_back(std::ranges::min_element(first, last, {}, [&](const auto& link) {
                        return shape[link.loop];
                      })->loop);
  }
  return loops;
}

/// Adds values at row-major offsets, which may repeat.
void add_at_offsets(const Spec& source, Value offsets, Value terms, Cotangent& total) {
  Value base = total.take();
  base = graph::reshape(is_null(base) ? source.zeros() : std::move(base), source.shape.elements());
  total.add(graph::reshape(
      added_along(std::move(base), source, 0, std::move(offsets), std::move(terms)), source.shape));
}

} // namespace

void pull_back_view(const IndexMap& map, const Spec& source, Value seed, Cotangent& total) {
  constexpr int64_t most_slices = 64;
  if (const SmallVector<int> loops = overlapping_loops(map, seed->shape); !loops.empty()) {
    int64_t slices = 1;
    for (const int loop : loops) slices *= seed->shape[loop];
    if (slices > most_slices) {
      Value offsets = graph::view(graph::iota(source.shape, source.device), map, seed->shape);
      return add_at_offsets(source, std::move(offsets), std::move(seed), total);
    }
    for (int64_t position = 0; position < seed->shape[loops[0]]; ++position) {
      Value part = narrowed(seed, loops[0], position, 1);
      IndexMap fixed = IndexMap::identity(part->shape);
      fixed.add(loops[0], IndexMap::constant, position);
      pull_back_view(map.after(fixed), source, std::move(part), total);
    }
    return;
  }

  AxisSet repeats = ~AxisSet{0};
  for (const IndexMap::Link& link : map.links())
    if (!link.is_offset()) repeats &= ~(1U << link.loop);
  const Shape distinct = collapsed(seed->shape, repeats);
  total.add_at(map, summed_to(std::move(seed), distinct));
}

void pull_back_gather(const Step& step, Value seed, Cotangent& total) {
  const auto& gather = std::get<prim::Gather>(step.operation);
  const Spec& source = *step.input().spec;
  if (step.inputs.size() == 2) {
    const int axis = std::countr_zero(gather.axes);
    const Value& index = step.inputs[1].value;
    if (const std::optional<Shape> each = taken_shape(step, axis)) {
      const int added = each->ndim() - source.shape.ndim() + 1;
      Value indices =
          graph::reshape(broadcasted(index, *each), std::span(each->begin() + axis, added));
      return total.add(
          added_along(total.take(), source, axis, std::move(indices), std::move(seed)));
    }
    // With one index for each line, as for the labels of a classifier, it needs no scatter.
    if (const Shape lines = collapsed(source.shape, gather.axes);
        seed->shape == lines && gather.map == IndexMap::identity(lines))
      return total.add(where(positions(source.shape, axis, source.device) == index, seed, false));
  }

  Values indices;
  for (auto input = step.inputs.begin() + 1; input != step.inputs.end(); ++input)
    indices.push_back(input->value);
  Value offsets = graph::gather(graph::iota(source.shape, source.device), gather.map, gather.axes,
                                indices, seed->shape);
  add_at_offsets(source, std::move(offsets), std::move(seed), total);
}

// A real transform keeps one of each pair of frequencies, which then stands for both.
Value adjoint_of_fourier(const Step& step, Value seed) {
  composite::Fourier call = std::get<composite::Fourier>(step.operation);
  call.is_inverse = !call.is_inverse;
  call.is_hermitian = false;
  if (call.norm != FftNorm::ortho)
    call.norm = call.norm == FftNorm::forward ? FftNorm::backward : FftNorm::forward;
  const auto is_paired = [&](const Value& spectrum) {
    const auto [axis, length] = call.lines.back();
    const Value frequency = positions(spectrum->shape, axis, spectrum->device);
    return (frequency > 0) & (frequency * 2 < length);
  };
  const DType complex = detail::spectrum_type(seed->type);
  const bool gives_signal = call.is_real && call.is_inverse;
  const graph::ArrayType result{gives_signal ? real_type(complex) : complex,
                                call.is_inverse ? call.signal(seed->shape)
                                                : call.spectrum(seed->shape)};
  if (gives_signal) seed = where(is_paired(seed), seed * 0.5, seed);
  Value back = graph::record(call, {std::move(seed)}, result);
  if (call.is_real && !call.is_inverse) back = where(is_paired(back), back * 2, back);
  return resized(std::move(back), step.input().shape());
}

Value adjoint_by_signal(const Step& step, Value seed) {
  composite::Convolve call = std::get<composite::Convolve>(step.operation);
  for (composite::Convolve::Stretch& s : call.stretches)
    s = {s.axis, s.count, s.taps, s.taps - 1 - s.first, s.length};
  const graph::ArrayType result{seed->type, step.input().shape()};
  return graph::record(std::move(call),
                       {std::move(seed), mirrored(conjugated(step.inputs[1].value), {})}, result);
}

// The reversed signal is the filter. Along a batch axis only the place where the two cover each
// other is wanted, and that sums over it.
Value adjoint_by_filter(const Step& step, Value seed) {
  const auto& forward = std::get<composite::Convolve>(step.operation);
  const Shape& taps = step.inputs[1].shape();
  composite::Convolve call{forward.name, {}, forward.method};
  // It is then as many operations as the filter itself took.
  if (call.method == ConvolveMethod::automatic && taps.elements() <= 256)
    call.method = ConvolveMethod::direct;
  Shape before = seed->shape;
  Shape padded = seed->shape;
  Shape result = seed->shape;
  for (int axis = 0; axis < forward.stretches[0].axis; ++axis) {
    call.stretches.push_back({axis, padded[axis], padded[axis], padded[axis] - 1, 1});
    before[axis] = 0;
    result[axis] = 1;
  }
  for (const composite::Convolve::Stretch& s : forward.stretches) {
    // Zeros bring taps that meet no sample within the full convolution.
    before[s.axis] = std::max<int64_t>(s.first - s.length + 1, 0);
    const int64_t first = s.length - 1 - s.first + before[s.axis];
    padded[s.axis] = std::max(before[s.axis] + s.count, first + s.taps - s.length + 1);
    call.stretches.push_back({s.axis, padded[s.axis], s.length, first, s.taps});
    result[s.axis] = s.taps;
  }
  const graph::ArrayType type{seed->type, result};
  if (padded != seed->shape)
    seed = padded_to(std::move(seed), before, padded, cast_number(0, type.type));
  return graph::reshape(
      graph::record(std::move(call),
                    {std::move(seed), mirrored(conjugated(step.input().value), {})}, type),
      taps);
}

Value adjoint_by_entries(const Step& step, Value seed) {
  const Triplets entries = triplets_of(*std::get<whole::SparseProduct>(step.operation).pattern);
  const Value terms = chained(gathered(std::move(seed), 0, entries.rows),
                              conjugated(gathered(step.inputs[1].value, 0, entries.columns)));
  return terms->shape.ndim() == 1 ? terms : fold_along(1, ir::Reducer::sum, terms, false);
}

} // namespace afx::transforms
