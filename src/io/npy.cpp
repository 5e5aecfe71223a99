#include "io/npy.hpp"

#include "graph/build.hpp"
#include "graph/evaluate.hpp"
#include "graph/transfer.hpp"
#include "ops/compose.hpp"

#include <afx/io/npy.hpp>
#include <afx/ops/run.hpp>

#include <algorithm>

namespace afx::io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// NumPy's codes in the order of DType. It has none for bfloat16.
constexpr std::array<std::string_view, detail::dtype_count> type_codes{
    "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "", "f4", "f8", "c8", "c16"};

class NpyHeader {
public:
  explicit NpyHeader(std::string_view dictionary) : whole_(dictionary), rest_(dictionary) {
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    expect("{");
    list_until("}", [&] {
      const std::string_view key = string();
      expect(":");
      if (std::erase(missing, key) == 0) refuse();
      if (key == "descr") read_type();
      else if (key == "shape") read_shape();
      else if (accept("True")) is_column_major = true;
      else expect("False");
    });
    if (!missing.empty()) refuse();
  }

  DType type = DType::boolean;
  bool is_big_endian = false;
  bool is_column_major = false;
  Shape shape;

private:
  void read_type() {
    if (accept("[")) throw IoError("it holds records; save each field as an array of its own");
    const std::string_view description = string();
    const std::string_view code =
        description.substr(std::min(description.find_first_not_of("<>|="), description.size()));
    const auto* known = std::find(type_codes.begin(), type_codes.end(), code);
    if (code.empty() || known == type_codes.end())
      fail<IoError>("it holds elements of type {}, which no array has", excerpt(description));
    type = static_cast<DType>(known - type_codes.begin());
    is_big_endian = description.starts_with('>');
  }

  void read_shape() {
    expect("(");
    list_until(")", [&] {
      const auto extent = parsed<int64_t>(take(rest_.find_first_not_of("0123456789")));
      if (!extent) refuse();
      shape.push_back(*extent);
      accept("L"); // Python 2's long integers
    });
    require_valid("its header", shape);
  }

  template <class Item> void list_until(std::string_view end, Item item) {
    while (!accept(end)) {
      item();
      if (!accept(",")) return expect(end);
    }
  }

  std::string_view string() {
    const std::string_view quote = accept("\"") ? "\"" : (expect("'"), "'");
    const std::string_view inside = take(rest_.find(quote));
    expect(quote);
    return inside;
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool accept(std::string_view word) {
    take(rest_.find_first_not_of(" \t\n"));
    return rest_.starts_with(word) && !take(word.size()).empty();
  }

  void expect(std::string_view word) {
    if (!accept(word)) refuse();
  }

  [[noreturn]] void refuse() const {
    fail<IoError>("its header is malformed at byte {}: {}", whole_.size() - rest_.size(),
                  excerpt(rest_));
  }

  std::string_view whole_;
  std::string_view rest_;
};

NpyHeader read_header(Input& input) {
  const std::string start = input.take(std::min(input.left(), std::ssize(npy_magic)));
  if (start != npy_magic)
    throw IoError(start.starts_with("PK") ? "it is an archive; use load_npz"
                                          : "it is not an npy file");
  const int major = input.take<std::uint8_t>();
  const int minor = input.take<std::uint8_t>();
  if (major < 1 || major > 3)
    fail<IoError>("it has version {}.{} of the format, and afx knows 1 to 3", major, minor);
  const int64_t length = major == 1 ? input.take<std::uint16_t>() : input.take<std::uint32_t>();
  input.require(length, "its header");
  if (length > mebibyte) throw IoError("its header is longer than 1 MiB");
  return NpyHeader(input.take(length));
}

template <int Size> void reverse_each(std::span<std::byte> bytes) {
  for (auto at = bytes.begin(); at != bytes.end(); at += Size) std::reverse(at, at + Size);
}

void make_native(const NpyHeader& header, std::span<std::byte> bytes) {
  if (header.type == DType::boolean)
    for (std::byte& truth : bytes) truth = std::byte{truth != std::byte{}};
  const int size = header.is_big_endian ? size_of(real_type(header.type)) : 1;
  if (size == 2) reverse_each<2>(bytes);
  if (size == 4) reverse_each<4>(bytes);
  if (size == 8) reverse_each<8>(bytes);
}

/// Version 1.0, padded so that the elements start at a multiple of 64 bytes.
std::string header_for(DType type, const Shape& shape) {
  const std::string dictionary =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                  size_of(type) == 1 ? '|' : '<', type_codes[static_cast<int>(type)], text(shape));
  const int64_t before = std::ssize(npy_magic) + 4;
  const int64_t length = ceil_div(before + std::ssize(dictionary) + 1, 64) * 64 - before;
  const std::string version_and_length{1, 0, static_cast<char>(length),
                                       static_cast<char>(length >> 8)};
  return fmt::format("{}{}{:<{}}\n", npy_magic, version_and_length, dictionary, length - 1);
}

/// `x` in a type that NumPy has, after its checks.
Value as_saved(const Value& x) {
  detail::verify(x);
  return x->type == DType::bfloat16 ? graph::cast(x, DType::float32) : x;
}

class NpyBytes : public Input {
public:
  NpyBytes(Value x, std::string header)
      : Input(std::ssize(header) + x->bytes()), x_(std::move(x)), piece_(std::move(header)),
        unread_(piece_) {}

private:
  void produce(std::span<std::byte> to) override {
    while (!to.empty()) {
      if (unread_.empty()) fetch();
      const std::size_t count = unread_.copy(reinterpret_cast<char*>(to.data()), to.size());
      unread_.remove_prefix(count);
      to = to.subspan(count);
    }
    if (left() > 0) return;
    x_ = {}; // An archive has many of these.
    std::string().swap(piece_);
  }

  void fetch() {
    if (fetched_ == 0) {
      graph::evaluate(x_);
      x_ = graph::reshape(x_, Shape(x_->size()));
      graph::evaluate(x_);
    }
    const int64_t count = std::min(x_->size() - fetched_, 4 * mebibyte / size_of(x_->type));
    piece_.resize(count * size_of(x_->type));
    graph::download(ops::narrowed(x_, 0, fetched_, count), piece_.data());
    fetched_ += count;
    unread_ = piece_;
  }

  Value x_;
  int64_t fetched_ = 0;
  std::string piece_;
  std::string_view unread_;
};

} // namespace

Value read_npy(Input& input) {
  const NpyHeader header = read_header(input);
  const int64_t size = header.shape.elements() * size_of(header.type);
  const std::string array = fmt::format("{} of shape {}", text(header.type), text(header.shape));
  input.require(size, array);
  if (input.left() > size)
    fail<IoError>("{} bytes follow its {}; an npy file holds one array, and an npz several",
                  input.left() - size, array);
  const Shape stored = header.is_column_major ? reversed(header.shape) : header.shape;
  Value x = graph::produce(header.type, stored, default_device(), [&](std::span<std::byte> bytes) {
    input.read(bytes);
    make_native(header, bytes);
  });
  return header.is_column_major ? graph::with_axes_reversed(std::move(x)) : x;
}

std::unique_ptr<Input> npy_bytes(const Value& x) {
  const Value saved = as_saved(x);
  return std::make_unique<NpyBytes>(saved, header_for(saved->type, saved->shape));
}

} // namespace afx::io

namespace afx {

detail::Value detail::npy_contents(DType type, const std::string& path) {
  return io::about_file("load_npy", path, [&] {
    const io::InputFile file(path);
    io::InputFile::Part all = file.from(0);
    return io::as_requested(io::read_npy(all), type);
  });
}

void detail::write_npy(const std::string& path, const Value& x) {
  io::about_file("save_npy", path, [&] {
    const Value saved = io::as_saved(x);
    io::OutputFile file(path);
    graph::inspect(saved, [&](std::span<const std::byte> bytes) {
      file.write(io::header_for(saved->type, saved->shape));
      file.write(io::as_text(bytes));
    });
    file.commit();
  });
}

} // namespace afx
