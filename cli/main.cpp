#include "commands.hpp"

#include <algorithm>
#include <iostream>
#include <vector>

namespace {

constexpr const char* usage = R"(usage: afx COMMAND

  info                    the devices, their libraries and the cache
  tune [OPTION...] [MxKxN...]
                          measures the ways to multiply an M by K and a K by N matrix on the default
                          device, keeps the fastest, and shows the gain. Default: a range of sizes
      --type TYPE         only float32, or only float64
      --json FILE         also write the times before and after
  cache list              what the cache holds, for each architecture
  cache size              its size in bytes
  cache clear [--tuning]  removes the kernels, or else the tuning tables

AFX_DEVICE chooses the device, and AFX_CACHE_DIR the cache.
)";

} // namespace

void afx::cli::refuse(const std::string& word) {
  throw UsageError("'" + word + "' is not understood here");
}

int main(int argc, char** argv) try {
  using namespace afx::cli;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty()) throw UsageError("there is no command");
  const Words rest = Words(words).subspan(1);
  if (words[0] == "help" || std::count(words.begin(), words.end(), "--help") > 0)
    std::cout << usage;
  else if (words[0] == "info") info(rest);
  else if (words[0] == "tune") tune(rest);
  else if (words[0] == "cache") cache(rest);
  else refuse(words[0]);
} catch (const afx::cli::UsageError& error) {
  std::cerr << "afx: " << error.what() << "\n\n" << usage;
  return 2;
} catch (const std::exception& error) {
  std::cerr << "afx: " << error.what() << '\n';
  return 1;
}
