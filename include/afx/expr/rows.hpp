#pragma once

// `for (auto row : x)`. Each row is a named slice, and so can only be read.

#include <afx/expr/slice.hpp>

namespace afx::detail {

/// It has the array as that was when the loop began.
template <Element T, Kind K> class RowIterator {
public:
  using value_type = Slice<T, indexed_kind<std::int64_t>(K), 1, false>;
  using difference_type = std::int64_t;

  RowIterator() = default;
  RowIterator(Value whole, std::int64_t row) : whole_(std::move(whole)), row_(row) {}

  value_type operator*() const {
    const WriteTarget nowhere;
    return value_type(whole_, nowhere, 1, row_);
  }
  RowIterator& operator++() {
    ++row_;
    return *this;
  }
  RowIterator operator++(int) { return {whole_, row_++}; }
  bool operator==(const RowIterator& other) const { return row_ == other.row_; }

private:
  Value whole_;
  std::int64_t row_ = 0;
};

// Only argument-dependent lookup finds these, so an array is no container to std::begin.
template <Element T, Kind K>
  requires(K != Kind::scalar)
RowIterator<T, K> begin(const BasicArray<T, K>& x) {
  return {detail::value_of(x), 0};
}
template <Element T, Kind K>
  requires(K != Kind::scalar)
RowIterator<T, K> end(const BasicArray<T, K>& x) {
  return {{}, x.shape(0)};
}

} // namespace afx::detail
