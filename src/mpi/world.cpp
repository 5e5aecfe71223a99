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

/// Runs the pending collectives, and waits for the other ranks to end too.
void take_leave(Transport& transport) {
  try {
    if (transport.is_abandoned()) return;
    flush_collectives();
    transport.agree("the end of its World");
  } catch (const std::exception& error) {
    transport.abandon(error.what());
    log_line(error.what());
  }
}

/// MPI_Finalize first deletes the attributes of MPI_COMM_SELF, while every call still works.
int end_world_at_finalize() {
  const auto end = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
    const runtime::Lock lock;
    if (Transport::current() == nullptr) return MPI_SUCCESS;
    take_leave(Transport::get());
    end_world(false);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
  return key;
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
  [[maybe_unused]] static const int key = end_world_at_finalize();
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
  if (Transport::current() == nullptr) return; // The program has finalised MPI.
  Transport& transport = Transport::get();
  if (std::uncaught_exceptions() > exceptions_) transport.abandon("an exception ended its World");
  take_leave(transport);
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
