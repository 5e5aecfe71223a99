#include "io/files.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <memory>
#include <random>

namespace afx::io {
namespace {

static_assert(std::endian::native == std::endian::little);

[[noreturn]] void cannot_be(const char* done) {
  fail<IoError>("it cannot be {}: {}", done, last_error());
}

void require_plain(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw IoError("its name has a null character");
}

File opened_to_seek(const std::string& path) {
  require_plain(path);
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.descriptor(), &status) != 0) cannot_be("read");
  if (S_ISREG(status.st_mode) && status.st_size > 0) return file;
  const auto contents = file.read_all();
  File copy = File::in_memory();
  if (!contents || !copy || !copy.write_all(*contents)) cannot_be("read");
  return copy;
}

std::string from_utf16(std::string wide) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"),
                                                          iconv_close);
  std::string narrow(wide.size() / 2 * 3, '\0');
  char* from = wide.data();
  char* to = narrow.data();
  std::size_t unread = wide.size();
  std::size_t room = narrow.size();
  if (iconv(converter.get(), &from, &unread, &to, &room) == std::size_t(-1)) cannot_be("decoded");
  narrow.resize(narrow.size() - room);
  return narrow;
}

} // namespace

std::string excerpt(std::string_view text) {
  std::size_t length = std::min<std::size_t>(text.size(), 40);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;
  std::string shown(text.substr(0, length));
  std::replace_if(shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return fmt::format("\"{}{}\"", shown, length < text.size() ? "..." : "");
}

void Input::require(int64_t bytes, std::string_view what) const {
  if (bytes < 0 || bytes > left_)
    fail<IoError>("it is cut short: {} takes {} bytes, and {} are left", what, bytes, left_);
}

void Input::read(std::span<std::byte> to) {
  require(std::ssize(to), "the next part");
  left_ -= std::ssize(to);
  if (!to.empty()) produce(to);
}

std::string Input::take(int64_t bytes) {
  require(bytes, "the next part");
  std::string taken(bytes, '\0');
  read(std::as_writable_bytes(std::span(taken)));
  return taken;
}

InputFile::InputFile(const std::string& path)
    : file_(opened_to_seek(path)), size_(lseek(file_.descriptor(), 0, SEEK_END)) {}

InputFile::Part::Part(const InputFile& file, std::uint64_t start, std::uint64_t bytes)
    : Input(static_cast<int64_t>(bytes)), file_(file), position_(static_cast<int64_t>(start)) {
  if (std::cmp_greater(start, file.size()) || bytes > file.size() - start)
    fail<IoError>("it is cut short: it refers to more than its {} bytes", file.size());
}

void InputFile::Part::produce(std::span<std::byte> to) {
  while (!to.empty()) {
    const ssize_t count = pread(file_.file_.descriptor(), to.data(), to.size(), position_);
    if (count == 0) throw IoError("it shrank while it was being read");
    if (count < 0 && errno != EINTR) cannot_be("read");
    to = to.subspan(std::max<ssize_t>(count, 0));
    position_ += std::max<ssize_t>(count, 0);
  }
}

std::string read_text(const std::string& path) {
  const InputFile file(path);
  std::string contents = file.from(0).take(file.size());
  if (contents.starts_with("\xFF\xFE") || contents.starts_with("\xFE\xFF"))
    contents = from_utf16(std::move(contents));
  if (contents.starts_with("\xEF\xBB\xBF")) contents.erase(0, 3);
  if (contents.find('\0') != std::string::npos)
    throw IoError("it has null bytes, so it is not UTF-8 text");
  if (contents.ends_with('\x1A')) contents.pop_back(); // DOS's end of a file
  return contents;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.begin(), std::find_if(text.begin(), text.end(), [](char c) {
                                return c == '\n' || c == '\r';
                              }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  return line;
}

OutputFile::OutputFile(const std::string& path) : target_(path), file_(open_draft()) {
  if (!file_) cannot_be("written");
}

int OutputFile::open_draft() {
  require_plain(target_);
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return open(target_.c_str(), O_WRONLY | O_CLOEXEC);
  if (exists ? access(target_.c_str(), W_OK) != 0 : errno != ENOENT) return -1;

  for (std::error_code ignored; std::filesystem::is_symlink(target_, ignored);)
    target_ = target_.parent_path() / std::filesystem::read_symlink(target_, ignored);
  draft_ = target_.parent_path() / fmt::format(".afx-draft-{:08x}", std::random_device()());
  const mode_t mode = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  const int descriptor = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (exists && descriptor >= 0) fchmod(descriptor, mode); // The umask is for new files.
  return descriptor;
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  size_ += std::ssize(bytes);
  if (std::ssize(pending_) + std::ssize(bytes) > mebibyte) flush();
  if (std::ssize(bytes) <= mebibyte) pending_ += bytes;
  else if (!file_.write_all(bytes)) cannot_be("written");
}

void OutputFile::flush() {
  if (!file_.write_all(pending_)) cannot_be("written");
  pending_.clear();
}

void OutputFile::commit() {
  flush();
  if (draft_.empty()) return;
  if (fsync(file_.descriptor()) != 0 || rename(draft_.c_str(), target_.c_str()) != 0)
    cannot_be("written");
  draft_.clear();
}

} // namespace afx::io
