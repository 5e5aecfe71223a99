// libafx may be built on another standard library, so this calls nothing that passes its types.

#include <afx/afx.hpp>
#include <afx/interop/mdspan.hpp>

#include <cassert>

int main() {
#ifdef __cpp_lib_mdspan
  std::array values{1, 2, 3, 4, 5, 6};
  const std::mdspan<int, std::extents<int, 2, 3>, std::layout_left> by_columns(values.data());
  const auto x = afx::borrow(by_columns);
  assert((x.to_vector() == std::vector{1, 3, 5, 2, 4, 6}));

  afx::Array<int> y = x.t();
  {
    const auto pointer = afx::write_pointer(y);
    afx::as_mdspan<2>(pointer)[2, 0] = 9;
  }
  assert((y.to_vector() == std::vector{1, 2, 3, 4, 9, 6} && values[4] == 5));
#else
  return 1;
#endif
}
