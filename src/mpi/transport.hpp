#pragma once

#include "runtime/communicator.hpp"

#include <afx/mpi.hpp>

namespace afx::mpi {

/// Throws ValueError if the level of thread support that MPI provides bars this thread from it.
void require_mpi_thread();

/// Moves arrays between the ranks. Before each exchange they all say what they are about to do, so
/// one that differs, has failed or has ended gives an error on all, and never a hang.
class Transport : public runtime::Communicator {
public:
  explicit Transport(MPI_Comm ranks);
  ~Transport() override;

  /// Throws ValueError if there is no World.
  static Transport& get();

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Among the ranks on this machine.
  int local_rank() const;
  bool is_abandoned() const { return !failure_.empty(); }

  /// Lets the ranks' devices exchange directly, if they can and are distinct.
  void connect(runtime::Context& context);
  /// Checks that all ranks are at one `action`, and returns the `count` of each.
  std::vector<int64_t> agree(std::string_view action, int64_t count = 0);
  /// Gives every rank the root's bytes. The ranks have just agreed.
  void share(std::span<std::byte> bytes, int root) const;

  int64_t completed() const override { return completed_; }
  void run(const ir::Collective& call, const std::string& summary, runtime::Context& context,
           const std::byte* input, std::byte* output) override;
  void abandon(std::string_view cause) noexcept override;

private:
  struct Notice;

  std::vector<Notice> exchange(std::string_view words, int64_t count, bool has_failed) const;
  /// A thread that may not call MPI leaves this to the next one that may.
  void tell_of_failure();
  /// Throws if a rank has failed.
  std::vector<Notice> announce(std::string_view words, int64_t count);
  void run_on_host(const ir::Collective& call, std::span<const int> counts, const std::byte* input,
                   std::byte* output) const;

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int64_t completed_ = 0;
  std::string failure_;
  std::optional<std::string> untold_cause_;
  std::unique_ptr<runtime::Fabric> fabric_;
  runtime::Context* connected_ = nullptr;
};

} // namespace afx::mpi
