#pragma once

#include <span>
#include <stdexcept>
#include <string>

namespace afx::cli {

/// What follows the name of a command.
using Words = std::span<const std::string>;

struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

[[noreturn]] void refuse(const std::string& word);

void info(Words words);
void tune(Words words);
void cache(Words words);

void list_cache();

} // namespace afx::cli
