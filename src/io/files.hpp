#pragma once

// Users' files. A failure is an IoError that gives only its cause, and about_file() adds the rest.

#include "support/file.hpp"
#include "support/float_mode.hpp"
#include "support/text.hpp"
#include "support/vocabulary.hpp"

#include <new>
#include <span>

namespace afx::io {

/// Runs `work` in the default floating-point mode, and names the operation and the file in its
/// errors.
template <class Work> auto about_file(const char* operation, const std::string& path, Work work) {
  const DefaultFloatMode mode;
  try {
    return work();
  } catch (const IoError& error) {
    fail<IoError>("{}: {}: {}", operation, path, error.what());
  } catch (const ShapeError& error) {
    fail<IoError>("{}: {}: {}", operation, path, error.what());
  } catch (const std::bad_alloc&) {
    fail<OutOfMemory>("{}: {}: the host has no room for it", operation, path);
  }
}

/// A short, printable form of a file's text, in quotes.
std::string excerpt(std::string_view text);

/// Bytes that are read in order, and whose number is known beforehand.
class Input {
public:
  virtual ~Input() = default;

  int64_t left() const { return left_; }
  /// Throws unless so many are left.
  void require(int64_t bytes, std::string_view what) const;
  void read(std::span<std::byte> to);
  std::string take(int64_t bytes);
  /// A little-endian number.
  template <std::unsigned_integral T> T take() {
    T number = 0;
    read(std::as_writable_bytes(std::span(&number, 1)));
    return number;
  }

protected:
  explicit Input(int64_t bytes) : left_(bytes) {}
  virtual void produce(std::span<std::byte> to) = 0;

private:
  int64_t left_;
};

class InputFile {
public:
  /// A pipe is read to its end at once.
  explicit InputFile(const std::string& path);

  class Part : public Input {
  public:
    /// Throws if it does not lie in the file.
    Part(const InputFile& file, std::uint64_t start, std::uint64_t bytes);

  private:
    void produce(std::span<std::byte> to) override;

    const InputFile& file_;
    int64_t position_;
  };

  const File& file() const { return file_; }
  int64_t size() const { return size_; }
  Part from(std::uint64_t start) const { return {*this, start, size_ - start}; }

private:
  File file_;
  int64_t size_;
};

/// A text file in UTF-8, without a byte-order mark.
std::string read_text(const std::string& path);
/// Removes the first line and its end, which is LF, CRLF or CR, and returns the line.
std::string_view take_line(std::string_view& text);

/// Replaces a file all at once when it is committed, and otherwise not at all. The file keeps its
/// permissions, and links to it stay links. A device or a pipe is simply written to.
class OutputFile {
public:
  /// Random access allows seek(). What is meant for a pipe then waits in memory for commit().
  enum class Access : std::uint8_t { sequential, random };

  explicit OutputFile(const std::string& path, Access access = Access::sequential);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::string_view bytes);
  int64_t position() const;
  /// As lseek() does.
  void seek(int64_t offset, int whence);
  void commit();

private:
  File open_draft();
  const File& written() const { return spool_ ? spool_ : file_; }
  void flush();

  std::filesystem::path target_;
  std::filesystem::path draft_; ///< The draft's name, while it has one.
  bool is_direct_ = false;      ///< `file_` is the target, and not a draft of it.
  File file_;
  File spool_;
  std::string pending_;
};

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

} // namespace afx::io
