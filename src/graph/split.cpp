#include "graph/split.hpp"

#include "graph/observe.hpp"
#include "support/text.hpp"

#include <numeric>

namespace afx::graph {

int64_t Partition::first() const {
  return std::accumulate(counts_.begin(), counts_.begin() + rank_, int64_t{0});
}

int64_t Partition::extent() const {
  return std::accumulate(counts_.begin(), counts_.end(), int64_t{0});
}

Value make_split(Value part, Split split) {
  Shape shape = part->shape;
  shape[split.axis] = split.partition->extent();
  const Node& node = *part;
  return make_node(node.type, shape, node.device, std::move(split), {std::move(part)});
}

Value unsplit(Value x) {
  const Split* split = split_of(x);
  if (split == nullptr) return x;
  if (is_observed(x)) return observe(whole::Redistribute{unsplit}, {x}, [&] { return unsplit(x); });
  return split->partition->joined(own_part(x), split->axis, split->partition->counts());
}

void refuse_split(std::string_view action, const Shape& shape) {
  fail<ValueError>("an array of shape {} is split across ranks, and cannot {}; write "
                   "mpi::all_gather(x) for all of it, or mpi::local(x) for this rank's part",
                   text(shape), action);
}

} // namespace afx::graph
