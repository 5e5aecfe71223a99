#include "backends/cpu/sparse.hpp"

#include "backends/cpu/thread_pool.hpp"
#include "support/number.hpp"

#include <algorithm>

namespace afx::cpu {
namespace {

template <class T> class SparseMultiplier {
public:
  SparseMultiplier(const ir::SparseProduct& call, const runtime::SparseArguments& x)
      : call_(call), alpha_(number_as<T>(x.alpha)), offsets_(static_cast<const int*>(x.offsets)),
        columns_(static_cast<const int*>(x.columns)), values_(static_cast<const T*>(x.values)),
        dense_(static_cast<const T*>(x.dense)), result_(static_cast<T*>(x.result)) {}

  void run() const {
    constexpr int64_t work_per_task = 32 * kibibyte;
    const bool is_plain = call_.op == ir::Transpose::none;
    const int64_t work = (int64_t{call_.entries} + call_.height()) * call_.width;
    // Every task of a transposed product looks at every row.
    const int64_t tasks =
        std::min<int64_t>({ceil_div(work, work_per_task),
                           int64_t{thread_count()} * (is_plain ? 8 : 1), call_.height()});
    parallel_for(tasks, [&](int64_t task) {
      const auto first = static_cast<int>(call_.height() * task / tasks);
      const auto end = static_cast<int>(call_.height() * (task + 1) / tasks);
      if (!is_plain) spread_rows(first, end);
      else if (call_.width == 1) sum_rows(first, end);
      else combine_rows(first, end);
      if (alpha_ != T{1})
        for (T* x = row_of_result(first); x != row_of_result(end); ++x) *x *= alpha_;
    });
  }

private:
  T* row_of_result(int64_t row) const { return result_ + row * call_.width; }

  /// Adds a multiple of one of B's rows.
  void add(T* to, T factor, int64_t row) const {
    const int64_t width = call_.width;
    if (call_.order == ir::SparseProduct::Order::by_rows) {
#pragma omp simd
      for (int64_t j = 0; j < width; ++j) to[j] += factor * dense_[row * width + j];
    } else {
      for (int64_t j = 0; j < width; ++j) to[j] += factor * dense_[j * call_.inner() + row];
    }
  }

  void sum_rows(int first, int end) const {
    for (int row = first; row < end; ++row) {
      T sum{};
      for (int at = offsets_[row]; at < offsets_[row + 1]; ++at)
        sum += values_[at] * dense_[columns_[at]];
      result_[row] = sum;
    }
  }

  void combine_rows(int first, int end) const {
    for (int row = first; row < end; ++row) {
      std::fill_n(row_of_result(row), call_.width, T{});
      for (int at = offsets_[row]; at < offsets_[row + 1]; ++at)
        add(row_of_result(row), values_[at], columns_[at]);
    }
  }

  /// The results for some of S's columns.
  void spread_rows(int first, int end) const {
    std::fill(row_of_result(first), row_of_result(end), T{});
    for (int row = 0; row < call_.rows; ++row) {
      const int* const stop = columns_ + offsets_[row + 1];
      for (const int* column = std::lower_bound(columns_ + offsets_[row], stop, first);
           column != stop && *column < end; ++column) {
        T value = values_[column - columns_];
        if constexpr (!std::floating_point<T>)
          if (call_.op == ir::Transpose::conjugate) value = std::conj(value);
        add(row_of_result(*column), value, row);
      }
    }
  }

  const ir::SparseProduct& call_;
  T alpha_;
  const int* offsets_;
  const int* columns_;
  const T* values_;
  const T* dense_;
  T* result_;
};

} // namespace

void multiply(const ir::SparseProduct& call, const runtime::SparseArguments& arguments) {
  ir::visit_blas_type(call.type, [&]<class T>(T) { SparseMultiplier<T>(call, arguments).run(); });
}

} // namespace afx::cpu
