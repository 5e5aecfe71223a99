#pragma once

// A random program, which afx and the naive evaluator run side by side and must agree on bit for
// bit. It uses the operations whose results IEEE 754 defines exactly, and adds up only whole
// numbers, so nothing depends on a math library or on the order of a sum.

#include "programs/naive.hpp"
#include "support/testing.hpp"

#include <variant>

namespace afx::test {

struct Recipe {
  unsigned seed = 0;
  /// Each seeds one statement, so that dropping one leaves the choices of the others alone.
  std::vector<unsigned> steps;
  std::array<int64_t, 3> extents{};
  /// The statements are the body of a loop, with new numbers in each pass.
  int passes = 1;
  /// Further passes, with a choice changed here and there, for a cache whose key misses one.
  int twins = 0;
  /// Each pass after the first adds up to so much to each extent, for a plan that takes other
  /// sizes.
  int growth = 0;
  bool has_full_inputs = false; ///< Of all three axes.
  bool fusion = true;
  int64_t memory_limit = 0;
};

using AnyArray = std::variant<Array<std::int8_t>, Array<int>, Array<float>, Array<double>>;

struct Variable {
  AnyArray array;
  naive::Tensor expected;
};

class Program {
public:
  static constexpr int64_t most_elements = 100000;

  /// Runs it, up to the first pass that fails.
  explicit Program(const Recipe& recipe);

  const std::string& failure() const { return failure_; }
  /// The statements of the last pass.
  const std::string& listing() const { return listing_; }

  /// Below `n`. A choice shapes the program, and is the same in each pass. A draw is data.
  int choose(int64_t n);
  int draw(int64_t n) { return static_cast<int>(data_() % n); }

  template <class Visit> void with_some_type(Visit visit) {
    const std::array<AnyArray, 4> types{Array<std::int8_t>(), Array<int>(), Array<float>(),
                                        Array<double>()};
    std::visit([&]<class T>(const Array<T>& /*type*/) { visit(T{}); }, types[choose(4)]);
  }

  /// Some variable that broadcasts against `shape`, as a T.
  template <class T>
  std::pair<Array<T>, naive::Tensor> partner(naive::Index& shape, bool may_grow) {
    if (const Variable* other = find_partner(shape, may_grow))
      return std::visit(
          [&]<class U>(const Array<U>& y) {
            return std::pair(cast<T>(y).array(), map(other->expected, naive::converted<T, U>));
          },
          other->array);
    const int number = draw(7) - 3;
    return {full<T>({}, number), {{}, {static_cast<long double>(number)}}};
  }

  void add(AnyArray array, naive::Tensor expected) {
    variables.push_back({std::move(array), std::move(expected)});
  }
  void add_input();
  void verify(const Variable& variable);

  std::vector<Variable> variables;

private:
  void run_pass(int pass);
  const Variable* find_partner(naive::Index& shape, bool may_grow);

  const Recipe& recipe_;
  std::array<int64_t, 3> extents_{}; ///< In this pass.
  std::minstd_rand choices_;
  std::minstd_rand data_;
  int choices_until_change_ = -1;
  std::string failure_;
  std::string listing_;
};

/// Does something to a variable, and returns its name.
const char* act(Program& program, int chosen);

template <class T> Array<T> array_of(const naive::Tensor& values) {
  return from_host(std::vector<T>(values.data.begin(), values.data.end()), values.shape);
}

} // namespace afx::test
