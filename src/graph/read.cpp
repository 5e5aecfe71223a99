#include "graph/read.hpp"

#include "graph/build.hpp"
#include "graph/checks.hpp"
#include "graph/evaluate.hpp"
#include "graph/observe.hpp"
#include "graph/transfer.hpp"
#include "runtime/context.hpp"
#include "runtime/counters.hpp"
#include "runtime/memory/exchange.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <afx/ops/run.hpp>

#include <algorithm>
#include <cstring>

namespace afx {
namespace graph {
namespace {

/// Small pieces of one device's memory, which it puts side by side and sends in one download.
class Parcel {
public:
  explicit Parcel(Device device) : context_(runtime::context(device)) {}

  /// Both return where the bytes will lie. The value is stored and row-major.
  int64_t add(const Value& x) {
    pieces_.push_back({x, nullptr, bytes_, x->bytes()});
    return std::exchange(bytes_, bytes_ + ceil_div(x->bytes(), 8) * 8);
  }
  int64_t add(const runtime::StatusWords::Word& word) {
    const auto* block = reinterpret_cast<const std::byte*>(word.block.get());
    auto known = std::find_if(pieces_.rbegin(), pieces_.rend(),
                              [&](const Piece& piece) { return piece.block == block; });
    if (known == pieces_.rend()) {
      constexpr int64_t bytes = 8 * runtime::StatusWords::words_per_block;
      pieces_.push_back({{}, block, std::exchange(bytes_, bytes_ + bytes), bytes});
      known = pieces_.rbegin();
    }
    return known->start + 8 * word.position;
  }

  void receive() {
    runtime::Streams& streams = context_.memory.streams();
    // It is on the host, so it needs no room on a device that is full.
    const runtime::Block pinned = context_.memory.take_pinned(bytes_);
    streams.await(runtime::Stream::work, pinned.uses);
    runtime::Hold hold(streams);
    for (const auto& [value, block, start, bytes] : pieces_) {
      if (block == nullptr) {
        hold.add(*value->place().storage);
        streams.await(runtime::Stream::work, value->place().storage->block().uses);
      }
      streams.link().transfer(
          runtime::Stream::work,
          {pinned.data() + start, block != nullptr ? block : value->place().address(), bytes});
    }
    ++runtime::counters().waits;
    runtime::counters().bytes_to_host += bytes_;
    const runtime::Event& moved = streams.mark(runtime::Stream::work);
    {
      const runtime::Unlock unlock;
      moved.wait();
    }
    contents_.assign(pinned.data(), pinned.data() + bytes_);
  }

  const std::byte* at(int64_t start) const { return contents_.data() + start; }

private:
  struct Piece {
    Value value;
    const std::byte* block;
    int64_t start;
    int64_t bytes;
  };

  runtime::Context& context_;
  SmallVector<Piece> pieces_;
  int64_t bytes_ = 0;
  SmallVector<std::byte, 256> contents_;
};

/// Starts whatever has yet to report to these checks.
void start_statuses(const CheckList& checks) {
  std::vector<Value> late;
  for (const std::shared_ptr<Check>& check : checks)
    if (check->checker != nullptr) late.push_back(share(*check->checker));
    else if (check->orphan.get() != nullptr) late.push_back(check->orphan);
  if (!late.empty()) graph::evaluate(late);
  for (const std::shared_ptr<Check>& check : checks) check->orphan = {};
}

/// Adds the open checks that are on the parcel's device to it, receives it, and settles them.
void receive_with_statuses(Parcel& parcel, const CheckList& checks, Device device) {
  struct Expected {
    Check* check;
    int64_t start;
    DType type;
    runtime::StatusWords::Word word; ///< Another thread may settle the check meanwhile.
  };
  std::vector<Expected> expected;
  for (const std::shared_ptr<Check>& check : checks) {
    if (!check->is_open || check->device != device) continue;
    if (check->word.block != nullptr)
      expected.push_back({check.get(), parcel.add(check->word), DType::int64, check->word});
    else expected.push_back({check.get(), parcel.add(check->status), check->status->type, {}});
  }
  parcel.receive();
  for (const auto& [check, start, type, word] : expected)
    check->settle(number_as<int64_t>(number_at(parcel.at(start), type)));
}

/// Reads small values on one device, and whatever statuses they have there. It shows `use` the
/// bytes of each, unless a check has failed.
template <class Use> void read_together(std::span<const Value> values, Use use) {
  const runtime::Lock lock;
  for (const Value& x : values) note_exit(x, Exit::read);
  const Unobserved pause;
  graph::evaluate(values);
  Checks all;
  SmallVector<Value, 2> dense;
  for (const Value& x : values) {
    all = merged(all, x->checks);
    dense.push_back(x->size() == 1 || x->layout().is_row_major() ? x : copy(x));
  }
  const CheckList checks = listed(all);
  start_statuses(checks);
  graph::evaluate({dense.data(), dense.size()});

  Parcel parcel(values[0]->device);
  SmallVector<int64_t> starts;
  for (const Value& x : dense) starts.push_back(parcel.add(x));
  receive_with_statuses(parcel, checks, values[0]->device);
  for (const Value& x : values) detail::verify(x);
  for (std::size_t i = 0; i < values.size(); ++i) use(i, parcel.at(starts[i]));
}

bool has_open_checks(const Value& x) {
  const runtime::Lock lock;
  return x->checks != nullptr &&
         std::ranges::any_of(listed(x->checks), [](const auto& check) { return check->is_open; });
}

} // namespace

void settle_checks(const Value& x) {
  const runtime::Lock lock;
  const Checks all = x->checks;
  if (all == nullptr) return;
  graph::evaluate(x);
  const CheckList checks = listed(all);
  start_statuses(checks);
  for (const std::shared_ptr<Check>& check : checks) {
    if (check->is_open) {
      Parcel parcel(check->device);
      receive_with_statuses(parcel, checks, check->device);
    }
    if (check->code != 0) {
      x->checks = only(check);
      return;
    }
  }
  clear(all);
  x->checks = nullptr;
}

} // namespace graph

void detail::verify(const Value& x) {
  const runtime::Lock lock;
  const Value& own = graph::own_part(x);
  graph::settle_checks(own);
  if (own->checks != nullptr) own->checks->check->raise(own->checks->check->code);
}

void detail::read(const char* operation, const Value& x, void* destination, std::int64_t count) {
  if (x->size() != count)
    fail<ShapeError>("{}: shape {} has {} elements, not {}", operation, text(x->shape), x->size(),
                     count);
  // A larger one goes straight to the destination, which must stay as it is if a check fails.
  if (count > 0 && x->bytes() <= mebibyte && !x->is_split && graph::has_open_checks(x))
    return graph::read_together({&x, 1}, [&](std::size_t /*position*/, const std::byte* bytes) {
      std::memcpy(destination, bytes, x->bytes());
    });
  verify(x);
  graph::download(x, destination);
}

void detail::read_items(std::span<const Value> values, std::span<Number> numbers) {
  for (const Value& x : values) {
    graph::require_same_device("items", values[0]->device, x->device);
    if (x->size() != 1)
      fail<ShapeError>("items: shape {} has {} elements, not 1", text(x->shape), x->size());
  }
  graph::read_together(values, [&](std::size_t position, const std::byte* bytes) {
    numbers[position] = number_at(bytes, values[position]->type);
  });
}

} // namespace afx
