// libzip reads each member from a callback, which it calls a source, and writes the archive to
// another. That one leads to an OutputFile, so an archive is replaced as any other file is.

#include "io/zip.hpp"

#include <zip.h>

#include <deque>
#include <exception>

namespace afx::io {
namespace {

/// Answers libzip's commands. An exception cannot pass through C, so it waits in `failure`.
class Source {
public:
  explicit Source(std::exception_ptr& failure) : failure_(failure) {}
  virtual ~Source() = default;

  /// This object must outlive the result.
  zip_source_t* handle() {
    zip_source_t* source = zip_source_function_create(callback, this, nullptr);
    if (source == nullptr) throw std::bad_alloc();
    return source;
  }

private:
  virtual int64_t answer(zip_source_cmd_t command, void* data, std::size_t bytes) = 0;

  static zip_int64_t callback(void* self, void* data, zip_uint64_t bytes,
                              zip_source_cmd_t command) noexcept {
    auto& source = *static_cast<Source*>(self);
    if (command == ZIP_SOURCE_ERROR) {
      const zip_error_t error{.zip_err = ZIP_ER_CANCELLED, .sys_err = 0, .str = nullptr};
      return zip_error_to_data(&error, data, bytes);
    }
    try {
      return source.answer(command, data, bytes);
    } catch (...) {
      source.failure_ = std::current_exception();
      return -1;
    }
  }

  std::exception_ptr& failure_;
};

int64_t answer_size(void* data, int64_t size) {
  auto& status = *static_cast<zip_stat_t*>(data);
  status.size = size;
  status.valid |= ZIP_STAT_SIZE;
  return sizeof(status);
}

class MemberSource : public Source {
public:
  MemberSource(Input& contents, std::exception_ptr& failure)
      : Source(failure), contents_(contents), size_(contents.left()) {}

private:
  int64_t answer(zip_source_cmd_t command, void* data, std::size_t bytes) override {
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT: return answer_size(data, size_);
    case ZIP_SOURCE_READ:
      bytes = std::min<std::size_t>(bytes, contents_.left());
      contents_.read({static_cast<std::byte*>(data), bytes});
      return static_cast<int64_t>(bytes);
    default: return 0;
    }
  }

  Input& contents_;
  int64_t size_;
};

/// An archive that starts empty.
class ArchiveSource : public Source {
public:
  ArchiveSource(OutputFile& file, std::exception_ptr& failure) : Source(failure), file_(file) {}

private:
  int64_t answer(zip_source_cmd_t command, void* data, std::size_t bytes) override {
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: return answer_size(data, 0);
    case ZIP_SOURCE_TELL_WRITE: return file_.position();
    case ZIP_SOURCE_SEEK_WRITE: {
      const auto& [offset, whence] = *static_cast<const zip_source_args_seek_t*>(data);
      file_.seek(offset, whence);
      return 0;
    }
    case ZIP_SOURCE_WRITE:
      file_.write({static_cast<const char*>(data), bytes});
      return static_cast<int64_t>(bytes);
    default: return 0;
    }
  }

  OutputFile& file_;
};

void write_members(OutputFile& file, std::span<const ZipMember> members, bool deflates) {
  std::exception_ptr failure;
  ArchiveSource destination(file, failure);
  std::deque<MemberSource> sources;
  using Handle = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;

  Handle handle(destination.handle(), zip_source_free);
  ZipHandle archive(zip_open_from_source(handle.get(), ZIP_TRUNCATE, nullptr), zip_discard);
  if (!archive) throw std::bad_alloc();
  zip_source_keep(handle.get()); // Whatever takes a source takes over one reference to it.
  const auto checked = [&](int64_t result) {
    if (failure) std::rethrow_exception(failure);
    if (result < 0) fail<IoError>("it cannot be written: {}", zip_strerror(archive.get()));
    return result;
  };

  constexpr int numpy_level = 6;
  constexpr int new_year_1980 = 0x21;
  constexpr std::uint32_t readable_file = 0100644U << 16;
  for (const auto& [name, contents] : members) {
    const Handle source(sources.emplace_back(*contents, failure).handle(), zip_source_free);
    const int64_t index = checked(zip_file_add(archive.get(), name.c_str(), source.get(), 0));
    zip_source_keep(source.get());
    checked(zip_set_file_compression(archive.get(), index, deflates ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                     numpy_level));
    checked(zip_file_set_dostime(archive.get(), index, 0, new_year_1980, 0));
    checked(
        zip_file_set_external_attributes(archive.get(), index, 0, ZIP_OPSYS_UNIX, readable_file));
  }
  const int status = zip_close(archive.get());
  if (status == 0) std::ignore = archive.release();
  checked(status);
}

} // namespace

void write_zip(const std::string& path, std::span<const ZipMember> members, bool deflates) {
  OutputFile file(path, OutputFile::Access::random);
  // libzip writes no archive without members. That is an end record, with every count zero.
  if (members.empty()) file.write("PK\5\6" + std::string(18, '\0'));
  else write_members(file, members, deflates);
  file.commit();
}

} // namespace afx::io
