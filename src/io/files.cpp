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

/// A path that leads to an open file, even one that has no name.
std::string path_to(const File& file) { return fmt::format("/proc/self/fd/{}", file.descriptor()); }

std::filesystem::path draft_beside(const std::filesystem::path& target) {
  return target.parent_path() / fmt::format(".afx-draft-{:08x}", std::random_device()());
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

OutputFile::OutputFile(const std::string& path, Access access)
    : target_(path), file_(open_draft()),
      spool_(file_ && is_direct_ && access == Access::random ? File::in_memory() : File(-1)) {
  if (!file_) cannot_be("written");
}

File OutputFile::open_draft() {
  require_plain(target_);
  struct stat old{};
  const bool exists = stat(target_.c_str(), &old) == 0;
  is_direct_ = exists && !S_ISREG(old.st_mode);
  if (is_direct_) return File(open(target_.c_str(), O_WRONLY | O_CLOEXEC));
  if (exists ? access(target_.c_str(), W_OK) != 0 : errno != ENOENT) return File(-1);

  for (std::error_code ignored; std::filesystem::is_symlink(target_, ignored);)
    target_ = target_.parent_path() / std::filesystem::read_symlink(target_, ignored);
  const auto create = [&](const std::filesystem::path& path, int flags) {
    const mode_t mode = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
    File file(open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, mode));
    if (exists && file) fchmod(file.descriptor(), mode); // The umask is for new files.
    return file;
  };
  // A draft without a name vanishes if the process is killed. Some file systems have none.
  if (File unnamed = create(target_.parent_path() / ".", O_TMPFILE);
      unnamed && access(path_to(unnamed).c_str(), F_OK) == 0)
    return unnamed;
  draft_ = draft_beside(target_);
  return create(draft_, O_CREAT | O_EXCL);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (std::ssize(pending_) + std::ssize(bytes) > mebibyte) flush();
  if (std::ssize(bytes) <= mebibyte) pending_ += bytes;
  else if (!written().write_all(bytes)) cannot_be("written");
}

int64_t OutputFile::position() const {
  return lseek(written().descriptor(), 0, SEEK_CUR) + std::ssize(pending_);
}

void OutputFile::seek(int64_t offset, int whence) {
  flush();
  if (lseek(written().descriptor(), offset, whence) < 0) cannot_be("written");
}

void OutputFile::flush() {
  if (!written().write_all(pending_)) cannot_be("written");
  pending_.clear();
}

void OutputFile::commit() {
  flush();
  if (spool_) {
    const InputFile spooled(path_to(spool_));
    for (InputFile::Part rest = spooled.from(0); rest.left() > 0;)
      if (!file_.write_all(rest.take(std::min(rest.left(), mebibyte)))) cannot_be("written");
  }
  if (is_direct_) return;
  if (fsync(file_.descriptor()) != 0) cannot_be("written");
  if (draft_.empty()) { // Only rename() replaces a file, and it needs a name to start from.
    draft_ = draft_beside(target_);
    if (linkat(AT_FDCWD, path_to(file_).c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      cannot_be("written");
  }
  if (rename(draft_.c_str(), target_.c_str()) != 0) cannot_be("written");
  draft_.clear();
}

} // namespace afx::io
