#include "support/testing.hpp"

namespace afx::test {
namespace {

TEST_CASE("save_csv round-trips exactly in every format", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x.csv";
  const auto survives = [&]<class T>(const Matrix<T>& x) {
    for (const char delimiter : {',', ';', '\t', ' '})
      for (const char decimal : {'.', ','}) {
        save_csv(path, x, {delimiter, decimal});
        INFO(folder.read("x.csv").substr(0, 80));
        CHECK(load_csv<T>(path).shape() == x.shape());
        CHECK_VALUES(load_csv<T>(path), x);
      }
  };
  survives(Matrix<double>{{nan, -0.0, inf}, {0.1, 5e-324, 1.7976931348623157e308}});
  survives(Matrix<double>{{1.234}, {12.345}});
  survives(Matrix<double>{{1, 2.5}});
  survives(Matrix<float>(sample<float>({30, 7})));
  survives(Matrix<float>{{7.038531e-26F}});
  survives(Matrix<bf16>{{0.1, 3e38}});
  survives(Matrix<std::int8_t>{{-128, 127}});
  survives(Matrix<double>{{1.234e20, -1.234e-7}});
  survives(Matrix<double>{{1.5, 200.5}});
  survives(Matrix<double>{{0, 1, 2}, {1.5, 2.5, 3.5}});
  survives(Matrix<double>{{0}, {1.5}, {2.5}});
  survives(Matrix<double>{{2019, 2020}, {1.5, 2}});
  survives(Matrix<double>{{10, 20}, {1.5, 2.5}, {3.5, 4.5}});
  survives(Matrix<double>{{10, 20}, {nan, 2.5}, {1.5, 2.75}, {3.5, 4.5}});
  survives(Matrix<int>{{0, 1, 2}, {3, 4, 5}});
  survives(Matrix<double>{{nan, nan}, {nan, 1}, {nan, nan}, {nan, 2}, {nan, nan}});

  save_csv(path, Vector<int>{1, 2}, {.header = {"a \"b\""}});
  CHECK(folder.read("x.csv") == "\"a \"\"b\"\"\"\n1\n2\n");
  CHECK_FAILS(ShapeError, save_csv(path, zeros<int>({2, 2}), {.header = {"a"}}), "1 names");
  CHECK_FAILS(ShapeError, save_csv(path, zeros<int>({2, 2, 2})), "(2, 2, 2)");
}

TEST_CASE("no header that save_csv writes is read as data", "[io]") {
  using Names = std::vector<std::string>;
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x.csv";
  for (const Names& names : {Names{"0", "1"},
                             {"7", "3.5"},
                             {"x", "1"},
                             {"", "a"},
                             {"", "a b"},
                             {"", ""},
                             {"NA", "nan"},
                             {"-", "-"},
                             {"10kg", "25%"},
                             {"#", "a\nb"},
                             {"2001"},
                             {""}})
    for (const char delimiter : {',', ';', '\t', ' '})
      for (const char decimal : {'.', ','}) {
        const Matrix<double> x =
            names.size() == 2 ? Matrix<double>{{0, 1}, {1.5, nan}} : Matrix<double>{{0}, {1.5}};
        save_csv(path, x, {delimiter, decimal, names});
        INFO(folder.read("x.csv"));
        CHECK(load_csv<double>(path).shape() == x.shape());
        CHECK_VALUES(load_csv<double>(path), x);
      }

  save_csv(path, Matrix<double>{{5, 1.5}}, {.header = {"2001", "2002"}});
  CHECK(folder.read("x.csv") == "\"2001\",\"2002\"\n5,1.5\n");
  save_csv(path, Vector<double>{0, 1.5, 2});
  CHECK(folder.read("x.csv") == "0.0\n1.5\n2\n");
}

} // namespace
} // namespace afx::test
