#include "graph/loops/journal.hpp"

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/loops/find.hpp"
#include "graph/loops/run.hpp"
#include "graph/observe.hpp"
#include "runtime/lock.hpp"

#include <algorithm>
#include <bit>

namespace afx::graph {
namespace {

/// A shorter inner loop becomes part of the body of the loop around it.
constexpr int first_search = 256;
constexpr int last_search = 4096;
/// A batch costs as much as recording a few hundred nodes. The device idles until the first, so
/// they start small and double. A power of two leaves no block of time half empty.
constexpr int most_batch_nodes = 6000;
constexpr int least_batch = 32;
/// The first of these may differ from the rest, and a body can reach back over three.
constexpr int sampled_iterations = 8;

/// In iterations. The first batch decides the pace and so what is compiled, unless the work takes
/// so much longer than its launches that there is no choice.
int first_batch_for(std::span<Node* const> iteration) {
  const int64_t long_work = mebibyte * count_of(iteration);
  int64_t bytes = 0;
  for (Node* node : iteration)
    if (!node->is<prim::View>() && !node->is_write()) bytes += std::min(node->bytes(), long_work);
  if (bytes >= long_work && count_of(iteration) > least_batch) return 4;
  return std::max<int>(std::bit_floor(most_batch_nodes / 4 / iteration.size()), least_batch);
}

int period_of(Node& loop) { return count_of(loop.as<Loop>()->rolled->body.operations); }

} // namespace

constinit thread_local Journal* Journal::own_ = nullptr;

/// Sets the journal's nodes aside while it starts work, which records nodes of its own.
class Journal::Pause {
public:
  Pause(Journal& journal, Phase phase) : journal_(journal) {
    waiting.swap(journal.nodes_);
    journal.phase_ = phase;
  }
  ~Pause() {
    journal_.nodes_.splice(journal_.nodes_.end(), waiting);
    journal_.phase_ = Phase::idle;
  }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

  Nodes waiting;

private:
  Journal& journal_;
};

[[gnu::cold, gnu::noinline]] Journal& Journal::make_own() {
  // A destructor that uses arrays after this one has run gets a journal that is never freed.
  thread_local const std::unique_ptr<Journal*, void (*)(Journal**)> owner(&own_, [](Journal** own) {
    const runtime::Lock lock;
    delete std::exchange(*own, nullptr);
  });
  return *(own_ = new Journal());
}

std::span<Node* const> Journal::newest(int count) {
  listed_.clear();
  for (auto node = nodes_.rbegin(); node != nodes_.rend() && count-- > 0; ++node)
    listed_.push_back(&*node);
  std::ranges::reverse(listed_);
  return listed_;
}

bool Journal::try_postpone() {
  constexpr int sample = 16;
  if (phase_ != Phase::idle) return false;
  const std::span<Node* const> nodes = newest(sample);
  if (count_of(nodes) < sample || !suits_rolling(nodes)) return false;
  start_search(first_search);
  return true;
}

void Journal::start_search(int nodes) {
  phase_ = Phase::searching;
  searched_ = countdown_ = nodes;
  has_new_buffer_ = false;
}

void Journal::restart_search() {
  if (phase_ != Phase::idle && phase_ != Phase::searching) return;
  nodes_.clear();
  start_search(first_search);
}

void Journal::note_new_buffer() {
  ++buffers_;
  has_new_buffer_ = true;
  countdown_ = 0;
}

Node* Journal::loop() {
  return phase_ == Phase::rolling && !nodes_.empty() && nodes_.front().is<Loop>() ? &nodes_.front()
                                                                                  : nullptr;
}

bool Journal::roll(Roll how, int known_period) {
  std::span<Node* const> nodes =
      newest(phase_ == Phase::rolling || known_period > 0 ? INT_MAX : 2 * last_search);
  SmallVector<Node*> state;
  Value rolled;
  if (phase_ == Phase::searching) {
    std::optional<FoundLoop> found =
        known_period == 0 ? find_loop(nodes) : find_loop(nodes, known_period);
    if (found && found->node.get() == nullptr) searched_ = last_search;
    if (!found || found->node.get() == nullptr) return false;
    nodes = nodes.subspan(found->next);
    state = std::move(found->state);
    rolled = std::move(found->node);
    // What came before the loop is computed when the loop needs it.
    nodes_.erase(nodes_.begin(), nodes_.iterator_to(*nodes.front()));
    nodes_.push_front(*rolled);
    phase_ = Phase::rolling;
    batch_ = first_batch_for(nodes.first(period_of(*rolled)));
  } else {
    if (loop() == nullptr) return false;
    rolled = share(*loop());
    state.assign(rolled->results.begin(), rolled->results.end());
    nodes = nodes.subspan(1);
  }

  const std::size_t period = period_of(*rolled);
  const IterationLog& log = rolled->as<Loop>()->rolled->log;
  // The names in the newest iteration are still in scope, and a variable that is declared outside
  // the loop lets go of its value only during the next.
  const std::size_t lag = how == Roll::batch ? 2 : 0;
  for (; nodes.size() >= (1 + lag) * period && (how == Roll::all || log.size() < batch_);
       nodes = nodes.subspan(period))
    if (!try_absorb(*rolled, nodes.first(period), {state.data(), state.size()})) return false;
  return rolled->references > 1;
}

void Journal::advance() {
  if (!has_new_buffer_ && roll(Roll::batch)) {
    const int period = period_of(*loop());
    if (loop()->as<Loop>()->rolled->log.size() >= batch_) {
      run_batch();
      if (batch_ < least_batch || 2 * batch_ * period <= most_batch_nodes) batch_ *= 2;
    }
    countdown_ = std::max(4 * period, 96);
    return;
  }

  if (phase_ == Phase::searching && !has_new_buffer_ && searched_ < last_search &&
      suits_rolling(newest(first_search / 2))) {
    countdown_ = 3 * searched_;
    searched_ *= 4;
    return;
  }
  if (has_new_buffer_) roll(Roll::all);
  catch_up();
}

int Journal::sample(std::vector<Value>& state, std::vector<Node*>& last_state,
                    const Iterate& iterate) {
  std::array<Nodes, sampled_iterations> iterations;
  const int64_t buffers = buffers_;
  {
    const Pause pause(*this, Phase::searching);
    start_search(INT_MAX);
    for (int i = 0; i < sampled_iterations; ++i) {
      std::ranges::transform(state, last_state.begin(), [](const Value& x) { return x.get(); });
      iterate(i, state);
      // The views of a view skip it, so it would not be an operand of the next iteration.
      for (Value& x : state)
        if (x.get() != nullptr && x->is<prim::View>() && x->journal_hook.is_linked())
          x = copy(std::move(x));
      iterations[i].swap(nodes_);
    }
    if (phase_ != Phase::searching || buffers_ != buffers) return 0;
  }
  const std::size_t period = iterations.back().size();
  for (auto own = iterations.rbegin(); own != iterations.rend() && own->size() == period; ++own)
    nodes_.splice(nodes_.begin(), *own);
  start_search(last_search);
  // An observer must see every operation.
  return std::ranges::any_of(nodes_, has_live_track) ? 0 : static_cast<int>(period);
}

int Journal::skip_through(int count, std::vector<Value>& state, const Iterate& iterate) {
  if (count < 2 * sampled_iterations) return 0;
  close();
  std::vector<Node*> last_state(state.size());
  const int period = sample(state, last_state, iterate);
  bool can_skip = period > 0 && roll(Roll::all, period);
  for (std::size_t i = 0; can_skip && i < state.size(); ++i)
    can_skip = state[i].get() == last_state[i] ||
               (state[i].get() != nullptr && state[i]->is<prim::Result>() &&
                state[i]->inputs[0].get() == loop());
  int done = sampled_iterations;
  if (can_skip) {
    RolledLoop& rolled = *loop()->as<Loop>()->rolled;
    const std::optional<std::vector<int64_t>> stride = rolled.log.stride(rolled.body);
    for (constexpr int batch = 1024; stride && done < count; done = std::min(done + batch, count)) {
      rolled.log.extend(*stride, std::min(batch, count - done), rolled.body);
      run_batch();
    }
  }
  close();
  return done;
}

void Journal::run_batch() {
  const Value node = share(*loop());
  {
    const Pause pause(*this, Phase::running);
    run_iterations(*node);
    nodes_.clear();
  }
  phase_ = Phase::rolling;
  has_new_buffer_ = false;
}

void Journal::catch_up() {
  Pause pause(*this, Phase::catching_up);
  while (!pause.waiting.empty()) {
    Node& node = pause.waiting.front();
    pause.waiting.pop_front();
    nodes_.push_back(node);
    if (node.runs == 0) apply_postponed_limits(node);
  }
}

void Journal::roll_all() {
  if (is_postponing()) roll(Roll::all);
}

void Journal::close() {
  if (is_postponing()) {
    roll(Roll::all);
    try {
      catch_up();
    } catch (const Error&) { // Whoever asks for such a value gets the error again.
    }
  }
  if (phase_ == Phase::idle) nodes_.clear();
}

} // namespace afx::graph
