#pragma once

#include "machine.hpp"

namespace bench {

/// Seconds to move these bytes at the rate of a large copy on the default device, which counts the
/// bytes read and the bytes written.
double memory_floor(std::int64_t bytes);

/// Seconds for this many multiplies and adds, at the best rate of the default device.
double arithmetic_floor(double float_operations, double double_operations);

/// Seconds for the bare library call.
double gemm_floor(const BareGemm& call);

/// Seconds for cudaMemcpy between this memory and a GPU.
double transfer_floor(void* host, std::int64_t bytes, bool is_upload);

/// Seconds for a bare launch on a GPU.
double launch_floor();

} // namespace bench
