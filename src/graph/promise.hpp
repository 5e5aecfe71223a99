#pragma once

#include <afx/expr/handle.hpp>

#include <functional>

/// A value whose very shape must be read from the device. It is made on first use, so that
/// `x(mask) = 0`, which never uses it, does not wait.
struct afx::detail::Promise {
  std::function<Value()> make;
};
