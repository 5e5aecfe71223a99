#include "io/zip.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>

namespace afx::io {
namespace {

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr std::string_view member_tag = "PK\3\4";
constexpr std::string_view entry_tag = "PK\1\2";
constexpr std::string_view end_tag = "PK\5\6";
constexpr std::string_view wide_end_tag = "PK\6\6";
constexpr std::string_view locator_tag = "PK\6\7";
/// In place of a number that is given elsewhere in 64 bits.
constexpr U32 see_wide = 0xFFFF'FFFF;
constexpr U16 wide_numbers = 1;
constexpr U16 wide_version = 45;
/// No deflated stream grows more.
constexpr U64 greatest_ratio = 1032;

[[noreturn]] void damaged(std::string_view cause) {
  fail<IoError>("the archive is damaged: {}", cause);
}

void expect_tag(Input& input, std::string_view tag) {
  if (input.take(std::ssize(tag)) != tag) damaged("a record is not where it should be");
}

template <std::unsigned_integral... Numbers> std::string packed(Numbers... numbers) {
  std::string bytes;
  (bytes.append(as_text(std::as_bytes(std::span(&numbers, 1)))), ...);
  return bytes;
}

U32 checksum_after(U32 checksum, std::string_view bytes) {
  if (bytes.empty()) return checksum; // zlib starts afresh at a null pointer.
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// Where the directory starts, and how many entries it has.
std::pair<U64, U64> find_directory(const InputFile& file) {
  constexpr int64_t end_bytes = 22;
  constexpr int64_t locator_bytes = 20;
  const int64_t searched = std::min(file.size(), end_bytes + 0xFFFF); // A comment may follow.
  const std::size_t found = file.from(file.size() - searched).take(searched).rfind(end_tag);
  if (found == std::string::npos) throw IoError("it is not an npz archive, or it is cut short");
  const U64 end = file.size() - searched + found;

  if (end >= locator_bytes && file.from(end - locator_bytes).take(4) == locator_tag) {
    const U64 wide_end = file.from(end - 12).take<U64>();
    InputFile::Part record = file.from(wide_end);
    expect_tag(record, wide_end_tag);
    return {file.from(wide_end + 48).take<U64>(), file.from(wide_end + 32).take<U64>()};
  }
  return {file.from(end + 16).take<U32>(), file.from(end + 10).take<U16>()};
}

ZipMember read_entry(Input& input) {
  expect_tag(input, entry_tag);
  input.take(4); // versions
  const U16 flags = input.take<U16>();
  const U16 method = input.take<U16>();
  if ((flags & 1) != 0) throw IoError("the archive is encrypted");
  if (method != 0 && method != Z_DEFLATED)
    fail<IoError>("the archive is compressed by method {}, which is not deflate", method);
  input.take(4); // time

  ZipMember member{{}, method == Z_DEFLATED, input.take<U32>()};
  member.packed_bytes = input.take<U32>();
  member.bytes = input.take<U32>();
  const auto [name, extras, comment] =
      std::array{input.take<U16>(), input.take<U16>(), input.take<U16>()};
  input.take(8); // disk and attributes
  member.position = input.take<U32>();
  member.name = input.take(name);

  const int64_t after_extras = input.left() - extras;
  while (input.left() - after_extras >= 4) {
    const auto [kind, length] = std::array{input.take<U16>(), input.take<U16>()};
    const int64_t after = input.left() - length;
    for (U64* number : {&member.bytes, &member.packed_bytes, &member.position})
      if (kind == wide_numbers && *number == see_wide) *number = input.take<U64>();
    input.take(input.left() - after);
  }
  input.take(input.left() - after_extras + comment);
  return member;
}

class MemberInput : public Input {
public:
  MemberInput(const InputFile& file, U64 start, const ZipMember& member)
      : Input(static_cast<int64_t>(member.bytes)), member_(member),
        packed_(file, start, member.packed_bytes) {
    if (member.bytes > member.packed_bytes * (member.is_deflated ? greatest_ratio : 1))
      damaged("a member claims more than it can hold");
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  ~MemberInput() override { inflateEnd(&stream_); }
  MemberInput(const MemberInput&) = delete;
  MemberInput& operator=(const MemberInput&) = delete;

private:
  void produce(std::span<std::byte> to) override {
    if (member_.is_deflated) inflate_into(to);
    else packed_.read(to);
    checksum_ = checksum_after(checksum_, as_text(to));
    if (left() == 0 && checksum_ != member_.checksum) damaged("a checksum does not match");
  }

  void inflate_into(std::span<std::byte> to) {
    while (!to.empty()) {
      if (stream_.avail_in == 0) {
        piece_ = packed_.take(std::min(packed_.left(), mebibyte));
        stream_.next_in = reinterpret_cast<const Bytef*>(piece_.data());
        stream_.avail_in = piece_.size();
      }
      const auto room = static_cast<uInt>(std::min(std::ssize(to), 1024 * mebibyte));
      stream_.next_out = reinterpret_cast<Bytef*>(to.data());
      stream_.avail_out = room;
      const int status = inflate(&stream_, Z_NO_FLUSH);
      to = to.subspan(room - stream_.avail_out);
      if (status != Z_OK && !(status == Z_STREAM_END && to.empty()))
        damaged(stream_.msg != nullptr ? stream_.msg : "a member ends early");
    }
  }

  ZipMember member_;
  InputFile::Part packed_;
  z_stream stream_{};
  std::string piece_;
  U32 checksum_ = 0;
};

std::string deflated(std::span<const std::string_view> parts) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_streamp)> owner(&stream, deflateEnd);
  std::string out;
  const auto feed = [&](std::string_view piece, int flush) {
    stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream.avail_in = piece.size();
    do {
      out.resize(stream.total_out + mebibyte);
      stream.next_out = reinterpret_cast<Bytef*>(&out[stream.total_out]);
      stream.avail_out = mebibyte;
      deflate(&stream, flush);
    } while (stream.avail_out == 0);
  };
  for (const std::string_view part : parts)
    for (std::size_t at = 0; at < part.size(); at += mebibyte)
      feed(part.substr(at, mebibyte), Z_NO_FLUSH);
  feed({}, Z_FINISH);
  out.resize(stream.total_out);
  return out;
}

} // namespace

std::vector<ZipMember> list_zip(const InputFile& file) {
  const auto [start, count] = find_directory(file);
  InputFile::Part directory = file.from(start);
  std::vector<ZipMember> members;
  while (members.size() < count) members.push_back(read_entry(directory));
  return members;
}

std::unique_ptr<Input> open_member(const InputFile& file, const ZipMember& member) {
  InputFile::Part header = file.from(member.position);
  expect_tag(header, member_tag);
  header.take(22); // what the directory repeats
  const auto [name, extras] = std::array{header.take<U16>(), header.take<U16>()};
  return std::make_unique<MemberInput>(file, file.size() - header.left() + name + extras, member);
}

void ZipWriter::add(const std::string& name, std::span<const std::string_view> parts,
                    bool deflates) {
  U32 checksum = 0;
  U64 bytes = 0;
  for (const std::string_view part : parts) {
    checksum = checksum_after(checksum, part);
    bytes += part.size();
  }
  const std::string compressed = deflates ? deflated(parts) : "";
  const U64 packed_bytes = deflates ? compressed.size() : bytes;

  // A fixed date, so that the same arrays give the same file.
  constexpr U32 new_year_1980 = 0x0021'0000;
  constexpr U16 name_is_utf8 = 0x800;
  constexpr U32 readable_file = 0100644U << 16;
  const std::string common = packed(wide_version, name_is_utf8, U16(deflates ? Z_DEFLATED : 0),
                                    new_year_1980, checksum, see_wide, see_wide, U16(name.size()));
  directory_ += std::string(entry_tag) + packed(U16{0x300 + wide_version}) + common +
                packed(U16{28}, U16{}, U16{}, U16{}, readable_file, see_wide) + name +
                packed(wide_numbers, U16{24}, bytes, packed_bytes, U64(file_.size()));
  ++count_;

  file_.write(std::string(member_tag) + common + packed(U16{20}) + name +
              packed(wide_numbers, U16{16}, bytes, packed_bytes));
  if (deflates) return file_.write(compressed);
  for (const std::string_view part : parts) file_.write(part);
}

void ZipWriter::commit() {
  const U64 start = file_.size();
  const U64 bytes = directory_.size();
  file_.write(directory_);
  if (count_ > 0) // NumPy knows an empty archive by its first bytes.
    file_.write(std::string(wide_end_tag) +
                packed(U64{44}, wide_version, wide_version, U64{}, count_, count_, bytes, start) +
                std::string(locator_tag) + packed(U32{}, start + bytes, U32{1}));
  const auto count = static_cast<U16>(std::min<U64>(count_, 0xFFFF));
  const auto narrowed = [](U64 number) { return U32(std::min<U64>(number, see_wide)); };
  file_.write(std::string(end_tag) +
              packed(U32{}, count, count, narrowed(bytes), narrowed(start), U16{}));
  file_.commit();
}

} // namespace afx::io
