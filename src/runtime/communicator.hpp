#pragma once

// What runs a plan's collectives. The MPI component provides it. The caller holds the Lock.

#include "runtime/context.hpp"

namespace afx::runtime {

/// There is at most one at a time.
class Communicator {
public:
  Communicator();
  virtual ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  /// Null if there is none.
  static Communicator* current() { return current_; }
  /// Throws ValueError if that one has ended.
  static Communicator& of(std::uint16_t world);

  std::uint16_t world() const { return world_; }
  /// How many collectives the other processes have seen this one make.
  virtual int64_t completed() const = 0;

  virtual void run(const ir::Collective& call, const std::string& summary, Context& context,
                   const std::byte* input, std::byte* output) = 0;
  /// Makes the next collective fail on every process, and all later ones.
  virtual void abandon(std::string_view cause) noexcept = 0;

private:
  static Communicator* current_;
  std::uint16_t world_;
};

/// A plan that fails after one of its collectives cannot be tried again: the other processes would
/// take that collective for their next.
template <class Work> void run_collectively(const Work& work) {
  Communicator* const communicator = Communicator::current();
  const int64_t before = communicator != nullptr ? communicator->completed() : 0;
  try {
    work();
  } catch (const std::exception& error) {
    if (communicator != nullptr && communicator->completed() != before)
      communicator->abandon(error.what());
    throw;
  }
}

} // namespace afx::runtime
