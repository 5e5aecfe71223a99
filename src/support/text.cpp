#include "support/text.hpp"

#include <afx/core/memory.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstdio>
#include <ostream>

namespace afx {

std::string text(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.ndim() == 1 ? "," : "");
}

std::string text(Device device) {
  if (device == Device::cpu()) return "cpu";
  return fmt::format("{}:{}", device.is_cpu() ? "cpu" : "cuda", device.index());
}

std::string_view text(detail::DType type) {
  constexpr std::array<std::string_view, detail::dtype_count> names{
      "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",    "uint32",
      "uint64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
  return names[static_cast<std::size_t>(type)];
}

std::string bytes_text(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  const char* unit = "KMGTPE";
  for (; amount >= 1024; ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}iB", amount, *unit);
}

void log_line(std::string_view message) {
  std::fputs(fmt::format("afx: {}\n", message).c_str(), stderr);
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << text(shape); }
std::ostream& operator<<(std::ostream& out, Device device) { return out << text(device); }

std::ostream& operator<<(std::ostream& out, const MemoryUse& use) {
  return out << fmt::format(
             "{} live, {} pooled, {} in workspaces, limit {}; on the host {} evicted, {} pinned",
             bytes_text(use.live), bytes_text(use.pooled), bytes_text(use.workspaces),
             use.limit == 0 ? "none" : bytes_text(use.limit), bytes_text(use.evicted),
             bytes_text(use.pinned));
}

std::ostream& operator<<(std::ostream& out, const DeviceInfo& info) {
  return out << info.device << (info.available ? ": " : ": not available: ") << info.description;
}

} // namespace afx
