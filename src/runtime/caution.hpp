#pragma once

#include <cstdint>

namespace afx::runtime {

/// How far the rewrites of a plan may stray from the formula as written. Each is right for some
/// numbers and data only, so an evaluation starts with the boldest plan and steps down from there.
struct Caution {
  /// Which plain numbers may become the alpha and beta of a library call. The host decides this,
  /// since it knows them.
  enum class Scalars : std::uint8_t {
    all,     ///< Those of a product's factors too.
    outside, ///< Only those that are applied to a finished product.
    none
  };

  /// Whether products may be regrouped, and how the device then checks that no intermediate has
  /// left the range of its type.
  enum class Order : std::uint8_t {
    checked_quickly,    ///< A zero in an intermediate is taken for an underflow.
    checked_thoroughly, ///< It is not, if a pass over the factors rules that out.
    as_written
  };

  static constexpr int levels = 3;

  Scalars scalars = Scalars::all;
  Order order = Order::checked_quickly;
};

/// Thrown by a plan whose check fails. It has not yet changed any array that it was given.
struct GaveWay {};

} // namespace afx::runtime
