#include "graph/retention.hpp"

#include <algorithm>

namespace afx::graph {
namespace {

/// A pending input counts too, since another evaluation may store it.
int64_t largest_input_bytes(const Node& node) {
  int64_t bytes = 0;
  for (const Value& input : node.inputs)
    bytes = std::max(bytes, !input->results.empty() ? largest_input_bytes(*input) : input->bytes());
  return bytes;
}

bool is_large(const Buffer& buffer) { return buffer.storage.bytes >= mebibyte; }

} // namespace

void WatchList::add(Node& node) {
  constexpr int64_t recipe_bytes = 2 * kibibyte; // Of a few nodes, on the host.
  constexpr int64_t plenty = int64_t{1} << 40;
  if (!node.is_pending() || node.is_split || !node.results.empty() || node.hook.is_linked()) return;
  const int64_t input = std::min(largest_input_bytes(node), plenty);
  // `retained` counts an array once for each path to it, so it can be far too high.
  const int64_t weight = std::clamp(node.retained, input, 16 * input) + recipe_bytes;
  if (node.bytes() > input / 2 || node.bytes() > weight / 8) return;

  node.weight = weight;
  nodes_.push_back(node);
  ++size_;
  weight_ += weight;
  weight_until_measuring = std::max<int64_t>(weight_until_measuring - weight, 0);
  quiet_assignments = 0;
}

void WatchList::remove(Node& node) {
  node.hook.unlink();
  --size_;
  weight_ -= std::exchange(node.weight, 0);
}

void UnderusedBuffers::add(Buffer& buffer) {
  buffers_.insert(is_large(buffer) ? buffers_.begin() : buffers_.end(), buffer);
  bytes_ += buffer.storage.bytes;
}

void UnderusedBuffers::remove(Buffer& buffer) {
  buffer.hook.unlink();
  bytes_ -= buffer.storage.bytes;
}

Buffer* UnderusedBuffers::take_due() {
  if (buffers_.empty()) return nullptr;
  Buffer& first = buffers_.front();
  if (!is_large(first) && bytes_ <= retention_budget / 4) return nullptr;
  remove(first);
  return &first;
}

} // namespace afx::graph
