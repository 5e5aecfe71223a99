#include "graph/evaluate.hpp"

#include "graph/backlog.hpp"
#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/composite.hpp"
#include "graph/execution.hpp"
#include "graph/loops/journal.hpp"
#include "graph/loops/run.hpp"
#include "graph/observe.hpp"
#include "runtime/describe.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <afx/ops/run.hpp>

#include <algorithm>

namespace afx {
namespace graph {
namespace {

using runtime::Lock;

/// Thrown where work would start while this thread is only explaining.
struct WouldCompute {};
constinit thread_local bool is_explaining = false;

struct Explaining {
  Explaining() { is_explaining = true; }
  ~Explaining() { is_explaining = false; }
  Explaining(const Explaining&) = delete;
  Explaining& operator=(const Explaining&) = delete;
};

/// The pending nodes among some values and their checks, a request for each device.
SmallVector<Request, 1> requests_for(std::span<const Value> values) {
  settle_views();
  SmallVector<Request, 1> requests;
  const auto add = [&](const Value& value) {
    if (value.get() == nullptr) return;
    settle(*value);
    if (!value->is_pending()) return;
    const auto same_device = std::ranges::find(
        requests, value->device, [](const Request& other) { return other.roots[0]->device; });
    (same_device != requests.end() ? *same_device : requests.emplace_back())
        .roots.push_back(value.get());
  };
  for (const Value& value : values) {
    add(value);
    if (value->checks != nullptr) for_each_pending_status(value->checks, std::cref(add));
  }
  return requests;
}

/// False if the route would have to compute.
bool try_lower_quietly(Node& composite) {
  if (composite.is<Loop>()) return false;
  const Explaining explaining;
  try {
    lower_composite(composite);
    return true;
  } catch (const WouldCompute&) {
    return false;
  }
}

/// Lowers the composite operations behind some values, and returns those that have to stay whole.
std::vector<Value> lower_for_explaining(std::span<const Value> values) {
  std::vector<Value> whole;
  for (bool has_lowered = true; std::exchange(has_lowered, false);) {
    whole.clear();
    for (const Request& request : requests_for(values)) {
      const SmallVector<Value, 2> composites = Capture(request).composites;
      whole.insert(whole.end(), composites.begin(), composites.end());
    }
    for (const Value& composite : whole) has_lowered = try_lower_quietly(*composite) || has_lowered;
  }
  return whole;
}

std::string explanation_of(std::span<const Value> values) {
  while (true) {
    std::string out;
    SmallVector<Value> shown(values.begin(), values.end());
    for (const Value& composite : lower_for_explaining(values)) {
      shown.insert(shown.end(), composite->inputs.begin(), composite->inputs.end());
      if (composite->is<Loop>()) out += explain_loop(*composite);
      else
        out += fmt::format("{} of {} {} is planned as it runs, so its steps are not shown\n",
                           name_of(composite->as<Composite>()->recording->operation),
                           text(composite->inputs[0]->type), text(composite->inputs[0]->shape));
    }
    Value awaited;
    for (Request& request : requests_for({shown.data(), shown.size()})) {
      request.skips_composites = true;
      Setbacks none;
      Execution execution(request, none);
      if (!execution.capture().is_ready()) awaited = execution.capture().awaited;
      else if (const auto bound = execution.plan(); !bound->plan.steps.empty())
        out += describe(bound->plan, request.roots[0]->device);
    }
    if (awaited.get() == nullptr) return out.empty() ? "nothing to compute\n" : out;
    await(*awaited);
  }
}

} // namespace

void compute(std::span<const Value> values, Manner manner) {
  Setbacks setbacks;
  for (auto requests = requests_for(values); !requests.empty(); requests = requests_for(values)) {
    if (is_explaining) throw WouldCompute();
    requests[0].flush = manner == Manner::flush;
    requests[0].offloads = manner == Manner::offload;
    Execution(requests[0], setbacks).advance();
  }
}

void evaluate(std::span<const Value> values, Manner manner) {
  const Lock lock;
  Journal::own().extra_depth = 0;
  if (!is_explaining && (manner == Manner::plain || manner == Manner::offload))
    Journal::own().close();
  compute(values, manner);
  // That may let in another thread, whose write makes a view pending again.
  if (compact_buffers()) compute(values, manner);
}

std::vector<Value> own_parts(std::span<const Value> values) {
  std::vector<Value> parts(values.size());
  std::ranges::transform(values, parts.begin(), own_part);
  return parts;
}

void relocate(const Value& x) {
  const Unobserved pause;
  const Value fresh = copy(x);
  fresh->checks = nullptr;
  compute({&fresh, 1});
  if (x->runs == 0) x->store(fresh->stored());
}

} // namespace graph

void detail::evaluate(std::span<const Value> values) {
  if (std::ranges::none_of(values, [](const Value& x) { return x->is_split; }))
    graph::evaluate(values);
  else graph::evaluate(graph::own_parts(values));
}

std::string detail::explanation(std::span<const Value> values) {
  const runtime::Lock lock;
  graph::Journal::own().roll_all();
  return graph::explanation_of(graph::own_parts(values));
}

} // namespace afx
