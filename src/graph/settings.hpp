#pragma once

// The options that an operation keeps from its line, for work that is done on its behalf later.

#include "graph/node.hpp"

#include <afx/core/options.hpp>

namespace afx::graph {

struct Settings {
  static Settings current() { return {current_mode(), detail::options().precision}; }

  detail::Mode mode;
  Precision precision;

  friend bool operator==(Settings, Settings) = default;
};

/// Puts them back in force.
class ScopedSettings {
public:
  explicit ScopedSettings(Settings settings) {
    if (settings != Settings::current())
      options_.emplace(Options{.fusion = settings.mode.fusion,
                               .reassociate = settings.mode.reassociate,
                               .precision = settings.precision});
  }

private:
  std::optional<ScopedOptions> options_;
};

} // namespace afx::graph
