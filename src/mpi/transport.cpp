#include "mpi/transport.hpp"

#include "runtime/counters.hpp"
#include "support/text.hpp"

#include <numeric>
#include <set>

namespace afx::mpi {
namespace {

std::string_view first_word(std::string_view words) { return words.substr(0, words.find(' ')); }

/// The type of a sum's elements, or of their parts. Integers wrap.
MPI_Datatype summed_type(DType type) {
  if (!is_inexact(type)) return MPI_UINT64_T;
  if (is_complex(type))
    return type == DType::complex64 ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX;
  return type == DType::float32 ? MPI_FLOAT : MPI_DOUBLE;
}

/// A type of the same size, which MPI copies without a look.
MPI_Datatype copied_type(DType type) {
  switch (size_of(type)) {
  case 1: return MPI_UINT8_T;
  case 2: return MPI_UINT16_T;
  case 4: return MPI_UINT32_T;
  case 8: return MPI_UINT64_T;
  default: return MPI_C_DOUBLE_COMPLEX;
  }
}

std::unique_ptr<std::byte[]> host_buffer(int64_t bytes) {
  std::unique_ptr<std::byte[]> memory(new (std::nothrow) std::byte[bytes]);
  if (!memory) fail<OutOfMemory>("there is no room for {} on the host", bytes_text(bytes));
  return memory;
}

/// The Lock serializes afx's calls, but MPI may provide less than was asked for.
bool may_call_mpi() {
  int level = MPI_THREAD_SINGLE;
  int is_main = 0;
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  return level >= MPI_THREAD_SERIALIZED || is_main != 0;
}

} // namespace

void require_mpi_thread() {
  if (!may_call_mpi())
    throw ValueError(
        "mpi: only the thread that started MPI may run collectives, since MPI provides "
        "less than MPI_THREAD_SERIALIZED; use that thread, or ask MPI_Init_thread for "
        "that level");
}

struct Transport::Notice {
  int64_t count;
  bool has_failed;
  std::array<char, 247> text;

  std::string_view words() const { return text.data(); }
};

Transport::Transport(MPI_Comm ranks) {
  MPI_Comm_dup(ranks, &ranks_);
  MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(ranks_, &rank_);
  MPI_Comm_size(ranks_, &size_);
}

Transport::~Transport() {
  tell_of_failure();
  MPI_Comm_free(&ranks_);
}

Transport& Transport::get() {
  if (current() == nullptr)
    throw ValueError("mpi: there is no World; make one at the start of main");
  return static_cast<Transport&>(*current());
}

int Transport::local_rank() const {
  MPI_Comm neighbours = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &neighbours);
  int rank = 0;
  MPI_Comm_rank(neighbours, &rank);
  MPI_Comm_free(&neighbours);
  return rank;
}

void Transport::connect(runtime::Context& context) {
  std::set<std::string> identities;
  for (const Notice& notice : announce(context.backend->identity(), 0))
    identities.emplace(notice.words());
  if (identities.contains("") || count_of(identities) < size_) return;
  try {
    fabric_ = context.backend->connect({rank_, size_, [&](auto bytes) { share(bytes, 0); }});
  } catch (const DeviceError& error) { // NCCL may refuse two slices of one card, for example.
    if (detail::options().debug >= 1)
      log_line(fmt::format("collectives pass through the host, because {}", error.what()));
  }
  const std::vector<int64_t> joined = agree("connecting", fabric_ != nullptr ? 1 : 0);
  if (std::ranges::count(joined, 0) == 0) connected_ = &context;
  else fabric_.reset();
}

std::vector<Transport::Notice> Transport::exchange(std::string_view words, int64_t count,
                                                   bool has_failed) const {
  Notice own{count, has_failed, {}};
  words.copy(own.text.data(), own.text.size() - 1);
  std::vector<Notice> all(size_);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, ranks_);
  return all;
}

std::vector<Transport::Notice> Transport::announce(std::string_view words, int64_t count) {
  tell_of_failure();
  if (is_abandoned()) throw RankError(failure_);
  require_mpi_thread();
  std::vector<Notice> all = exchange(words, count, false);
  for (int rank = 0; rank < size_; ++rank)
    if (all[rank].has_failed)
      throw RankError(failure_ = fmt::format("mpi: rank {} failed: {}", rank, all[rank].words()));
  return all;
}

std::vector<int64_t> Transport::agree(std::string_view action, int64_t count) {
  const std::vector<Notice> all = announce(action, count);
  std::vector<int64_t> counts;
  for (const Notice& notice : all) {
    if (notice.words() != all[0].words()) {
      failure_ = fmt::format("mpi: the ranks disagree: rank 0 is at '{}', and rank {} at '{}'",
                             all[0].words(), counts.size(), notice.words());
      if (first_word(notice.words()) == first_word(all[0].words())) throw ShapeError(failure_);
      throw RankError(failure_);
    }
    counts.push_back(notice.count);
  }
  return counts;
}

void Transport::abandon(std::string_view cause) noexcept {
  if (is_abandoned()) return;
  failure_ = fmt::format("mpi: rank {} failed: {}", rank_, cause);
  untold_cause_ = cause;
  tell_of_failure();
}

void Transport::tell_of_failure() {
  if (!untold_cause_ || !may_call_mpi()) return;
  exchange(*untold_cause_, 0, true);
  untold_cause_.reset();
}

void Transport::share(std::span<std::byte> bytes, int root) const {
  MPI_Bcast(bytes.data(), count_of(bytes), MPI_BYTE, root, ranks_);
}

void Transport::run_on_host(const ir::Collective& call, std::span<const int> counts,
                            const std::byte* input, std::byte* output) const {
  if (call.kind == ir::Collective::Kind::all_reduce) {
    MPI_Allreduce(input, output, call.count, summed_type(call.type), MPI_SUM, ranks_);
    return;
  }
  std::vector<int> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  MPI_Allgatherv(input, call.count, copied_type(call.type), output, counts.data(), starts.data(),
                 copied_type(call.type), ranks_);
}

void Transport::run(const ir::Collective& call, const std::string& summary,
                    runtime::Context& context, const std::byte* input, std::byte* output) {
  const bool is_direct = &context == connected_;
  const bool is_staged = !is_direct && context.device != Device::cpu();
  const int64_t given = int64_t{call.count} * size_of(call.type);
  const int64_t taken = int64_t{call.total} * size_of(call.type);
  // Whatever can fail comes before the ranks agree, or after they are done.
  const auto staging = host_buffer(is_staged ? given + taken : 0);
  if (is_staged) context.backend->download(staging.get(), input, given);

  // Ranks on unlike devices would not round alike, and so would drift apart.
  const char* way = is_direct ? "through NCCL" : is_staged ? "through the host" : "on the CPU";
  const std::vector<int64_t> wide = agree(fmt::format("{} {}", summary, way), call.count);
  if (call.kind != ir::Collective::Kind::all_reduce &&
      std::accumulate(wide.begin(), wide.end(), int64_t{0}) != call.total)
    throw ShapeError(failure_ =
                         fmt::format("mpi: the ranks disagree on the parts of '{}'", summary));
  const std::vector<int> counts(wide.begin(), wide.end());
  ++completed_;

  if (is_direct) return fabric_->run(call, counts, input, output);
  if (!is_staged) return run_on_host(call, counts, input, output);
  run_on_host(call, counts, staging.get(), staging.get() + given);
  context.backend->upload(output, staging.get() + given, taken);
  ++runtime::counters().waits;
  runtime::counters().bytes_to_host += given;
  runtime::counters().bytes_to_device += taken;
}

} // namespace afx::mpi
