#pragma once

// Arrays, shapes and devices in fmt::format, as they print to a stream.

#include <afx/io/print.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

namespace afx::detail {

struct StreamedFormatter : fmt::formatter<fmt::string_view> {
  template <class X, class Context> auto format(const X& x, Context& context) const {
    std::ostringstream out;
    out << x;
    return fmt::formatter<fmt::string_view>::format(out.str(), context);
  }
};

} // namespace afx::detail

// Its rows do not make it a range to fmt.
template <afx::ArrayLike X, class Char> struct fmt::is_range<X, Char> : std::false_type {};
template <afx::ArrayLike X> struct fmt::formatter<X> : afx::detail::StreamedFormatter {};
template <> struct fmt::formatter<afx::Shape> : afx::detail::StreamedFormatter {};
template <> struct fmt::formatter<afx::Device> : afx::detail::StreamedFormatter {};
template <> struct fmt::formatter<afx::float16> : fmt::formatter<float> {};
template <> struct fmt::formatter<afx::bf16> : fmt::formatter<float> {};
