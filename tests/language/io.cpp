#include "support/testing.hpp"

namespace afx::test {
namespace {

// The expected texts are from NumPy 2.4.
TEST_CASE("arrays print as in NumPy", "[language]") {
  CHECK(printed(Array<double>{1, 2, 3}) == "[1. 2. 3.]");
  CHECK(printed(Matrix<double>{{1.5, -2}, {30, 0.125}}) == "[[ 1.5   -2.   ]\n"
                                                           " [30.     0.125]]");
  CHECK(printed(Array<double>{1.0 / 3, 2}) == "[0.33333333 2.        ]");
  CHECK(printed(Array<float>{0.1, 0.25, -0.0}) == "[ 0.1   0.25 -0.  ]");
  CHECK(printed(Array<double>{1e-5, 1, 1.25e100}) == "[1.00e-005 1.00e+000 1.25e+100]");
  CHECK(printed(Array<double>{1, 2000}) == "[1.e+00 2.e+03]");
  CHECK(printed(Array<float>{1.0 / 3, 1e-6}) == "[3.3333334e-01 1.0000000e-06]");
  CHECK(printed(Array<double>{nan, 1, -inf}) == "[ nan   1. -inf]");
  CHECK(printed(Array<int>{{1, -20}, {300, 4}}) == "[[  1 -20]\n"
                                                   " [300   4]]");
  CHECK(printed(Array<bool>{true, false}) == "[ True False]");
  CHECK(printed(Array<float16>{0.1, 2}) == "[0.1 2. ]");
  CHECK(printed(Array<c128>{c128(1, 2), c128(-0.5, -0.25)}) == "[ 1. +2.j   -0.5-0.25j]");
  CHECK(printed(counting<int>({2, 2, 2})) == "[[[0 1]\n"
                                             "  [2 3]]\n"
                                             "\n"
                                             " [[4 5]\n"
                                             "  [6 7]]]");
  CHECK(printed(counting({30})) ==
        "[ 0.  1.  2.  3.  4.  5.  6.  7.  8.  9. 10. 11. 12. 13. 14. 15. 16. 17.\n"
        " 18. 19. 20. 21. 22. 23. 24. 25. 26. 27. 28. 29.]");
  CHECK(printed(counting<int>({2000})) == "[   0    1    2 ... 1997 1998 1999]");
  CHECK(printed(counting<int>({100, 100})) == "[[   0    1    2 ...   97   98   99]\n"
                                              " [ 100  101  102 ...  197  198  199]\n"
                                              " [ 200  201  202 ...  297  298  299]\n"
                                              " ...\n"
                                              " [9700 9701 9702 ... 9797 9798 9799]\n"
                                              " [9800 9801 9802 ... 9897 9898 9899]\n"
                                              " [9900 9901 9902 ... 9997 9998 9999]]");
  CHECK(printed(zeros<double>({0, 3})) == "[]");
  CHECK(printed(Scalar<double>(3)) == "3.0");
  CHECK(printed(Scalar<float>(0.1)) == "0.1");
  CHECK(printed(Scalar<double>(1.5e-7)) == "1.5e-07");
  CHECK(printed(Scalar<double>(1.0 / 3)) == "0.3333333333333333");
  CHECK(printed(Scalar<c128>(c128(1, -2))) == "(1-2j)");
  CHECK(printed(Scalar<bool>(true)) == "True");
}

TEST_CASE("printing reads only what it shows", "[language]") {
  const Array<double> x = counting({500, 500});
  CHECK(cost_of([&] { printed(x); }).bytes_to_host == 36 * sizeof(double));
}

TEST_CASE("load_csv reads a table as people save it", "[language]") {
  const TemporaryFolder folder;
  for (const char* contents :
       {"1,2.5\n-3,4e2\n", "1,2.5\r\n-3,4e2", "1,2.5\r-3,4e2\r",
        "\xEF\xBB\xBF\"1\", +2.5\n\n-3 ,400\n,\n \n", "# x, y\n1,2.5\n-3,400\n"}) {
    const Matrix<float> table = load_csv<float>(folder.write("table.csv", contents));
    CHECK(table.shape() == Shape{2, 2});
    CHECK_VALUES(table, {1, 2.5, -3, 400});
  }
  CHECK_VALUES(load_csv<double>(folder.write("a.csv", "x;y\nnan;-inf\n"),
                                {.delimiter = ';', .skip_rows = 1}),
               {nan, -inf});
  CHECK_VALUES(load_csv<int>(folder.write("a.csv", " 1   2.0 \n"), {.delimiter = ' '}), {1, 2});
  CHECK(load_csv<int64_t>(folder.write("a.csv", "9007199254740993")).item() == 9007199254740993);
  CHECK(load_csv<double>(folder.write("a.csv", "")).shape() == Shape{0, 0});
}

TEST_CASE("load_csv names what it cannot read", "[language]") {
  const TemporaryFolder folder;
  const auto file = [&](const std::string& contents) { return folder.write("bad.csv", contents); };
  CHECK_FAILS(IoError, load_csv<double>(file("1,2\n3,x\n")), "bad.csv", "line 2, column 2",
              "\"x\"");
  CHECK_FAILS(IoError, load_csv<double>(file("1,2\n3,\n")), "line 2, column 2");
  CHECK_FAILS(IoError, load_csv<double>(file("1,2\n3\n")), "line 2", "1 values", "2");
  CHECK_FAILS(IoError, load_csv<double>(file("a,b\n1,2\n")), "line 1", "skip_rows");
  CHECK_FAILS(IoError, load_csv<double>(file("1;2\n")), "delimiter");
  CHECK_FAILS(IoError, load_csv<double>(file("1,2\n#DIV/0!,4\n")), "line 2, column 1", "#DIV/0!");
  CHECK_FAILS(IoError, load_csv<double>(file("1\r\n#N/A\r\n")), "line 2, column 1");
  CHECK_FAILS(IoError, load_csv<double>(file(std::string("\xFF\xFE\x31\0", 4))), "UTF-8");
  CHECK_FAILS(IoError, load_csv<int>(file("1.5")), "int32");
  CHECK_FAILS(IoError, load_csv<std::uint8_t>(file("256")), "uint8");
  CHECK_FAILS(IoError, load_csv<std::uint64_t>(file("-1")), "uint64");
  CHECK_FAILS(IoError, load_csv<double>(folder.path() / "absent.csv"), "absent.csv",
              "No such file");
  CHECK_FAILS(IoError, load_csv<double>(folder.path()), "directory");
}

} // namespace
} // namespace afx::test
