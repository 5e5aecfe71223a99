#include "support/testing.hpp"

namespace afx::test {
namespace {

template <class T = double> Matrix<T> market(const std::string& text) {
  return load_matrix_market<T>(TemporaryFolder().write("a.mtx", "%%MatrixMarket matrix " + text));
}

TEST_CASE("Matrix Market files have every format, field and symmetry", "[io]") {
  CHECK_VALUES(market("array real skew-symmetric\n2 2\n4\n"), {0, -4, 4, 0});
  CHECK_VALUES(market("coordinate integer skew-symmetric\n2 2 1\n2 1 4\n"), {0, -4, 4, 0});
  CHECK_VALUES(market("ARRAY Real General\r\n% note\r\n\r\n2 2\r\n1\r\n2\r\n+3\r\n.4D1"),
               {1, 3, 2, 4});
  CHECK_VALUES(market<int>("array integer symmetric\n2 2\n1\n2\n3\n"), {1, 2, 2, 3});
  CHECK_VALUES(market<bool>("coordinate pattern symmetric\n2 2 1\n 2\t1\n"), {0, 1, 1, 0});
  CHECK_VALUES(market("coordinate real general\n1 2 2\n1 2 1.5\n1 2 1\n"), {0, 2.5});
  CHECK_VALUES(market<c64>("coordinate complex hermitian\n2 2 1\n2 1 1 2\n"),
               {0, c128(1, -2), c128(1, 2), 0});
  CHECK(market("array real general\n0 3\n").shape() == Shape{0, 3});
}

TEST_CASE("a faulty Matrix Market file is refused with its line", "[io]") {
  CHECK_FAILS(IoError, market("array text general\n"), "a.mtx", "line 1", "\"text\"");
  CHECK_FAILS(IoError, market("coordinate real general\n2 2 1\n0 1 5\n"), "line 3", "row 0");
  CHECK_FAILS(IoError, market("coordinate real general\n2 2 1\n1 1 x\n"), "line 3", "\"x\"");
  CHECK_FAILS(IoError, market("coordinate real general\n2 2 1\n1 1 1 2\n"), "one value too many");
  CHECK_FAILS(IoError, market("coordinate real general\n2 2 2\n1 1 1\n"), "1 of 2 entries");
  CHECK_FAILS(IoError, market("array real general\n1 1\n1\n2\n"), "line 4", "more than");
  CHECK_FAILS(IoError, market("array real symmetric\n1 2\n1\n"), "square");
  CHECK_FAILS(IoError, market("array real general\n1000000 1000000\n1\n"), "claims 1000000000000");
  CHECK_FAILS(IoError, market<int>("array real general\n1 1\n1.5\n"), "int32");
}

TEST_CASE("no Matrix Market entry is doubled or wraps round", "[io]") {
  CHECK_FAILS(IoError, market("coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n"), "(1, 2)",
              "general");
  CHECK_VALUES(market("coordinate real symmetric\n3 3 3\n2 1 5\n1 1 7\n1 3 6\n"),
               {7, 5, 6, 5, 0, 0, 6, 0, 0});
  const std::string two = "coordinate integer general\n1 2 2\n1 1 9223372036854775807\n";
  CHECK_FAILS(IoError, market(two + "1 1 1\n"), "(1, 1)", "int64");
  CHECK(market<int64_t>(two + "1 2 1\n").to_vector() == std::vector<int64_t>{INT64_MAX, 1});
  CHECK_FAILS(IoError, market("array unsigned-integer skew-symmetric\n2 2\n4\n"), "line 3",
              "negative");
}

TEST_CASE("save_matrix_market round-trips exactly", "[io]") {
  const TemporaryFolder folder;
  const auto survives = [&]<class T>(const Matrix<T>& x) {
    save_matrix_market(folder.path() / "a.mtx", x);
    return mismatch(load_matrix_market<T>(folder.path() / "a.mtx"), x);
  };
  CHECK(survives(Matrix<double>{{nan, -0.0, 0.1}, {inf, 5e-324, 2}}) == "");
  CHECK(survives(Matrix<float>{{7.038531e-26F}}) == "");
  CHECK(survives(Matrix<c64>(sample<c64>({3, 2}))) == "");
  CHECK(survives(Matrix<std::uint64_t>{{UINT64_MAX}}) == "");
}

} // namespace
} // namespace afx::test
