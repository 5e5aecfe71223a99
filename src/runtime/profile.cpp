#include "runtime/context.hpp"
#include "runtime/lock.hpp"
#include "runtime/span.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

#include <afx/core/profile.hpp>

#include <nlohmann/json.hpp>

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <map>
#include <set>
#include <sstream>

namespace afx {

/// What a Span measured. Times are seconds since the profile began.
struct runtime::Interval {
  std::weak_ptr<detail::Recorder> recorder;
  const char* kind;
  std::string name;
  int64_t bytes;
  double start = 0;
  double seconds = 0;
  int thread = 0;
  Streams* streams = nullptr; ///< Null on the host.
  Stream stream = Stream::work;
  /// Around it on that stream, until its times are known.
  std::array<std::unique_ptr<Event>, 2> events = {};
};

using runtime::Interval;
using runtime::Lock;

class detail::Recorder {
public:
  double now() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// Relates a device's clock to the host's, on a stream that is likely to be idle.
  void meet(runtime::Streams& streams) {
    if (origins_.contains(&streams)) return;
    auto event = streams.link().make_event(true);
    event->record(runtime::Stream::up);
    event->wait();
    origins_[&streams] = {std::move(event), now()};
  }

  void add(Interval interval) {
    if (interval.streams == nullptr) return keep(std::move(interval));
    running_.push_back(std::move(interval));
    if (running_.size() > most_running) finish_oldest();
  }

  std::string table() {
    while (!running_.empty()) finish_oldest();
    std::vector<std::pair<Key, Total>> rows(totals_.begin(), totals_.end());
    std::sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
      return std::tie(a.first.first, b.second.seconds) < std::tie(b.first.first, a.second.seconds);
    });
    std::string out = fmt::format("{:<12}{:>9}{:>12}{:>12}\n", "", "count", "ms", "bytes");
    for (const auto& [key, total] : rows)
      out += fmt::format("{:<12}{:>9}{:>12.3f}{:>12}  {}\n", key.first, total.count,
                         total.seconds * 1e3, total.bytes == 0 ? "" : bytes_text(total.bytes),
                         key.second);
    if (timeline_.size() == most_kept)
      out += fmt::format("the timeline holds only the first {}\n", most_kept);
    return out;
  }

  /// In the Trace Event Format, with a process for each device and a thread for each stream.
  std::string timeline() {
    while (!running_.empty()) finish_oldest();
    nlohmann::json events = nlohmann::json::array();
    std::set<std::pair<int, int>> named;
    for (const Interval& interval : timeline_) {
      constexpr std::array stream_names{"work", "uploads", "downloads"};
      const bool on_host = interval.streams == nullptr;
      const int process =
          on_host ? 1 : 2 + std::distance(origins_.begin(), origins_.find(interval.streams));
      const int stream = static_cast<int>(interval.stream);
      const int thread = on_host ? interval.thread : process * runtime::stream_count + stream;
      const auto add = [&](const char* phase, const std::string& name, nlohmann::json arguments) {
        events.push_back({{"ph", phase},
                          {"name", name},
                          {"pid", process},
                          {"tid", thread},
                          {"args", std::move(arguments)}});
      };
      if (named.emplace(process, thread).second) {
        add("M", "process_name", {{"name", on_host ? "host" : text(interval.streams->device())}});
        if (!on_host) add("M", "thread_name", {{"name", stream_names[stream]}});
      }
      add("X", interval.name, {{"bytes", interval.bytes}});
      events.back().update(
          {{"cat", interval.kind}, {"ts", interval.start * 1e6}, {"dur", interval.seconds * 1e6}});
    }
    return nlohmann::json{{"traceEvents", std::move(events)}}.dump(
        -1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

private:
  using Clock = std::chrono::steady_clock;
  using Key = std::pair<std::string, std::string>;

  struct Total {
    int64_t count = 0;
    double seconds = 0;
    int64_t bytes = 0;
  };
  struct Origin {
    std::unique_ptr<runtime::Event> event;
    double time;
  };

  static constexpr std::size_t most_running = 4096;
  static constexpr std::size_t most_kept = 250000;

  void finish_oldest() {
    Interval interval = std::move(running_.front());
    running_.pop_front();
    const auto [first, last] = std::exchange(interval.events, {});
    const Origin& origin = origins_.at(interval.streams);
    last->wait();
    interval.start = origin.time + first->seconds_since(*origin.event);
    interval.seconds = last->seconds_since(*first);
    keep(std::move(interval));
  }

  void keep(Interval interval) {
    Total& total = totals_[{interval.kind, interval.name.substr(0, interval.name.find(':'))}];
    total = {total.count + 1, total.seconds + interval.seconds, total.bytes + interval.bytes};
    if (timeline_.size() < most_kept) timeline_.push_back(std::move(interval));
  }

  Clock::time_point start_ = Clock::now();
  std::map<runtime::Streams*, Origin> origins_;
  std::deque<Interval> running_;
  std::deque<Interval> timeline_;
  std::map<Key, Total> totals_;
};

namespace {

constinit std::atomic<bool> has_profile = false;

std::weak_ptr<detail::Recorder>& current() {
  return runtime::immortal<std::weak_ptr<detail::Recorder>>();
}

} // namespace

bool runtime::is_profiling() { return has_profile.load(std::memory_order_relaxed); }

runtime::Span::Span(const char* kind, const char* name, int64_t bytes) {
  push_range(name);
  if (!is_profiling()) return;
  const Lock lock;
  if (const auto recorder = current().lock())
    interval_ = std::make_unique<Interval>(
        Interval{recorder, kind, name, bytes, recorder->now(), 0, gettid()});
}

runtime::Span::Span(Streams& streams, Stream stream, const char* kind, const char* name,
                    int64_t bytes)
    : Span(kind, name, bytes) {
  if (interval_ == nullptr) return;
  current().lock()->meet(streams);
  interval_->events = {streams.link().make_event(true), streams.link().make_event(true)};
  interval_->events[0]->record(stream);
  interval_->streams = &streams;
  interval_->stream = stream;
}

runtime::Span::~Span() {
  pop_range();
  if (interval_ == nullptr) return;
  const Lock lock;
  const auto recorder = interval_->recorder.lock();
  if (recorder == nullptr) return;
  try {
    interval_->seconds = recorder->now() - interval_->start;
    if (interval_->streams != nullptr) interval_->events[1]->record(interval_->stream);
    recorder->add(std::move(*interval_));
  } catch (const Error&) { // The device has failed, and its next use says so.
  }
}

Profile::Profile() {
  const Lock lock;
  if (has_profile) throw ValueError("Profile: another one is already recording");
  current() = recorder_ = std::make_shared<detail::Recorder>();
  has_profile = true;
}

Profile::~Profile() {
  const Lock lock;
  has_profile = false;
  recorder_.reset();
}

std::string Profile::report() const {
  const Lock lock;
  std::ostringstream out;
  out << recorder_->table();
  for (const runtime::Context* context : runtime::open_contexts())
    out << context->device << ": " << context->memory.use() << '\n';
  return out.str();
}

void Profile::save(const std::string& path) const {
  const Lock lock;
  if (!replace_file(path, recorder_->timeline()))
    fail<IoError>("the profile cannot be saved as '{}': {}", path, last_error());
}

} // namespace afx
