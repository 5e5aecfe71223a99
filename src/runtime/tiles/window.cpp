#include "runtime/tiles/window.hpp"

#include <algorithm>
#include <cstdlib>

namespace afx::runtime {

bool advance(Point& corner, const Point& tile, const Point& extents) {
  for (int loop = count_of(corner) - 1; loop >= 0; --loop) {
    corner[loop] += tile[loop];
    if (corner[loop] < extents[loop]) return true;
    corner[loop] = 0;
  }
  return false;
}

Box box_at(Point corner, const Point& tile, const Point& extents) {
  Point count = tile;
  for (int loop = 0; loop < count_of(corner); ++loop) {
    const int64_t last = extents[loop] - tile[loop];
    if (corner[loop] < last) count[loop] = std::min(tile[loop], last - corner[loop]);
    else corner[loop] = last;
  }
  return {std::move(corner), std::move(count)};
}

Window::Window(int element_bytes, Point strides, const Point& tile, bool is_written)
    : element_bytes_(element_bytes), is_written_(is_written), strides_(std::move(strides)),
      slot_strides_(tile.size()) {
  for (int loop = 0; loop < count_of(tile); ++loop)
    if (strides_[loop] != 0 && tile[loop] > 1) order_.push_back(loop);
  std::sort(order_.begin(), order_.end(),
            [&](int a, int b) { return std::abs(strides_[a]) < std::abs(strides_[b]); });

  for (const int loop : order_) {
    const bool is_in_row = rows() == 1 && continues_row(row_, std::abs(strides_[loop]));
    const int64_t step = is_in_row ? std::abs(strides_[loop]) : elements_;
    elements_ += step * (tile[loop] - 1);
    if (is_in_row) row_ = elements_;
    slot_strides_[loop] = strides_[loop] < 0 ? -step : step;
    if (strides_[loop] < 0) origin_ += step * (tile[loop] - 1);
  }
}

/// Reading a small gap costs less than starting another row.
bool Window::continues_row(int64_t row, int64_t stride) const {
  return stride <= row + (is_written_ ? 0 : std::max<int64_t>(row / 8, 64 / element_bytes_));
}

Point Window::identity(Point corner) const {
  for (int loop = 0; loop < count_of(corner); ++loop)
    if (strides_[loop] == 0) corner[loop] = 0;
  return corner;
}

std::vector<Window::Piece> Window::pieces(const Box& box) const {
  Piece lowest{0, origin_ * element_bytes_, element_bytes_};
  for (int loop = 0; loop < count_of(strides_); ++loop) {
    const int64_t end = strides_[loop] < 0 ? box.count[loop] - 1 : 0;
    lowest.in_array += (box.corner[loop] + end) * strides_[loop] * element_bytes_;
    lowest.in_slot += end * slot_strides_[loop] * element_bytes_;
  }

  std::vector<Piece> all{lowest};
  for (const int loop : order_) {
    const int64_t count = box.count[loop];
    const int64_t array_step = std::abs(strides_[loop]) * element_bytes_;
    const int64_t slot_step = std::abs(slot_strides_[loop]) * element_bytes_;
    if (Piece& only = all.front(); only.count > 1) {
      for (int64_t i = 0, copies = std::ssize(all) * (count - 1); i < copies; ++i) {
        all.push_back(all[i]);
        all.back().in_array += array_step;
        all.back().in_slot += slot_step;
      }
    } else if (array_step == slot_step &&
               continues_row(only.width / element_bytes_, std::abs(strides_[loop]))) {
      only.width += array_step * (count - 1);
    } else {
      only = {only.in_array, only.in_slot, only.width, count, array_step, slot_step};
    }
  }
  return all;
}

} // namespace afx::runtime
