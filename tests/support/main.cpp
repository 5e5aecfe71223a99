#define CATCH_CONFIG_RUNNER
#include "runtime/context.hpp"
#include "support/simulation.hpp"

#if AFX_CATCH_MAJOR >= 3
#include <catch2/catch_session.hpp>
#endif

#include <afx/core/device.hpp>
#include <afx/core/error.hpp>

#include <cstdlib>
#include <iostream>
#include <optional>

/// The suite runs on the device that AFX_DEVICE names, and is skipped where there is no such
/// device. AFX_TEST_SIMULATION, a number of bytes, moves it to a simulated GPU with that limit.
/// AFX_TEST_GPU, a compute capability such as 75, makes a real GPU run what that older card would,
/// and gives a simulated one its speed at doubles.
int main(int argc, char** argv) {
  constexpr int skipped = 77;
  std::optional<afx::test::Simulation> simulation;
  try {
    const char* older = std::getenv("AFX_TEST_GPU");
    const int capability = older != nullptr ? std::stoi(older) : 0;
    afx::runtime::imitate_gpu(capability);
    const bool has_fast_doubles =
        capability == 0 || afx::runtime::nominal_gpu(capability).has_fast_doubles;
    afx::default_device();
    if (const char* limit = std::getenv("AFX_TEST_SIMULATION"))
      afx::set_default_device(simulation.emplace(std::stoll(limit), has_fast_doubles).device());
  } catch (const afx::DeviceError& error) {
    std::cout << "skipped: " << error.what() << '\n';
    return skipped;
  }
  return Catch::Session().run(argc, argv) == 0 ? 0 : 1;
}
