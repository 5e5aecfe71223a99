#pragma once

#include <afx/afx.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace bench {

using std::int64_t;
using Floats = afx::Array<float>;

constexpr int64_t mega = 1 << 20;

/// The sum of `term(i)` for i below `count`, in double, to check results against.
template <class Term> double total(int64_t count, Term term) {
  double result = 0;
  for (int64_t i = 0; i < count; ++i) result += term(i);
  return result;
}

/// A matrix on the host, to check results against.
class Host {
public:
  explicit Host(const Floats& x) : columns_(x.ndim() == 1 ? 1 : x.shape(1)), data_(x.to_vector()) {}
  double operator()(int64_t row, int64_t column = 0) const {
    return data_[row * columns_ + column];
  }

private:
  int64_t columns_;
  std::vector<float> data_;
};

/// Times are seconds per call.
struct Row {
  std::string id;
  std::string size = {};
  double fused = 0;
  double unfused = 0;
  std::optional<double> floor = {};
  std::optional<double> eigen = {};
  // For a whole program:
  std::optional<double> first_run = {};
  std::optional<double> check = {}; ///< The number that it gives.
  afx::Stats cost = {};             ///< Of one fused call.
};

/// One workload's run: it makes its data, checks its results, and is timed.
class Run {
public:
  enum class Mode : std::uint8_t { check, time, profile };

  /// `shrink` divides the number of elements.
  Run(std::string id, int64_t shrink, Mode mode)
      : row_{std::move(id)}, shrink_(shrink), mode_(mode) {}

  int64_t count(int64_t full) const { return std::max<int64_t>(full / shrink_, 1); }
  /// The side of a square matrix.
  int64_t side(int64_t full) const;

  /// Uniform on [low, high), in memory.
  template <class T = float>
  afx::Array<T> random(const afx::Shape& shape, double low = -1, double high = 1) {
    afx::Array<T> x = low + (high - low) * afx::randu<T>(shape, rng_);
    eval(x);
    name_size(shape);
    return x;
  }

  /// Uniform on 0, 1, ..., limit - 1, in memory.
  template <class T = int64_t> afx::Array<T> integers(const afx::Shape& shape, int64_t limit) {
    afx::Array<T> x = afx::randint<T>(0, limit, shape, rng_);
    eval(x);
    name_size(shape);
    return x;
  }

  /// The first shape that is named is shown as the workload's size.
  void name_size(const afx::Shape& shape);

  /// Compares a spread of elements with `expected(row-major position)`, and throws if one differs.
  template <afx::ArrayLike X>
  void check(const X& result, double tolerance,
             const std::function<double(int64_t)>& expected) const {
    const auto values = result.to_vector();
    compare(
        std::ssize(values), [&](int64_t i) { return static_cast<double>(values[i]); }, expected,
        tolerance);
  }

  /// Times `work`, fused and unfused, after the checks.
  template <class Work> void time(Work work) {
    measure([&] { afx::eval(work()); });
  }
  /// Times the first run of a whole program, and then takes the median of a few more.
  void time_program(const std::function<double()>& program);
  bool only_checks() const { return mode_ == Mode::check; }
  void floor(const std::function<double()>& seconds);
  /// The least bytes that the work must move.
  void floor_bytes(int64_t bytes);
  /// On the CPU, times the same work in Eigen.
  void eigen(const std::function<std::function<void()>()>& prepare);

  const Row& row() const { return row_; }

private:
  void compare(int64_t size, const std::function<double(int64_t)>& actual,
               const std::function<double(int64_t)>& expected, double tolerance) const;
  void measure(const std::function<void()>& work);

  Row row_;
  int64_t shrink_;
  Mode mode_;
  afx::Rng rng_;
};

struct Workload {
  std::string id;
  std::function<void(Run&)> run;
};

std::vector<Workload> fused_workloads();
std::vector<Workload> awkward_workloads();
std::vector<Workload> vocabulary_workloads();
std::vector<Workload> product_workloads();
std::vector<Workload> contraction_workloads();
std::vector<Workload> factorization_workloads();
std::vector<Workload> signal_workloads();
std::vector<Workload> small_workloads();
std::vector<Workload> formula_workloads();
std::vector<Workload> small_matrix_workloads();
std::vector<Workload> loop_workloads();
std::vector<Workload> model_workloads();
std::vector<Workload> simulation_workloads();
std::vector<Workload> gradient_workloads();

} // namespace bench
