#include "io/zip.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fcntl.h>
#include <zip.h>

namespace afx::io {
namespace {

[[noreturn]] void refuse_archive(zip_error_t* error) {
  const int code = zip_error_code_zip(error);
  const std::string cause = zip_error_strerror(error);
  zip_error_fini(error);
  if (code == ZIP_ER_MEMORY) throw std::bad_alloc();
  if (code == ZIP_ER_NOZIP) throw IoError("it is not an npz archive, or it is cut short");
  fail<IoError>("the archive cannot be read: {}", cause);
}

/// Null if that fails. The archive has a descriptor of its own.
zip_t* try_open(const File& file, zip_error_t& error) {
  const int descriptor = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  int code = ZIP_ER_OPEN;
  zip_t* archive = descriptor < 0 ? nullptr : zip_fdopen(descriptor, 0, &code);
  zip_error_init_with_code(&error, archive != nullptr ? ZIP_ER_OK : code);
  if (archive == nullptr) const File unused(descriptor);
  return archive;
}

/// afx 0.1.0 marked every name in the directory as UTF-8, and libzip refuses the whole archive if
/// one is not. This copy has no such marks.
File without_utf8_marks(const InputFile& file) {
  using namespace std::string_view_literals;
  std::string bytes = file.from(0).take(file.size());
  boost::replace_all(bytes, "PK\1\2-\3-\0\0\x08"sv, "PK\1\2-\3-\0\0\0"sv);
  File copy = File::in_memory();
  if (!copy.write_all(bytes)) throw std::bad_alloc();
  return copy;
}

ZipHandle open_archive(const InputFile& file) {
  zip_error_t error;
  zip_t* archive = try_open(file.file(), error);
  if (zip_error_code_zip(&error) == ZIP_ER_INCONS)
    archive = try_open(without_utf8_marks(file), error);
  if (archive == nullptr) refuse_archive(&error);
  return {archive, zip_discard};
}

class MemberInput : public Input {
public:
  MemberInput(zip_t* archive, const zip_stat_t& member)
      : Input(static_cast<int64_t>(member.size)),
        file_(zip_fopen_index(archive, member.index, 0), zip_fclose) {
    if (!file_) refuse_archive(zip_get_error(archive));
  }

private:
  void produce(std::span<std::byte> to) override {
    while (!to.empty()) {
      const int64_t count = read_some(to.first(std::min(std::ssize(to), mebibyte)));
      if (count == 0) throw IoError("the archive is damaged: a member ends early");
      to = to.subspan(count);
    }
    // libzip compares the checksum when it is asked for a byte past the end.
    if (std::byte extra{}; left() == 0 && read_some({&extra, 1}) > 0)
      throw IoError("the archive is damaged: a member is longer than it claims");
  }

  int64_t read_some(std::span<std::byte> to) {
    const int64_t count = zip_fread(file_.get(), to.data(), to.size());
    if (count < 0) refuse_archive(zip_file_get_error(file_.get()));
    return count;
  }

  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

} // namespace

ZipReader::ZipReader(const std::string& path) : file_(path), archive_(open_archive(file_)) {}

std::vector<std::string> ZipReader::names() const {
  std::vector<std::string> names(zip_get_num_entries(archive_.get(), 0));
  for (std::size_t i = 0; i < names.size(); ++i) {
    const char* name = zip_get_name(archive_.get(), i, ZIP_FL_ENC_RAW);
    if (name == nullptr) refuse_archive(zip_get_error(archive_.get()));
    names[i] = name;
  }
  return names;
}

std::unique_ptr<Input> ZipReader::open(int64_t index) const {
  zip_stat_t member;
  if (zip_stat_index(archive_.get(), index, 0, &member) != 0)
    refuse_archive(zip_get_error(archive_.get()));
  if (member.encryption_method != ZIP_EM_NONE) throw IoError("the archive is encrypted");
  // Other methods have no useful bound on what a member can hold.
  if (member.comp_method != ZIP_CM_STORE && member.comp_method != ZIP_CM_DEFLATE)
    fail<IoError>("the archive is compressed by method {}, which is not deflate",
                  member.comp_method);
  const std::uint64_t greatest_ratio = member.comp_method == ZIP_CM_DEFLATE ? 1032 : 1;
  if (std::cmp_greater(member.comp_size, file_.size()) ||
      member.size > member.comp_size * greatest_ratio)
    throw IoError("the archive is damaged: a member claims more than it can hold");
  return std::make_unique<MemberInput>(archive_.get(), member);
}

} // namespace afx::io
