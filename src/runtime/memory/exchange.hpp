#pragma once

// Copies between arrays and the program's own memory, which is free once they return. They let
// other threads in meanwhile, so the caller must keep the storage alive.

#include "runtime/context.hpp"

namespace afx::runtime {

/// Fills a storage that has a block, and that nothing else can see yet.
void upload(Context& context, Storage& to, const void* from);
/// From wherever the storage is now.
void download(Context& context, void* to, Place from, int64_t bytes);

} // namespace afx::runtime
