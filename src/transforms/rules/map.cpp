// The table of vmap. Most rules move the axes of an operation on by one.

#include "ops/scatter.hpp"
#include "transforms/algebra.hpp"
#include "transforms/rules/rules.hpp"
#include "transforms/transforms.hpp"

namespace afx::transforms {
namespace {

class MapRules {
public:
  MapRules(Step step, int64_t rows) : step_(std::move(step)), rows_(rows) {}

  template <detail::OneOf<prim::Statement, prim::Call> Elementwise>
  Inputs operator()(const Elementwise& own) {
    align(0, step_.result().shape().ndim());
    return performed(own);
  }
  template <detail::OneOf<prim::Iota, composite::Ranked, whole::Reshape, whole::Transfer,
                          whole::IndexCheck, whole::StopGradient>
                Unchanged>
  Inputs operator()(const Unchanged& own) {
    return performed(own);
  }
  template <
      detail::OneOf<composite::Accumulate, composite::Sort, composite::Greatest, whole::Roll> Along>
  Inputs operator()(Along own) {
    ++own.axis;
    return performed(own);
  }
  template <detail::OneOf<prim::Reduce, whole::Statistic> Over> Inputs operator()(Over own) {
    own.axes <<= 1;
    return performed(own);
  }

  Inputs operator()(const prim::View& view) {
    return performed(prim::View{moved_on(view.map, true)});
  }
  Inputs operator()(const prim::Gather& gather) {
    align(1, step_.result().shape().ndim());
    return performed(
        prim::Gather{moved_on(gather.map, has_rows(0)), gather.axes << (has_rows(0) ? 1 : 0)});
  }
  Inputs operator()(whole::Pad pad) {
    pad.before = joined(0, pad.before);
    return performed(pad);
  }
  Inputs operator()(prim::Concatenate join) {
    ++join.axis;
    spread();
    return performed(join);
  }
  Inputs operator()(const prim::Update& update) {
    spread();
    return performed(prim::Update{moved_on(update.region, true)});
  }

  // Each row has its own run of places.
  Inputs operator()(const prim::Scatter& scatter) {
    spread(0);
    align(2, shape_of(1).ndim());
    separate(1, shape_of(0).elements());
    return performed(scatter);
  }
  Inputs operator()(const composite::Totals& call) {
    align(1, shape_of(0).ndim());
    separate(0, call.places);
    return {graph::reshape(totals_at(rows_ * call.places, value(0), value(1), call.most),
                           {rows_, call.places})};
  }
  Inputs operator()(const composite::LastMentions& call) {
    separate(0, call.places);
    return {last_mentions(value(0), rows_ * call.places) - row_numbers(0) * shape_of(0).elements()};
  }
  Inputs operator()(const composite::ScatterAdd& call) {
    const int rank = shape_of(0).ndim() - 1 + shape_of(1).ndim();
    spread(0);
    align(2, rank);
    if (!has_rows(1)) return performed(composite::ScatterAdd{call.axis + 1});
    separate(1, shape_of(0)[call.axis]);
    const Value terms = has_rows(2) ? value(2) : with_rank(value(2), rank + 1);
    const Value base = moved_axis(value(0), 0, call.axis);
    Shape merged = shape_of(0);
    merged[call.axis] *= rows_;
    const graph::ArrayType type{base->type, merged};
    const Value sums =
        perform(call, {graph::reshape(base, merged), value(1), moved_axis(terms, 0, call.axis)},
                {&type, 1}, base->device)[0];
    return {moved_axis(graph::reshape(sums, base->shape), call.axis, 0)};
  }

  Inputs operator()(const composite::Matmul& call) {
    align(0, std::max(shape_of(0).ndim(), shape_of(1).ndim()));
    return performed(composite::Matmul{joined(rows_, call.shape)});
  }
  Inputs operator()(const whole::SparseProduct& product) {
    if (has_rows(0)) return by_rows();
    return with_rows_as_columns(product, 1);
  }
  Inputs operator()(composite::Fourier call) {
    for (composite::Fourier::Line& line : call.lines) ++line.axis;
    return performed(call);
  }
  Inputs operator()(composite::Convolve call) {
    if (has_rows(1)) return by_rows();
    for (composite::Convolve::Stretch& stretch : call.stretches) ++stretch.axis;
    return performed(call);
  }
  Inputs operator()(composite::Recurrence call) {
    spread(1);
    if (!has_rows(0)) value(0) = with_axis(value(0), 0);
    ++call.axis;
    return performed(call);
  }
  /// The rows join the batch if they share the weights, and otherwise each has groups of its own.
  Inputs operator()(composite::Layer call) {
    using enum composite::Layer::Slot;
    const bool shares = call.result != filter && !has_rows(call.slot_of(0) == filter ? 0 : 1);
    const auto axis_of = [&](int slot) { return shares || slot == filter ? 0 : 1; };
    SmallVector<int64_t> apart(call.shapes[call.result].begin(), call.shapes[call.result].end());
    apart.insert(apart.begin() + axis_of(call.result), rows_);
    if (!shares) call.groups *= rows_;
    for (const int slot : {input, filter, output})
      if (!shares || slot != filter) call.shapes[slot][axis_of(slot)] *= rows_;
    for (const int i : {0, 1}) {
      const int slot = call.slot_of(i);
      if (shares && slot == filter) continue;
      spread(i);
      value(i) = graph::reshape(moved_axis(value(i), 0, axis_of(slot)), call.shapes[slot]);
    }
    const graph::ArrayType type{step_.result().type(), call.shapes[call.result]};
    const Value merged = perform(call, take_inputs(), {&type, 1}, device())[0];
    return {moved_axis(graph::reshape(merged, apart), axis_of(call.result), 0)};
  }

  Inputs operator()(const composite::Factorize& call) {
    using Problem = composite::Factorize::Problem;
    const int last = count_of(step_.inputs) - 1;
    if (last == 0 || call.problem == Problem::sketched_svd) return performed(call);
    // One matrix is factored once, for the right-hand sides of all the rows.
    if (!has_rows(0) && !has_rows(last - 1) && shape_of(0).ndim() == 2 &&
        shape_of(last).ndim() <= 2 && !call.choices.reports)
      return with_rows_as_columns(call, last);
    const bool is_vector = shape_of(last).ndim() == 1;
    const int rank = std::max(shape_of(0).ndim(), shape_of(last).ndim());
    if (is_vector) value(last) = with_trailing_axes(value(last), 1);
    if (call.problem == Problem::lu_solve) {
      spread(0);
      spread(1);
    }
    for (int i = 0; i <= last; ++i)
      if (has_rows(i)) value(i) = aligned(value(i), i == 1 && last == 2 ? rank - 1 : rank);
    std::vector<graph::ArrayType> types = result_types();
    if (is_vector) types[0].shape.push_back(1);
    Inputs results = perform(call, take_inputs(), types, device());
    results[0] = graph::reshape(results[0], joined(rows_, step_.result().shape()));
    return results;
  }

  Inputs operator()(const whole::Check& check) {
    spread(0);
    value(1) = fold_all(ir::Reducer::max, value(1));
    return performed(check);
  }
  Inputs operator()(const whole::Custom& custom) {
    spread();
    return performed(whole::Custom{
        [backward = custom.backward](const Values& all) { return map_rows(backward, all); }});
  }
  template <detail::OneOf<whole::Redistribute, whole::Opaque> Alone>
  Inputs operator()(const Alone& /*operation*/) {
    return by_rows();
  }

private:
  bool has_rows(int input) const { return step_.inputs[input].varies; }
  Value& value(int input) { return step_.inputs[input].value; }
  /// Of one row.
  const Shape& shape_of(int input) const { return step_.inputs[input].shape(); }
  Device device() const { return step_.result().spec->device; }

  Inputs take_inputs() {
    Inputs inputs;
    for (StepArray& input : step_.inputs) inputs.push_back(std::move(input.value));
    return inputs;
  }
  std::vector<graph::ArrayType> result_types() const {
    std::vector<graph::ArrayType> types;
    for (const StepArray& result : step_.results) {
      types.push_back({result.type(), joined(rows_, result.shape())});
      require_valid("vmap", types.back().shape);
    }
    return types;
  }
  Inputs performed(const Operation& operation) {
    return perform(operation, take_inputs(), result_types(), device());
  }

  static Value with_rank(Value x, int rank) {
    while (x->shape.ndim() < rank) x = with_axis(std::move(x), 0);
    return x;
  }
  /// With unit axes after its first, so that each row has this rank.
  static Value aligned(const Value& x, int rank) {
    Shape shape(x->shape[0]);
    while (shape.ndim() + x->shape.ndim() - 2 < rank) shape.push_back(1);
    return graph::reshape(x, joined(shape, without_rows(x->shape)));
  }
  /// For the inputs from `first` on, which broadcast to this rank.
  void align(int first, int rank) {
    for (int i = first; i < count_of(step_.inputs); ++i)
      if (has_rows(i)) value(i) = aligned(value(i), rank);
  }

  /// Gives a shared input rows.
  void spread(int input) {
    if (!std::exchange(step_.inputs[input].varies, true))
      value(input) = broadcasted(value(input), joined(rows_, value(input)->shape));
  }
  void spread() {
    for (int i = 0; i < count_of(step_.inputs); ++i) spread(i);
  }

  Value row_numbers(int input) const {
    return with_trailing_axes(graph::iota(rows_, device()), shape_of(input).ndim());
  }
  /// Moves the offsets of each row on by so many places. Negative ones name none.
  void separate(int input, int64_t places) {
    require_valid("vmap", {rows_, places});
    value(input) = where(value(input) < 0, -1, value(input) + row_numbers(input) * places);
  }

  static IndexMap moved_on(const IndexMap& map, bool source_has_rows) {
    IndexMap moved;
    if (source_has_rows) moved.add(0, 0, 1);
    for (const IndexMap::Link& link : map.links())
      moved.add(link.axis + (source_has_rows ? 1 : 0), link.is_offset() ? link.loop : link.loop + 1,
                link.step);
    return moved;
  }

  /// For an operation that treats each column of one input alike, and has one result.
  Inputs with_rows_as_columns(const Operation& operation, int input) {
    const int64_t columns = rows_ * shape_of(input).elements() / shape_of(input)[0];
    value(input) = graph::reshape(moved_axis(value(input), 0, 1), {shape_of(input)[0], columns});
    const Shape& each = step_.result().shape();
    const graph::ArrayType type{step_.result().type(), {each[0], columns}};
    const Value all = perform(operation, take_inputs(), {&type, 1}, device())[0];
    return {moved_axis(graph::reshape(all, joined({each[0], rows_}, without_rows(each))), 1, 0)};
  }

  Inputs by_rows() {
    const auto results_for = [&](int64_t row) {
      Inputs inputs;
      for (const StepArray& input : step_.inputs)
        inputs.push_back(input.varies ? row_of(input.value, row) : input.value);
      inputs = perform(step_, std::move(inputs));
      return Values(inputs.begin(), inputs.end());
    };
    const Values stacks = row_by_row(rows_, results_for(0), results_for);
    return {stacks.begin(), stacks.end()};
  }

  Step step_;
  int64_t rows_;
};

} // namespace

Inputs map_rule(Step step, int64_t rows) {
  const Operation& operation = step.operation;
  return std::visit(MapRules(std::move(step), rows), operation);
}

} // namespace afx::transforms
