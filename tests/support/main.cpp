#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#if AFX_CATCH_MAJOR >= 3
#include <catch2/catch_session.hpp>
#endif

#include <afx/core/device.hpp>
#include <afx/core/error.hpp>

#include <iostream>

/// The suite runs on the device that AFX_DEVICE names, and is skipped where there is no such
/// device.
int main(int argc, char** argv) {
  constexpr int skipped = 77;
  try {
    afx::default_device();
  } catch (const afx::DeviceError& error) {
    std::cout << "skipped: " << error.what() << '\n';
    return skipped;
  }
  return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
}
