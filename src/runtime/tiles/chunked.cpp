#include "runtime/tiles/chunked.hpp"

#include "runtime/run/runner.hpp"
#include "runtime/tiles/staging.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace afx::runtime {
namespace {

/// One to fill, one to work on and one to empty.
constexpr int64_t slots = 3;

void stream_tiles(const Step& step, Context& context, std::vector<StagingPipeline::Array> arrays,
                  const Point& tile, const Point& extents,
                  const std::function<void(const Point& corner, const Addresses&)>& issue) {
  StagingPipeline pipeline(step, context, context.memory.streams(), std::move(arrays));
  Point corner(tile.size());
  do {
    const Box box = box_at(corner, tile, extents);
    pipeline.work_on({box.corner, tile}, [&](Backend& /*backend*/, const Addresses& addresses) {
      issue(box.corner, addresses);
    });
    pipeline.store(box);
  } while (advance(corner, tile, extents));
  pipeline.finish();
}

} // namespace

int64_t chunk_bytes(const Memory& memory) {
  return std::clamp<int64_t>(std::bit_floor<std::uint64_t>(memory.limit() / 8), kibibyte,
                             64 * mebibyte);
}

int64_t slot_bytes(const Chunks& chunks) {
  int64_t bytes = 0;
  for (const auto& [start, window] : chunks.arrays) bytes += slots * size_class(window.bytes());
  return bytes;
}

void run_in_chunks(const Step& step, Context& context, const Places& places,
                   std::span<const Number> numbers) {
  const Chunks& chunks = step.chunks.value();
  std::vector<StagingPipeline::Array> arrays;
  for (const auto& [start, window] : chunks.arrays) {
    const Place place = place_of(start, places);
    arrays.push_back({window, slots, window.is_written() ? Place() : place, place});
  }
  stream_tiles(
      step, context, std::move(arrays), chunks.tile, chunks.extents,
      [&](const Point& corner, const Addresses& addresses) {
        Words words = words_of(chunks.kernel, addresses, numbers);
        for (const auto& [word, strides] : chunks.indices)
          words[word] +=
              std::inner_product(corner.begin(), corner.end(), strides.begin(), int64_t{0});
        chunks.kernel.code->module->launch(chunks.kernel.launch, {words.data(), words.size()});
      });
}

void copy_in_chunks(const Step& step, Context& context, const Places& places) {
  const auto& [to, from, bytes] = std::get<CopyStep>(step.work);
  const Point tile{std::min(bytes, chunk_bytes(context.memory))};
  stream_tiles(step, context,
               {{Window(1, {1}, tile, true), slots, place_of(from, places), place_of(to, places)}},
               tile, {bytes}, [](const Point& /*corner*/, const Addresses& /*slots*/) {});
}

} // namespace afx::runtime
