#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <iterator>
#include <mutex>

namespace afx::test {

/// A queue of work that runs only when something needs it to. Hold mutex() to use any of them.
class LazyStream {
public:
  /// The end of what had been pushed at some time.
  struct Mark {
    LazyStream* stream = nullptr;
    std::int64_t count = 0;

    void reach() const {
      while (stream != nullptr && stream->done_ < count) stream->run_one();
    }
  };

  static std::recursive_mutex& mutex() {
    static std::recursive_mutex all;
    return all;
  }

  void push(std::function<void()> work) { queue_.push_back(std::move(work)); }
  Mark mark() { return {this, done_ + std::ssize(queue_)}; }
  std::int64_t done() const { return done_; }

private:
  void run_one() {
    const std::function<void()> work = std::move(queue_.front());
    queue_.pop_front();
    work();
    ++done_;
  }

  std::deque<std::function<void()>> queue_;
  std::int64_t done_ = 0;
};

} // namespace afx::test
