#pragma once

// What the tutorials share: checks, a progress line and pictures.

#include <afx/afx.hpp>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>

namespace tutorial {

/// Ends the program if the claim is false.
inline void expect(bool is_true, const std::string& claim) {
  std::cout << (is_true ? "ok: " : "WRONG: ") << claim << '\n';
  if (!is_true) std::exit(EXIT_FAILURE);
}

/// Prints `measure` at every tenth of the steps. Only then is it computed and waited for.
template <afx::ArrayLike X> void progress(int step, int steps, const char* name, const X& measure) {
  if ((step + 1) % std::max(steps / 10, 1) == 0)
    std::cout << "step " << step + 1 << " of " << steps << ", " << name << ' ' << measure << '\n'
              << std::flush;
}

/// Writes a grey PGM image, from the least value in black to the greatest in white.
inline void save_picture(const std::string& path, const afx::Array<float>& x) {
  const auto grey = afx::cast<std::uint8_t>(255 * (x - min(x)) / (max(x) - min(x))).to_vector();
  std::ofstream file(path, std::ios::binary);
  file << "P5 " << x.shape(1) << ' ' << x.shape(0) << " 255\n"
       << std::string(grey.begin(), grey.end()) << std::flush;
  expect(file.good(), "wrote " + path);
}

} // namespace tutorial
