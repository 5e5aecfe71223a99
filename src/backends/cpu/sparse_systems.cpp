// Triangular systems, and products of two sparse matrices.

#include "backends/cpu/sparse.hpp"

#include "backends/cpu/thread_pool.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

namespace afx::cpu {
namespace {

template <class T> struct Rows {
  explicit Rows(const runtime::SparseArrays& arrays)
      : offsets(static_cast<const int*>(arrays.offsets)),
        columns(static_cast<const int*>(arrays.columns)),
        values(static_cast<const T*>(arrays.values)) {}

  const int* offsets;
  const int* columns;
  const T* values;
};

/// In place. A transposed matrix hands on each unknown as soon as it has it.
template <class T> void substitute(const ir::SparseSolve& call, const Rows<T>& s, T* x) {
  const int64_t width = call.width;
  const bool goes_down = call.is_lower != call.is_transposed;
  for (int step = 0; step < call.rows; ++step) {
    const int row = goes_down ? step : call.rows - 1 - step;
    const int* const first = s.columns + s.offsets[row];
    const int* const last = s.columns + s.offsets[row + 1];
    const auto [before, after] = std::equal_range(first, last, row);
    const auto divide = [&, before = before, after = after] {
      const T pivot = before != after ? s.values[before - s.columns] : T{};
      for (int64_t j = 0; j < width; ++j) x[row * width + j] /= pivot;
    };
    if (call.is_transposed) divide();
    for (const int* column = call.is_lower ? first : after;
         column != (call.is_lower ? before : last); ++column) {
      const auto [to, from] =
          call.is_transposed ? std::pair(*column, row) : std::pair(row, *column);
      for (int64_t j = 0; j < width; ++j)
        x[to * width + j] -= s.values[column - s.columns] * x[from * width + j];
    }
    if (!call.is_transposed) divide();
  }
}

/// The rows of a product, each from the sorted list of its terms.
template <class T> class ProductRows {
public:
  ProductRows(const ir::SparseGemm& call, const runtime::SparseFactors& factors)
      : call_(call), a_(factors.left), b_(factors.right) {}

  void write_offsets(int* offsets) const {
    offsets[0] = 0;
    for_each_row([&](int row, const Entries& entries) { offsets[row + 1] = count_of(entries); });
    const int64_t total = std::accumulate(offsets, offsets + call_.rows + 1, int64_t{0});
    if (total >= INT_MAX) fail<ShapeError>("matmul: {} entries are more than 2^31 - 2", total);
    std::partial_sum(offsets, offsets + call_.rows + 1, offsets);
  }

  void write_entries(const int* offsets, void* result) const {
    for_each_row([&](int row, const Entries& entries) {
      for (int at = offsets[row]; const auto& [column, value] : entries)
        if (call_.gives == ir::SparseGemm::Gives::columns) static_cast<int*>(result)[at++] = column;
        else static_cast<T*>(result)[at++] = value;
    });
  }

private:
  using Entries = std::vector<std::pair<int, T>>;

  template <class Visit> void for_each_row(Visit visit) const {
    const int64_t tasks = std::min<int64_t>(ceil_div(call_.left_entries, 4096), call_.rows);
    parallel_for(tasks, [&](int64_t task) {
      Entries entries;
      for (auto row = static_cast<int>(call_.rows * task / tasks);
           row < call_.rows * (task + 1) / tasks; ++row) {
        fill(row, entries);
        visit(row, entries);
      }
    });
  }

  void fill(int row, Entries& entries) const {
    entries.clear();
    for (int i = a_.offsets[row]; i < a_.offsets[row + 1]; ++i)
      for (int j = b_.offsets[a_.columns[i]]; j < b_.offsets[a_.columns[i] + 1]; ++j)
        entries.emplace_back(b_.columns[j], a_.values[i] * b_.values[j]);
    std::ranges::sort(entries, {}, &Entries::value_type::first);
    std::size_t count = 0;
    for (const auto& term : entries)
      if (count > 0 && entries[count - 1].first == term.first)
        entries[count - 1].second += term.second;
      else entries[count++] = term;
    entries.resize(count);
  }

  const ir::SparseGemm& call_;
  Rows<T> a_;
  Rows<T> b_;
};

} // namespace

void solve(const ir::SparseSolve& call, const runtime::SparseArrays& matrix, const void* b,
           void* x) {
  ir::visit_blas_type(call.type, [&]<class T>(T) {
    std::copy_n(static_cast<const T*>(b), int64_t{call.rows} * call.width, static_cast<T*>(x));
    substitute(call, Rows<T>(matrix), static_cast<T*>(x));
  });
}

void multiply(const ir::SparseGemm& call, const runtime::SparseFactors& factors) {
  ir::visit_blas_type(call.type, [&]<class T>(T) {
    const ProductRows<T> rows(call, factors);
    if (call.gives == ir::SparseGemm::Gives::offsets)
      rows.write_offsets(static_cast<int*>(factors.result));
    else rows.write_entries(static_cast<const int*>(factors.offsets), factors.result);
  });
}

} // namespace afx::cpu
