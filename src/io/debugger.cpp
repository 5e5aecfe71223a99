// What cli/afx_gdb.py shows for an array. Looking must change nothing, so it starts no work.

#include "graph/node.hpp"
#include "runtime/context.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <afx/sparse/matrix.hpp>

#include <fmt/ranges.h>

namespace afx::io {
namespace {

std::string element_text(graph::Node& x, int64_t position) {
  int64_t offset = x.stored().offset;
  for (int axis = x.shape.ndim() - 1; axis >= 0; position /= x.shape[axis--])
    offset += position % x.shape[axis] * x.stored().strides[axis];
  runtime::Storage& storage = x.stored().buffer->storage;
  std::array<std::uint64_t, 2> bits{};
  runtime::Context& context = runtime::context(x.device);
  const std::byte* const address = storage.block().data() + offset * size_of(x.type);
  context.finish();
  if (storage.device) context.backend->download(bits.data(), address, size_of(x.type));
  else std::memcpy(bits.data(), address, size_of(x.type));

  const Number number = number_at(bits.data(), x.type);
  const auto part = [&](double value, bool has_sign) {
    const auto format = fmt::runtime(has_sign ? "{:+}" : "{}");
    return real_type(x.type) == DType::float64 ? fmt::format(format, value)
                                               : fmt::format(format, static_cast<float>(value));
  };
  if (x.type == DType::boolean) return fmt::to_string(number_as<bool>(number));
  if (is_unsigned(x.type)) return fmt::to_string(number_as<std::uint64_t>(number));
  if (!is_inexact(x.type)) return fmt::to_string(number_as<int64_t>(number));
  const auto z = number_as<std::complex<double>>(number);
  return part(z.real(), false) + (is_complex(x.type) ? part(z.imag(), true) + "i" : "");
}

std::string values_text(graph::Node& x) {
  constexpr int64_t most_shown = 8;
  if (x.is_split) return ", split across ranks";
  // A view of what is in memory is as good as computed.
  graph::settle(x);
  if (x.is_pending() || x.runs > 0) return ", not computed yet";
  std::vector<std::string> elements(std::min(x.size(), most_shown));
  for (int64_t i = 0; i < std::ssize(elements); ++i) elements[i] = element_text(x, i);
  if (x.size() > most_shown) elements.emplace_back("...");
  return fmt::format(" = {{{}}}", fmt::join(elements, ", "));
}

std::string summary_of(const detail::Handle& handle) {
  if (handle.promised() != nullptr) return "a selection by a mask, not computed yet";
  graph::Node* x = handle.peek();
  if (const detail::Statement* statement = handle.deferred(); x == nullptr && statement != nullptr)
    return fmt::format("shape {}{}, not computed yet", text(handle.shape()),
                       statement->inputs.empty() ? ""
                                                 : " on " + text(statement->inputs[0]->device));
  if (x == nullptr) return "empty";
  if (x->references <= 0 || x->type != handle.type()) return "not constructed yet";
  return fmt::format("shape {} on {}{}", text(x->shape), text(x->device), values_text(*x));
}

std::string summary_of(const detail::Compressed& s) {
  graph::Node& values = *s.values.get();
  return fmt::format("shape {} on {}, {} entries{}", text(s.shape()), text(values.device),
                     values.size(), values_text(values));
}

/// The text lasts until the thread's next call.
const char* lasting_summary_of(const auto& handle) {
  thread_local std::string summary;
  try {
    const runtime::Lock lock;
    summary = summary_of(handle);
  } catch (const std::exception& error) {
    summary = error.what();
  }
  return summary.c_str();
}

} // namespace
} // namespace afx::io

extern "C" const char* afx_summary_for_debugger(const afx::detail::Handle* handle) {
  return afx::io::lasting_summary_of(*handle);
}

extern "C" const char* afx_sparse_summary_for_debugger(const afx::detail::Compressed* handle) {
  return afx::io::lasting_summary_of(*handle);
}
