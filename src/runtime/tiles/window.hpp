#pragma once

#include "support/vocabulary.hpp"

#include <vector>

namespace afx::runtime {

/// A number for each of some loops.
using Point = std::vector<int64_t>;

/// The first `count` points of the tile that starts at `corner`.
struct Box {
  Point corner;
  Point count;
};

/// Steps through the corners of tiles, the last loop fastest. False once they are all done.
bool advance(Point& corner, const Point& tile, const Point& extents);

/// Moves the last tile along a loop back to end with it, so that one kernel serves for all, and
/// gives the part of a tile that no later one covers. Storing only that spares what they read,
/// which matters when a result replaces an operand.
Box box_at(Point corner, const Point& tile, const Point& extents);

/// What one tile of some loops touches in an array, and how that is packed into a slot. The order
/// of the elements in memory is kept, so plain copies of rows move it.
class Window {
public:
  /// Rows to copy. All is in bytes, from the start of the slot and the array's first point.
  struct Piece {
    int64_t in_array;
    int64_t in_slot;
    int64_t width;
    int64_t count = 1;
    int64_t array_pitch = 0;
    int64_t slot_pitch = 0;
  };

  /// `strides` are in elements.
  Window(int element_bytes, Point strides, const Point& tile, bool is_written);

  bool is_written() const { return is_written_; }
  int64_t bytes() const { return elements_ * element_bytes_; }
  int64_t rows() const { return elements_ / row_; }
  /// Where the tile's first point lies in a slot, in elements.
  int64_t origin() const { return origin_; }
  const Point& slot_strides() const { return slot_strides_; }

  /// Equal for the tiles that touch the same elements.
  Point identity(Point corner) const;
  std::vector<Piece> pieces(const Box& box) const;

private:
  bool continues_row(int64_t row, int64_t stride) const;

  int element_bytes_;
  bool is_written_;
  Point strides_;
  Point slot_strides_;
  std::vector<int> order_; ///< The loops that move within a tile, by their strides.
  int64_t row_ = 1;
  int64_t elements_ = 1;
  int64_t origin_ = 0;
};

} // namespace afx::runtime
