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

} // namespace
} // namespace afx::test
