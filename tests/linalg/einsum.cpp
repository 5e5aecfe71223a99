#include "linalg/reference.hpp"

#include <map>

namespace afx::test {
namespace {

/// The definition: one loop for each letter.
std::vector<double> by_definition(const std::vector<std::string>& inputs, const std::string& output,
                                  const std::vector<Array<double>>& operands,
                                  const std::map<char, int64_t>& extents) {
  std::map<char, int64_t> at;
  const auto position = [&](const std::string& labels) {
    int64_t flat = 0;
    for (const char label : labels) flat = flat * extents.at(label) + at[label];
    return flat;
  };
  int64_t points = 1;
  for (const auto& [label, extent] : extents) points *= extent;
  int64_t size = 1;
  for (const char label : output) size *= extents.at(label);

  std::vector<std::vector<double>> values;
  values.reserve(operands.size());
  for (const Array<double>& x : operands) values.push_back(x.to_vector());
  std::vector<double> result(size);
  for (int64_t point = 0; point < points; ++point) {
    int64_t rest = point;
    for (const auto& [label, extent] : extents)
      at[label] = std::exchange(rest, rest / extent) % extent;
    double term = 1;
    for (std::size_t i = 0; i < inputs.size(); ++i) term *= values[i][position(inputs[i])];
    result[position(output)] += term;
  }
  return result;
}

TEST_CASE("random contractions agree with the definition", "[linalg]") {
  std::mt19937 engine(GENERATE(range(0U, 30U)));
  std::string letters = "abcdE";
  std::map<char, int64_t> sizes;
  for (const char label : letters) sizes[label] = std::array{1, 2, 5, 6, 7}[engine() % 5];

  std::vector<std::string> inputs(3);
  std::vector<Array<double>> operands;
  std::map<char, int64_t> extents;
  for (std::string& labels : inputs) {
    Shape shape;
    for (auto rank = engine() % 5; rank > 0; --rank) {
      labels += letters[engine() % letters.size()];
      shape.push_back(extents[labels.back()] = sizes[labels.back()]);
    }
    operands.push_back(sample(shape, engine()));
  }
  std::string output;
  for (const auto& [label, extent] : extents)
    if (engine() % 2 == 0) output.insert(engine() % (output.size() + 1), 1, label);

  const std::string subscripts = inputs[0] + "," + inputs[1] + "," + inputs[2] + "->" + output;
  INFO(subscripts);
  CHECK_VALUES(einsum(subscripts, operands[0], operands[1], operands[2]),
               by_definition(inputs, output, operands, extents), 1e-12);
}

TEST_CASE("einsum's notation", "[linalg]") {
  const Array<double> a = counting({2, 2});
  CHECK_VALUES(einsum("ii", a), {3});
  CHECK_VALUES(einsum("ba", a), {0, 2, 1, 3});
  CHECK_VALUES(einsum("ij, jk", a, a), {2, 3, 6, 11});
  CHECK_VALUES(einsum("...ii->...i", counting({2, 2, 2})), {0, 3, 4, 7});
  CHECK_VALUES(einsum("i...,i...", a, counting({2, 3, 1})), {6, 9, 8, 13, 10, 17});
  CHECK_VALUES(einsum("ij,ij->i", a, counting({2, 1})), {0, 5});
  CHECK_VALUES(einsum("ij,jk", ones<double>({2, 0}), ones<double>({0, 1})), {0, 0});
  CHECK_VALUES(einsum("i,i", Array<std::int8_t>{100, 100}, Array<bool>{true, true}), {-56});

  CHECK_FAILS(ValueError, einsum("ij,jk", a), "einsum", "2 arrays");
  CHECK_FAILS(ValueError, einsum("i{}", a), "letters");
  CHECK_FAILS(ValueError, einsum("i..j", a), "letters");
  CHECK_FAILS(ValueError, einsum("ij->k", a), "k but no operand");
  CHECK_FAILS(ValueError, einsum("ij->ii", a), "i twice");
  CHECK_FAILS(ValueError, einsum("...j->j", a), "\"...\"");
  CHECK_FAILS(ShapeError, einsum("ijk", a), "\"ijk\"", "(2, 2)");
  CHECK_FAILS(ShapeError, einsum("ij,j", a, counting({3})), "j has extent 2, but 3");
  CHECK_FAILS(ShapeError, einsum("ii", counting({1, 3})), "i has extent 1, but 3");
}

TEST_CASE("einsum takes the routes that products take", "[linalg]") {
  const Array<double> a = sample({40, 40});
  const Array<double> batch = sample({5, 20, 40});
  CHECK(lacks(explain(einsum("ki,kj->ji", a, a)), {"0 kernels, 1 library call"}) == "");
  CHECK(lacks(explain(einsum("bqd,bkd->bqk", batch, batch)), {"0 kernels", "5 times"}) == "");
  CHECK(lacks(explain(einsum("ij,ji", a, a)), {"1 kernel, 0 library calls"}) == "");
  const Stats chain = cost_of([&] { eval(einsum("ij,jk,k", a, a, a(0))); });
  CHECK(chain.library_calls == (default_device().is_cpu() ? 2 : 0));
  CHECK(chain.peak_bytes < 40 * 40 * 8);
}

} // namespace
} // namespace afx::test
