#include "runtime/communicator.hpp"

namespace afx::runtime {

Communicator* Communicator::current_ = nullptr;

Communicator::Communicator() {
  static std::uint16_t worlds = 0;
  world_ = ++worlds;
  current_ = this;
}

Communicator::~Communicator() { current_ = nullptr; }

Communicator& Communicator::of(std::uint16_t world) {
  if (current_ == nullptr || current_->world_ != world)
    throw ValueError("mpi: an array needs the ranks of a World that has ended");
  return *current_;
}

} // namespace afx::runtime
