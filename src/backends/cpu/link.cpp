#include "backends/cpu/link.hpp"

#include <sys/mman.h>

#include <chrono>
#include <cstdlib>
#include <cstring>

namespace afx::cpu {
namespace {

using runtime::Stream;

class CpuEvent : public runtime::Event {
public:
  void record(Stream /*stream*/) override { time_ = std::chrono::steady_clock::now(); }
  void wait() const override {}
  double seconds_since(const Event& earlier) const override {
    return std::chrono::duration<double>(time_ - static_cast<const CpuEvent&>(earlier).time_)
        .count();
  }

private:
  std::chrono::steady_clock::time_point time_;
};

class CpuLink : public runtime::Link {
public:
  std::byte* allocate_pinned(int64_t bytes) override { return allocate(bytes); }
  void free_pinned(std::byte* block) override { std::free(block); }
  bool is_pinned(const void* /*memory*/) override { return true; }

  void transfer(Stream /*stream*/, const runtime::Rows& rows) override {
    for (int64_t row = 0; row < rows.count; ++row)
      std::memcpy(rows.to + row * rows.to_pitch, rows.from + row * rows.from_pitch, rows.width);
  }

  std::unique_ptr<runtime::Event> make_event(bool /*is_timed*/) override {
    return std::make_unique<CpuEvent>();
  }
  void await(Stream /*stream*/, const runtime::Event& /*event*/) override {}
};

} // namespace

std::byte* allocate(int64_t bytes) {
  constexpr int64_t huge_page = 2 * mebibyte;
  const bool is_large = bytes >= 2 * huge_page;
  void* block = nullptr;
  if (posix_memalign(&block, is_large ? huge_page : 64, bytes) != 0) return nullptr;
  if (is_large) madvise(block, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(block);
}

std::unique_ptr<runtime::Link> open_link() { return std::make_unique<CpuLink>(); }

} // namespace afx::cpu
