#include "runtime/memory/exchange.hpp"

#include "runtime/counters.hpp"
#include "runtime/host/processors.hpp"
#include "runtime/host/threads.hpp"
#include "runtime/lock.hpp"
#include "runtime/span.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace afx::runtime {
namespace {

/// A smaller copy is not worth a stream of its own.
constexpr int64_t least_overlapped_bytes = mebibyte;
/// Long enough for the bus, and short enough to stay in a processor's cache.
constexpr int64_t piece_bytes = 2 * mebibyte;
constexpr int most_couriers = 8;

/// An ordinary store first reads its cache line, which for a download is a third of the traffic.
void copy_past_cache(std::byte* to, const std::byte* from, int64_t bytes) {
  int64_t done = 0;
#ifdef __SSE2__
  constexpr int64_t word = sizeof(__m128i);
  done = std::min(bytes, -std::bit_cast<std::intptr_t>(to) & (word - 1));
  std::memcpy(to, from, done);
  for (; done + word <= bytes; done += word)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

/// Takes pieces of a copy through two pinned buffers, so that the bus moves one while the thread
/// fills or empties the other. One thread's memcpy is several times slower than the bus.
class Courier {
public:
  explicit Courier(Memory& memory) : link_(memory.streams().link()) {
    for (Buffer& buffer : buffers_) {
      buffer = {memory.take_pinned(piece_bytes), link_.make_event(false)};
      memory.streams().finish(buffer.block.uses);
    }
  }

  /// The pieces at `first`, `first + step` and so on.
  void carry(Stream stream, const Rows& all, int64_t first, int64_t step) {
    const auto bytes_at = [&](int64_t at) { return std::min(piece_bytes, all.width - at); };
    for (int64_t at = first; at < all.width + 2 * step; at += step) {
      auto& [block, moved] = buffers_[at / step % 2];
      if (const int64_t earlier = at - 2 * step; earlier >= 0) {
        moved->wait();
        if (stream == Stream::down)
          copy_past_cache(all.to + earlier, block.data(), bytes_at(earlier));
      }
      if (at >= all.width) continue;
      if (stream == Stream::up) std::memcpy(block.data(), all.from + at, bytes_at(at));
      link_.transfer(stream, stream == Stream::up
                                 ? Rows{all.to + at, block.data(), bytes_at(at)}
                                 : Rows{block.data(), all.from + at, bytes_at(at)});
      moved->record(stream);
    }
  }

private:
  struct Buffer {
    Block block;
    std::unique_ptr<Event> moved;
  };

  Link& link_;
  std::array<Buffer, 2> buffers_;
};

/// As many as are worth a thread, and as there is pinned memory for.
std::vector<Courier> couriers_for(Memory& memory, int64_t bytes) {
  const int64_t wanted =
      std::min<int64_t>(ceil_div(bytes, 2 * piece_bytes), std::min(thread_count(), most_couriers));
  std::vector<Courier> couriers;
  try {
    while (std::ssize(couriers) < wanted) couriers.emplace_back(memory);
  } catch (const OutOfMemory&) { // The driver has buffers of its own.
  }
  return couriers;
}

void stage(std::vector<Courier>& couriers, Stream stream, const Rows& all) {
  const int count = count_of(couriers);
  const Unlock unlock;
  run_on_new_threads(
      count, [&](int i) { couriers[i].carry(stream, all, i * piece_bytes, count * piece_bytes); });
}

void exchange_on_work_stream(Context& context, Stream direction, const Rows& all) {
  const Unlock unlock;
  if (direction == Stream::up) context.backend->upload(all.to, all.from, all.width);
  else context.backend->download(all.to, all.from, all.width);
}

void exchange(Context& context, Stream direction, Storage& storage, const Rows& all) {
  Streams& streams = context.memory.streams();
  Hold hold(streams);
  hold.add(storage);
  if (!storage.device) {
    streams.finish(storage.host.uses);
    const Unlock unlock;
    std::memcpy(all.to, all.from, all.width);
    return;
  }

  const bool is_up = direction == Stream::up;
  (is_up ? counters().bytes_to_device : counters().bytes_to_host) += all.width;
  const bool is_large = all.width >= least_overlapped_bytes;
  const bool is_direct = is_large && streams.link().is_pinned(is_up ? all.from : all.to);
  std::vector<Courier> couriers;
  if (is_large && !is_direct) couriers = couriers_for(context.memory, all.width);
  const Stream stream = is_direct || !couriers.empty() ? direction : Stream::work;
  if (stream != Stream::work) streams.mark(Stream::work); // For the next one to wait for.
  streams.await(stream, storage.device.uses);
  const Span span(streams, stream, "transfer", is_up ? "upload" : "download", all.width);
  if (stream == Stream::work) return exchange_on_work_stream(context, direction, all);
  if (!is_direct) return stage(couriers, stream, all);

  streams.link().transfer(stream, all);
  const Event& moved = streams.mark(stream);
  const Unlock unlock;
  moved.wait();
}

} // namespace

void upload(Context& context, Storage& to, const void* from) {
  exchange(context, Stream::up, to,
           {to.block().data(), static_cast<const std::byte*>(from), to.bytes});
}

void download(Context& context, void* to, Place from, int64_t bytes) {
  ++counters().waits;
  exchange(context, Stream::down, *from.storage,
           {static_cast<std::byte*>(to), from.address(), bytes});
}

} // namespace afx::runtime
