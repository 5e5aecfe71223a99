#include "ir/primitives.hpp"

namespace afx::prim {

template <AnyShape S>
std::vector<ArrayType<S>> results_of(const Solve& solve, DType type, const S& shape) {
  using std::min;
  const SolveExtents<S> sizes(solve, shape);
  const auto rank = min(sizes.m, sizes.n);
  std::vector<ArrayType<S>> results{{type, shape}};
  const auto add = [&](DType element, auto... extents) {
    results.push_back({element, sizes.batch});
    (results.back().shape.push_back(extents), ...);
  };
  switch (solve.routine) {
  case ir::Routine::getrf: add(DType::int32, rank); break;
  case ir::Routine::geqrf: add(type, rank); break;
  case ir::Routine::syevd: add(real_type(type), rank); break;
  case ir::Routine::gesvd:
  case ir::Routine::gesvj:
    add(real_type(type), rank);
    if (solve.vectors) add(type, rank, sizes.m);
    if (solve.vectors) add(type, rank, rank);
    break;
  case ir::Routine::geev:
    add(complex_type(type), rank);
    if (solve.vectors) add(type, rank, rank);
    break;
  case ir::Routine::sort:
    if (solve.vectors) results.push_back({DType::int32, shape});
    break;
  default: break;
  }
  add(DType::int32);
  return results;
}

template <AnyShape S>
std::vector<ArrayType<S>> results_of(const Matrices& matrices, DType type, const S& batch) {
  std::vector<ArrayType<S>> results;
  for (const ir::MatrixCall::Result& each : matrices.call.results(type)) {
    results.push_back({each.type, batch});
    for (const int64_t extent : each.shape) results.back().shape.push_back(extent);
  }
  return results;
}

template std::vector<ArrayType<Shape>> results_of(const Matrices&, DType, const Shape&);
template std::vector<ArrayType<SymShape>> results_of(const Matrices&, DType, const SymShape&);
template std::vector<ArrayType<Shape>> results_of(const Solve&, DType, const Shape&);
template std::vector<ArrayType<SymShape>> results_of(const Solve&, DType, const SymShape&);

} // namespace afx::prim
