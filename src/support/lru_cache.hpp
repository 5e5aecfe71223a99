#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace afx {

/// A map from strings that forgets its least recently used entries. It is bounded both in entries
/// and in the bytes of their keys, which stand for the sizes of the values.
template <class T> class LruCache {
public:
  LruCache(std::size_t max_entries, std::size_t max_key_bytes)
      : max_entries_(max_entries), max_key_bytes_(max_key_bytes) {}

  T* find(std::string_view key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found->second);
    return &found->second->second;
  }

  /// Keeps the old value if there is one.
  T& insert(std::string_view key, T value) {
    if (T* old = find(key)) return *old;
    key_bytes_ += key.size();
    while (!entries_.empty() && (entries_.size() >= max_entries_ || key_bytes_ > max_key_bytes_)) {
      key_bytes_ -= entries_.back().first.size();
      index_.erase(entries_.back().first);
      entries_.pop_back();
    }
    entries_.emplace_front(key, std::move(value));
    index_.emplace(entries_.front().first, entries_.begin());
    return entries_.front().second;
  }

  bool empty() const { return entries_.empty(); }

  void clear() {
    index_.clear();
    entries_.clear();
    key_bytes_ = 0;
  }

private:
  using Entries = std::list<std::pair<const std::string, T>>;

  std::size_t max_entries_;
  std::size_t max_key_bytes_;
  std::size_t key_bytes_ = 0;
  Entries entries_;
  std::unordered_map<std::string_view, typename Entries::iterator> index_;
};

} // namespace afx
