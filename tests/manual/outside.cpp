#include "manual/snippets.hpp"

#include <afx/interop/borrow.hpp>
#include <afx/interop/pointer.hpp>

#include <fstream>

namespace afx::test {
namespace {

TEST_CASE_METHOD(InScratchFolder, "manual: npz", "[manual]") {
  save_npz("model.npz", {{"weights", eye<float>(2)}, {"steps", Scalar<int>(7)}});
  SHOWS("[[1. 0.] [0. 1.]]", load_npz<double>("model.npz", "weights"));
}

TEST_CASE_METHOD(InScratchFolder, "manual: csv", "[manual]") {
  std::ofstream("plants.csv") << "Trial\nname;height;mass\nrose;1,5;20\nlily;0,5;\n";
  SHOWS("[[ 1.5 20. ] [ 0.5 nan]]", load_csv<double>("plants.csv", {.columns = {1, 2}}));
}

TEST_CASE("manual: borrowing", "[manual]") {
  const std::vector<int> frame{1, 2, 3, 4, 5, 6};
  const auto every_other = borrow(frame.data(), {3}, {.strides = Shape{2}});
  SHOWS("[10 30 50]", 10 * every_other);
}

TEST_CASE("manual: pointers", "[manual]") {
  Array<int> x = zeros<int>({3}).to(Device::cpu());
  const Array<int> before = x;
  {
    const auto pointer = write_pointer(x);
    pointer.span()[1] = 5;
  }
  SHOWS("[0 5 0]", x);
  SHOWS("[0 0 0]", before);
}

} // namespace
} // namespace afx::test
