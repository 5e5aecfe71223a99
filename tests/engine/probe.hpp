#pragma once

#include "support/testing.hpp"

#include <cstdio>

namespace afx::test {

namespace fs = std::filesystem;

/// Runs a program of this build under `env <settings>`, and returns all that it prints.
inline std::string output_of(const std::string& settings, const char* name,
                             const std::string& words = "") {
  const fs::path program = fs::read_symlink("/proc/self/exe").replace_filename(name);
  const std::string command = "env " + settings + " '" + program.string() + "' " + words + " 2>&1";
  std::FILE* pipe = popen(command.c_str(), "r"); // NOLINT(bugprone-command-processor)
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  return pclose(pipe) == 0 ? output : "failed: " + output;
}

inline std::string probe(const std::string& settings, const std::string& task = "") {
  return output_of(settings, "afx-test-probe", task);
}

inline std::vector<fs::path> entries_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_regular_file()) files.push_back(entry);
  return files;
}

inline constexpr const char* compiled = "total 83, compiled 1, from disk 0, launched 1\n";
inline constexpr const char* cached = "total 83, compiled 0, from disk 1, launched 1\n";
inline constexpr const char* interpreted = "total 83, compiled 0, from disk 0, launched 1\n";

} // namespace afx::test
