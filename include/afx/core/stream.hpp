#pragma once

struct CUstream_st;

namespace afx {

/// A cudaStream_t or a CUstream, without their headers. Null is the legacy default stream.
using CudaStream = CUstream_st*;

} // namespace afx
