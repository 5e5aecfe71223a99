#pragma once

#include "runtime/memory/streams.hpp"

#include <memory>

namespace afx::runtime {

struct Interval;

/// Shows what is done or issued while it lives as an NVTX range, and in the Profile if there is
/// one. `kind` is a literal. The report adds up the spans whose names agree up to a colon.
class Span {
public:
  /// Timed on the host, on any thread.
  Span(const char* kind, const char* name, int64_t bytes = 0);
  /// Timed on a stream. The caller holds the Lock.
  Span(Streams& streams, Stream stream, const char* kind, const char* name, int64_t bytes = 0);
  ~Span();
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

private:
  std::unique_ptr<Interval> interval_;
};

bool is_profiling();

} // namespace afx::runtime
