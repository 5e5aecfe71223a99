#include "support/heap.hpp"

#include <malloc.h>

#include <cstdlib>
#include <new>

namespace {
thread_local std::int64_t allocations = 0;
} // namespace

std::int64_t afx::test::heap_allocations() { return allocations; }

std::int64_t afx::test::heap_bytes() {
  const struct mallinfo2 use = mallinfo2();
  return static_cast<std::int64_t>(use.uordblks + use.hblkhd);
}

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes == 0 ? 1 : bytes);
}

void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept { std::free(memory); }
