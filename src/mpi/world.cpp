#include "mpi/collectives.hpp"
#include "mpi/transport.hpp"
#include "runtime/host/threads.hpp"
#include "runtime/lock.hpp"

namespace afx::mpi {
namespace {

void end_world(bool finalizes) {
  forget_collectives();
  delete Transport::current();
  if (finalizes) MPI_Finalize();
}

} // namespace

World::World(MPI_Comm ranks) : exceptions_(std::uncaught_exceptions()) {
  const runtime::Lock lock;
  int has_started = 0;
  int has_ended = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  if (Transport::current() != nullptr) throw ValueError("mpi: there is a World already");
  if (has_ended != 0)
    throw ValueError("mpi: MPI has been finalised; for several Worlds, call MPI_Init yourself");
  if (has_started == 0) {
    const runtime::SignalBlock block; // MPI starts threads.
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &level);
    owns_mpi_ = true;
  }

  require_mpi_thread();
  Transport& transport = *new Transport(ranks);
  try {
    runtime::prefer_gpu(transport.local_rank());
    transport.connect(runtime::context(default_device()));
  } catch (const Error& error) {
    transport.abandon(error.what());
    end_world(owns_mpi_);
    throw;
  }
}

World::~World() {
  const runtime::Lock lock;
  auto& transport = static_cast<Transport&>(*Transport::current());
  if (std::uncaught_exceptions() > exceptions_) transport.abandon("an exception ended its World");
  try {
    if (!transport.is_abandoned()) {
      flush_collectives();
      transport.agree("the end of its World");
    }
  } catch (const std::exception& error) {
    transport.abandon(error.what());
    log_line(error.what());
  }
  end_world(owns_mpi_);
}

int rank() { return Transport::get().rank(); }
int size() { return Transport::get().size(); }

void barrier() {
  const runtime::Lock lock;
  flush_collectives();
  Transport::get().agree("barrier");
}

} // namespace afx::mpi
