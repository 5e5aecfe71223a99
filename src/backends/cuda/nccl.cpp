#include "backends/cuda/nccl.hpp"

#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <nccl.h>

namespace afx::cuda {
namespace {

struct NcclApi {
  SharedLibrary library{toolkit_library("nccl", {NCCL_MAJOR, NCCL_MAJOR})};

  AFX_IMPORT(ncclGetErrorString);
  AFX_IMPORT(ncclGetUniqueId);
  AFX_IMPORT(ncclCommInitRank);
  AFX_IMPORT(ncclCommDestroy);
  AFX_IMPORT(ncclGroupStart);
  AFX_IMPORT(ncclGroupEnd);
  AFX_IMPORT(ncclAllReduce);
  AFX_IMPORT(ncclBroadcast);
};

const NcclApi& nccl() { return runtime::immortal<NcclApi>(); }

void check_nccl(ncclResult_t status) {
  if (status != ncclSuccess)
    fail<DeviceError>("NCCL failed: {}", nccl().ncclGetErrorString(status));
}

class NcclFabric : public runtime::Fabric {
public:
  NcclFabric(const Queue& queue, const runtime::Membership& membership) : queue_(queue) {
    const Queue::Entered entered(queue_);
    struct {
      ncclUniqueId id;
      ncclResult_t status;
    } first{};
    if (membership.rank == 0) first.status = nccl().ncclGetUniqueId(&first.id);
    membership.share(std::as_writable_bytes(std::span(&first, 1)));
    check_nccl(first.status);
    check_nccl(nccl().ncclCommInitRank(&group_, membership.size, first.id, membership.rank));
  }

  ~NcclFabric() override {
    try {
      queue_.wait();
      const Queue::Entered entered(queue_);
      nccl().ncclCommDestroy(group_);
    } catch (const Error&) { // The context is gone, and the group with it.
    }
  }

  NcclFabric(const NcclFabric&) = delete;
  NcclFabric& operator=(const NcclFabric&) = delete;

  void run(const ir::Collective& call, std::span<const int> counts, const std::byte* input,
           std::byte* output) override {
    const Queue::Entered entered(queue_);
    if (call.kind == ir::Collective::Kind::all_reduce) {
      const DType part = real_type(call.type);
      const ncclDataType_t type = part == DType::float32   ? ncclFloat32
                                  : part == DType::float64 ? ncclFloat64
                                                           : ncclUint64;
      const std::size_t count = std::size_t{1} * call.count * size_of(call.type) / size_of(part);
      return check_nccl(
          nccl().ncclAllReduce(input, output, count, type, ncclSum, group_, queue_.stream()));
    }
    // NCCL's own gather takes only equal parts.
    check_nccl(nccl().ncclGroupStart());
    for (int rank = 0; rank < count_of(counts); ++rank) {
      const std::size_t bytes = std::size_t{1} * counts[rank] * size_of(call.type);
      if (bytes > 0) // Its status comes back from the end of the group.
        nccl().ncclBroadcast(input, output, bytes, ncclUint8, rank, group_, queue_.stream());
      output += bytes;
    }
    check_nccl(nccl().ncclGroupEnd());
  }

private:
  const Queue& queue_;
  ncclComm_t group_ = nullptr;
};

} // namespace

bool has_nccl() try {
  nccl();
  return true;
} catch (const DeviceError&) {
  return false;
}

std::unique_ptr<runtime::Fabric> connect_by_nccl(const Queue& queue,
                                                 const runtime::Membership& membership) {
  return std::make_unique<NcclFabric>(queue, membership);
}

} // namespace afx::cuda
