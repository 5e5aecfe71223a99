#include "graph/overwrite.hpp"

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/evaluate.hpp"
#include "runtime/lock.hpp"

#include <algorithm>

namespace afx::graph {
namespace {

/// Past this, views move out even if they lie elsewhere, so that later writes need not check them.
constexpr int most_views = 64;

/// The stored nodes that `update` reads only at the index it is computing, once for each such read.
SmallVector<const Node*> aligned_reads(const Node& update) {
  SmallVector<const Node*> reads;
  for (SmallVector<const Node*> open{&update}; !open.empty();) {
    const Node& node = *open.back();
    open.pop_back();
    for (const Value& input : node.inputs) {
      if (input->shape != update.shape) continue;
      if (!input->is_pending()) reads.push_back(input.get());
      else if (input->is<Elementwise>() && input->references == 1) open.push_back(input.get());
    }
  }
  return reads;
}

/// The other views of x's buffer that the write would change.
SmallVector<Value> endangered_views(Node& x, const Layout& target, const Node& update) {
  Buffer& buffer = *x.stored().buffer;
  const SmallVector<const Node*> reads = aligned_reads(update);
  SmallVector<Value> views;
  for (Node& view : buffer.views) {
    if (&view == &x) continue;
    const bool is_consumed =
        view.layout() == target && view.references == std::count(reads.begin(), reads.end(), &view);
    if (!is_consumed && (buffer.view_count > most_views || view.layout().may_overlap(target)))
      views.push_back(share(view));
  }
  return views;
}

/// Whether x belongs to its variable and to the caller alone, and its buffer is afx's own, and is
/// neither being read nor lent.
bool is_writable(Node& x) {
  const std::shared_ptr<Buffer>& buffer = x.stored().buffer;
  return x.references == 2 && buffer.use_count() == buffer->view_count &&
         !buffer->storage.is_foreign && !x.layout().repeats();
}

bool are_cheaper_to_move(const SmallVector<Value>& views, const Node& x) {
  int64_t bytes = 0;
  for (const Value& view : views) bytes += std::min(view->bytes(), x.bytes());
  return bytes * 2 <= x.bytes();
}

} // namespace

void overwrite(detail::Handle& variable, const IndexMap& region, const Shape& shape, Value source) {
  const runtime::Lock lock;
  Value x = variable.share();
  evaluate_small_gathers(*x);
  const Value update = copy(std::move(source), shape);

  // Each round removes an obstacle. Any of them may let other threads in, so the next looks again.
  while (true) {
    evaluate(x);
    const Layout target = region.applied_to(x->layout(), shape);
    SmallVector<Value> views = endangered_views(*x, target, *update);
    if (views.empty() && is_writable(*x)) {
      const Value destination = make_stored(x->type, x->device, x->stored().buffer, target);
      if (try_run({.roots = {update.get()}, .destination = destination.get()})) break;
    } else if (update->inputs[0]->is_pending()) {
      views.clear();
      evaluate(update->inputs[0]);
    } else if (is_writable(*x) && are_cheaper_to_move(views, *x)) {
      for (const Value& view : views) relocate(view);
    } else {
      Value fresh = copy(x);
      evaluate(fresh);
      x = std::move(fresh);
      variable.reset(x);
    }
  }
  x->checks = merged(x->checks, update->checks);
  limit_backlog_of_variable(x);
}

} // namespace afx::graph
