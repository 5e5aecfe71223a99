// einsum, as views, products and fused sums.

#include "graph/observe.hpp"
#include "ops/compose.hpp"
#include "ops/linalg/subscripts.hpp"
#include "ops/scaling.hpp"

#include <afx/linalg/einsum.hpp>
#include <afx/linalg/product.hpp>

#include <algorithm>
#include <cfloat>

namespace afx {

using namespace ops;

namespace {

/// An array whose axes have distinct labels, none of extent 1.
struct Tensor {
  Value value;
  Labels labels;
};

template <class Test> Labels those_of(Labels labels, Test test) {
  std::erase_if(labels, [&](char label) { return !test(label); });
  return labels;
}

Labels united(const Labels& a, const Labels& b) {
  return a + those_of(b, [&](char label) { return !has(a, label); });
}

class Contraction {
public:
  /// With `rescales`, the operands and the intermediates are scaled to stay in range.
  Contraction(const Subscripts& subscripts, bool rescales)
      : subscripts_(subscripts), rescales_(rescales) {}

  /// A repeated label takes a diagonal.
  void add(Value x, const Labels& given) {
    Labels labels;
    IndexMap map;
    for (int axis = 0; axis < x->shape.ndim(); ++axis) {
      if (x->shape[axis] == 1) continue;
      labels = united(labels, {given[axis]});
      map.add(axis, static_cast<int>(labels.find(given[axis])), 1);
    }
    tensors_.push_back({graph::view(std::move(x), map, subscripts_.shape_of(labels)), labels});
  }

  Value run() {
    const bool is_alone = tensors_.size() == 1;
    for (Tensor& x : tensors_) {
      const Tensor total = summed(in_range(x), needed_beside({&x}));
      if (total.labels != x.labels && !is_alone) sums_early_ = true;
      x = total;
    }
    while (tensors_.size() > 1) {
      const auto [a, b] = cheapest_pair();
      *a = contracted(in_range(*a), in_range(*b), needed_beside({&*a, &*b}));
      if (tensors_.size() > 2) intermediates_.push_back(a->value);
      tensors_.erase(b);
    }
    const Value result = arranged(tensors_[0], subscripts_.output);
    return powers_.get() == nullptr ? result : unscaled(result, powers_);
  }

  /// Waits to learn whether the order of the work has kept to the range, if it is not the written
  /// one. An overflow shows in the result, and an underflow as an element that is not normal.
  bool has_stayed_in_range(const Value& result) const {
    if (!is_inexact(result->type) || result->size() == 0 ||
        (intermediates_.empty() && !sums_early_))
      return true;
    if (graph::stands_for_rows(result)) return false; // No one row can speak for the others.
    const double least = real_type(result->type) == DType::float32 ? FLT_MIN : DBL_MIN;
    Value verdict = fold_all(ir::Reducer::min, isfinite(result));
    for (const Value& x : intermediates_)
      verdict = verdict & fold_all(ir::Reducer::min, larger_part(x) >= least);
    return holds_for_all(verdict);
  }

private:
  using TensorIterator = std::vector<Tensor>::iterator;

  Tensor in_range(const Tensor& x) {
    if (!rescales_) return x;
    const auto [values, powers] = rescaled(x.value, count_of(x.labels), safe_to_square);
    const Value power = graph::reshape(powers, {});
    powers_ = powers_.get() == nullptr ? power : powers_ + power;
    return {values, x.labels};
  }

  /// The labels of the result, and of all tensors but these.
  Labels needed_beside(std::initializer_list<const Tensor*> these) const {
    Labels labels = subscripts_.output;
    for (const Tensor& x : tensors_)
      if (std::find(these.begin(), these.end(), &x) == these.end())
        labels = united(labels, x.labels);
    return labels;
  }

  double size_of(const Labels& labels) const {
    double size = 1;
    for (const char label : labels) size *= static_cast<double>(subscripts_.extent_of(label));
    return size;
  }

  /// The pair with the fewest multiplications, but an outer product only if there is nothing else.
  std::pair<TensorIterator, TensorIterator> cheapest_pair() {
    const auto rating = [&](std::pair<TensorIterator, TensorIterator> pair) {
      const Labels both = united(pair.first->labels, pair.second->labels);
      return std::pair(both == pair.first->labels + pair.second->labels, size_of(both));
    };
    std::pair best(tensors_.begin(), tensors_.begin() + 1);
    for (auto a = tensors_.begin(); a != tensors_.end(); ++a)
      for (auto b = a + 1; b != tensors_.end(); ++b)
        if (rating({a, b}) < rating(best)) best = {a, b};
    return best;
  }

  /// With its axes in this order, and one of extent 1 for each label that it lacks.
  Value arranged(const Tensor& x, const Labels& order) const {
    Shape shape;
    IndexMap map;
    for (const char label : order) {
      if (has(x.labels, label)) map.add(static_cast<int>(x.labels.find(label)), shape.ndim(), 1);
      shape.push_back(has(x.labels, label) ? subscripts_.extent_of(label) : 1);
    }
    return graph::view(x.value, map, shape);
  }

  static Tensor summed(const Tensor& x, const Labels& needed) {
    Shape axes;
    for (int axis = 0; axis < count_of(x.labels); ++axis)
      if (!has(needed, x.labels[axis])) axes.push_back(axis);
    if (axes.ndim() == 0) return x;
    return {fold(ir::Reducer::sum, x.value, Reduced("einsum", x.value->shape, {axes})),
            those_of(x.labels, [&](char label) { return has(needed, label); })};
  }

  Tensor contracted(const Tensor& a, const Tensor& b, const Labels& needed) const {
    const Labels batch =
        those_of(a.labels, [&](char c) { return has(b.labels, c) && has(needed, c); });
    const Labels inner = those_of(a.labels, [&](char c) { return !has(needed, c); });
    const Labels rows = those_of(a.labels, [&](char c) { return !has(b.labels, c); });
    const Labels columns = those_of(b.labels, [&](char c) { return !has(a.labels, c); });

    // Where memory bounds the work, a kernel that reads the operands in place beats copying them
    // into the form that BLAS wants.
    const bool is_plain =
        batch.empty() && a.labels.size() <= 2 && b.labels.size() <= 2 && inner.size() == 1;
    if (inner.empty() || (!is_plain && (rows.empty() || columns.empty()))) {
      const Labels order = a.labels.size() >= b.labels.size() ? united(a.labels, b.labels)
                                                              : united(b.labels, a.labels);
      return summed({arranged(a, order) * arranged(b, order), order}, needed);
    }
    const auto matrices = [&](const Tensor& x, const Labels& down, const Labels& across) {
      const Shape sides(subscripts_.shape_of(down).elements(),
                        subscripts_.shape_of(across).elements());
      return graph::reshape(arranged(x, batch + down + across),
                            joined(subscripts_.shape_of(batch), sides));
    };
    const Labels labels = batch + rows + columns;
    return {graph::reshape(detail::product(matrices(a, rows, inner), matrices(b, inner, columns)),
                           subscripts_.shape_of(labels)),
            labels};
  }

  const Subscripts& subscripts_;
  bool rescales_;
  std::vector<Tensor> tensors_;
  std::vector<Value> intermediates_; ///< The products that are multiplied further.
  bool sums_early_ = false;
  Value powers_; ///< By which the tensors have been scaled, all told.
};

} // namespace

detail::Value detail::einstein_sum(std::string_view subscripts,
                                   const std::vector<Value>& operands) {
  std::vector<Shape> shapes;
  DType type = DType::boolean;
  for (const Value& x : operands) {
    graph::require_same_device("einsum", operands[0]->device, x->device);
    shapes.push_back(x->shape);
    type = promote(type, x->type);
  }
  const Subscripts parsed(subscripts, shapes);
  require_valid("einsum", parsed.shape_of(parsed.output));
  const auto computed = [&](Contraction& contraction, DType working_type) {
    for (int i = 0; i < count_of(operands); ++i)
      contraction.add(widened(graph::cast(graph::cast(operands[i], type), working_type)),
                      parsed.inputs[i]);
    return contraction.run();
  };
  Contraction plain(parsed, false);
  Value result = computed(plain, type);
  if (!plain.has_stayed_in_range(result)) {
    Contraction careful(parsed, true);
    result = computed(careful, promote(type, DType::float64));
  }
  return graph::sealed(graph::cast(std::move(result), type));
}

} // namespace afx
