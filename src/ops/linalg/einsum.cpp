// einsum, as views, products and fused sums.

#include "ops/compose.hpp"
#include "ops/linalg/subscripts.hpp"

#include <afx/linalg/einsum.hpp>
#include <afx/linalg/product.hpp>

#include <algorithm>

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
  explicit Contraction(const Subscripts& subscripts) : subscripts_(subscripts) {}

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

  Value run() && {
    for (Tensor& x : tensors_) x = summed(x, needed_beside({&x}));
    while (tensors_.size() > 1) {
      const auto [a, b] = cheapest_pair();
      *a = contracted(*a, *b, needed_beside({&*a, &*b}));
      tensors_.erase(b);
    }
    return arranged(tensors_[0], subscripts_.output);
  }

private:
  using Place = std::vector<Tensor>::iterator;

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
  std::pair<Place, Place> cheapest_pair() {
    const auto rating = [&](std::pair<Place, Place> pair) {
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
  std::vector<Tensor> tensors_;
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
  Contraction contraction(parsed);
  for (int i = 0; i < count_of(operands); ++i)
    contraction.add(widened(graph::cast(operands[i], type)), parsed.inputs[i]);
  return graph::sealed(graph::cast(std::move(contraction).run(), type));
}

} // namespace afx
