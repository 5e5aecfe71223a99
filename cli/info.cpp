#include "commands.hpp"
#include "runtime/context.hpp"
#include "support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace afx::cli {
namespace {

/// A fault is itself what the user came to learn.
template <class Tell> std::string or_its_error(Tell tell) {
  try {
    return tell();
  } catch (const DeviceError& error) {
    return error.what();
  }
}

} // namespace

void info(Words words) {
  if (!words.empty()) refuse(words[0]);
  fmt::print("afx {}\n\n", AFX_VERSION);
  for (const DeviceInfo& found : devices()) {
    fmt::print("{:8}{}{}\n", text(found.device),
               found.available ? "" : "not in use: ", found.description);
    if (found.available)
      fmt::print("{:8}{}\n", "", or_its_error([&] {
                   return fmt::to_string(
                       fmt::join(runtime::context(found.device).backend->versions(), ", "));
                 }));
  }
  fmt::print("default device: {}\n\n", or_its_error([] { return text(default_device()); }));
  list_cache();
}

} // namespace afx::cli
