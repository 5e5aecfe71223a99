#pragma once

// How shapes, types and devices read in messages.

#include <afx/core/device.hpp>
#include <afx/core/dtype.hpp>
#include <afx/core/shape.hpp>

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace afx {

std::string text(const Shape& shape);
std::string text(Device device);
/// NumPy's name.
std::string_view text(detail::DType type);
std::string bytes_text(std::int64_t bytes);

/// Writes a line of the AFX_DEBUG log, or a warning.
void log_line(std::string_view message);

template <class E, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw E(fmt::format(format, std::forward<Args>(args)...));
}

} // namespace afx
