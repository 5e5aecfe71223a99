#include "programs/program.hpp"

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

namespace afx::test {
namespace {

std::minstd_rand engine_for(unsigned seed, unsigned step, int pass) {
  return std::minstd_rand(boost::hash_value(std::tuple(seed, step, pass)));
}

std::string described(const Variable& variable) {
  constexpr std::array types{"int8", "int32", "float32", "float64"};
  return types[variable.array.index()] + printed(Shape(variable.expected.shape));
}

} // namespace

Program::Program(const Recipe& recipe) : recipe_(recipe) {
  const ScopedOptions guard(
      {.fusion = recipe.fusion, .memory_limit = recipe.memory_limit, .verify = true});
  try {
    for (int pass = 0; pass < recipe.passes + recipe.twins && failure_.empty(); ++pass)
      run_pass(pass);
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
}

void Program::run_pass(int pass) {
  constexpr unsigned prologue = 1000;
  choices_ = engine_for(recipe_.seed, prologue, -1);
  data_ = engine_for(recipe_.seed, prologue, pass);
  choices_until_change_ = -1;
  extents_ = recipe_.extents;
  for (int64_t& extent : extents_) extent += pass == 0 ? 0 : draw(recipe_.growth + 1);
  listing_ = fmt::format("pass {}\n", pass);
  variables.clear();
  for (int i = 0; i < 3; ++i) add_input();

  for (const unsigned step : recipe_.steps) {
    choices_ = engine_for(recipe_.seed, step, -1);
    data_ = engine_for(recipe_.seed, step, pass);
    choices_until_change_ = pass >= recipe_.passes && draw(12) == 0 ? 2 + draw(4) : -1;
    const int chosen = choose(std::ssize(variables));
    listing_ += fmt::format("  {} of {}: ", described(variables[chosen]), variables.size());
    listing_ += act(*this, chosen);
    listing_ += fmt::format(", and the newest is {}\n", described(variables.back()));
    if (variables.size() > 6) variables.erase(variables.begin() + choose(6));
  }
  for (const Variable& variable : variables) verify(variable);
}

int Program::choose(int64_t n) {
  return static_cast<int>((choices_() / 16 + (choices_until_change_-- == 0 ? 1 : 0)) % n);
}

void Program::add_input() {
  naive::Index shape;
  for (int axis = recipe_.has_full_inputs ? 0 : choose(3); axis < 3; ++axis)
    shape.push_back(choose(6) == 0 ? 1 : extents_[axis]);
  with_some_type([&]<class T>(T /*type*/) {
    const naive::Tensor values = naive::generate(shape, [&](const naive::Index&) {
      return naive::narrowed<T>((draw(2001) - 1000) / 37.0L);
    });
    add(array_of<T>(values), values);
  });
}

void Program::verify(const Variable& variable) {
  const auto& [shape, data] = variable.expected;
  const std::vector<double> expected(data.begin(), data.end());
  const Shape expected_shape(shape);
  const std::string fault = std::visit(
      [&](const auto& x) {
        return x.shape() == expected_shape ? mismatch(x, expected) : "it is " + printed(x.shape());
      },
      variable.array);
  if (!fault.empty() && failure_.empty()) failure_ = described(variable) + ": " + fault;
}

const Variable* Program::find_partner(naive::Index& shape, bool may_grow) {
  const int64_t count = std::ssize(variables);
  for (int attempt = 0; attempt < 8; ++attempt) {
    const Variable& other = variables[count - 1 - std::min(choose(count), choose(count))];
    naive::Index common = shape;
    if (naive::broadcast_into(common, other.expected.shape) && (may_grow || common == shape) &&
        Shape(common).elements() <= most_elements) {
      shape = common;
      return &other;
    }
  }
  return nullptr;
}

} // namespace afx::test
