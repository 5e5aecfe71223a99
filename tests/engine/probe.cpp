// A small program for the tests that need a process of their own.

#include <afx/afx.hpp>

#include <iostream>

afx::Array<double> outlives_main; // NOLINT(misc-use-internal-linkage)

int main() try {
  outlives_main = afx::Array<double>{1, 2, 3} * 2 + 1;
  const double total = sum(outlives_main * outlives_main).item();
  const afx::Stats stats = afx::stats();
  std::cout << "total " << total << ", compiled " << stats.compilations << ", from disk "
            << stats.disk_cache_hits << ", launched " << stats.kernel_launches << '\n';
} catch (const afx::Error& error) {
  std::cout << error.what() << '\n';
  return 1;
}
