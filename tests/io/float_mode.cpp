#include "support/hostile_mode.hpp"
#include "support/testing.hpp"

#include <cfenv>
#include <sstream>

namespace afx::test {
namespace {

template <class Work> auto in_unusual_mode(int rounding, Work work) {
  const HostileMode mode(rounding);
  return work();
}

TEST_CASE("files and printing do not depend on the floating-point mode", "[io]") {
  const int rounding = GENERATE(FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO);
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x";
  const Matrix<double> x{{0.1, 0.3, 0.7}, {5e-324, 1.7976931348623157e308, nan}};
  const auto through_csv = [&] {
    save_csv(path, x);
    return load_csv<double>(path);
  };
  const auto through_market = [&] {
    save_matrix_market(path, x);
    return load_matrix_market<double>(path);
  };
  const auto printed = [&] { return (std::ostringstream() << x).str(); };
  const std::vector<double> values = x.to_vector();
  for (const Matrix<double>& back :
       {in_unusual_mode(rounding, through_csv), in_unusual_mode(rounding, through_market)})
    CHECK_VALUES(back, values);
  CHECK(in_unusual_mode(rounding, printed) == printed());

  folder.write("x", "0.1,0.7,1e-45,1e60\n");
  CHECK(in_unusual_mode(rounding, [&] { return load_csv<float>(path); }).to_vector() ==
        std::vector{0.1F, 0.7F, 0x1p-149F, INFINITY});
}

} // namespace
} // namespace afx::test
