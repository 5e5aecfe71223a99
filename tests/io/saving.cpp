// What all the formats promise about the files that they replace.

#include "io/files.hpp"
#include "support/testing.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <locale>

namespace afx::test {
namespace {

namespace fs = std::filesystem;

using Save = void (*)(const std::string&, const Matrix<double>&);
constexpr std::array<Save, 4> savers{
    [](const std::string& path, const Matrix<double>& x) { save_csv(path, x); },
    [](const std::string& path, const Matrix<double>& x) { save_npy(path, x); },
    [](const std::string& path, const Matrix<double>& x) { save_npz(path, {{"x", x}}); },
    [](const std::string& path, const Matrix<double>& x) { save_matrix_market(path, x); }};

/// Writes past this many bytes of a file fail, as on a full disk.
class FileLimit {
public:
  explicit FileLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }
  FileLimit(const FileLimit&) = delete;
  FileLimit& operator=(const FileLimit&) = delete;

private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_CASE("a save that fails leaves the old file, and nothing else", "[io]") {
  const TemporaryFolder folder;
  const Matrix<double> x = sample({4096, 1});
  for (const Save save : savers) {
    const std::string path = folder.write("x", "old");
    const std::string message = message_of<IoError>([&] {
      const FileLimit limit(1000);
      save(path, x);
    });
    CHECK(lacks(message, {path, "too large"}) == "");
    CHECK_FAILS(LinalgError, save(path, inv(zeros<double>({2, 2}).matrix())), "singular");
    CHECK(folder.read("x") == "old");
    CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
    CHECK_FAILS(IoError, save(folder.path() / "absent/x", x), "No such file");
    CHECK_FAILS(IoError, save(folder.path(), x), "directory");
  }
}

TEST_CASE("a draft has no name, so a killed process leaves nothing", "[io]") {
  const TemporaryFolder folder;
  const bool has_unnamed_files{File(open(folder.path().c_str(), O_TMPFILE | O_WRONLY, 0600))};
  io::OutputFile file(folder.path() / "x");
  file.write("new");
  CHECK(fs::is_empty(folder.path()) == has_unnamed_files);
  file.commit();
  CHECK(folder.read("x") == "new");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a pipe gets the bytes that a file gets", "[io]") {
  const TemporaryFolder folder;
  const std::string pipe = folder.path() / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const File reader(open(pipe.c_str(), O_RDONLY | O_NONBLOCK));
  const Matrix<double> x{{1, 2.5}};
  for (const Save save : savers) {
    save(pipe, x);
    save(folder.path() / "x", x);
    CHECK(reader.read_all() == folder.read("x"));
  }
}

TEST_CASE("a saved file keeps its permissions and the links to it", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.write("x.csv", "old");
  const fs::perms mode = fs::perms::owner_all | fs::perms::group_write;
  fs::permissions(path, mode);
  fs::create_symlink("x.csv", folder.path() / "link");
  save_csv(folder.path() / "link", Vector<int>{1});
  CHECK(folder.read("x.csv") == "1\n");
  CHECK(fs::is_symlink(folder.path() / "link"));
  CHECK(fs::status(path).permissions() == mode);
}

TEST_CASE("files do not depend on the locale", "[io]") {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const TemporaryFolder folder;
  const std::locale before = std::locale::global({std::locale::classic(), new German()});
  save_csv(folder.path() / "x.csv", Vector<double>{1234.5});
  const double read = load_csv<double>(folder.path() / "x.csv").item();
  std::locale::global(before);
  CHECK(folder.read("x.csv") == "1234.5\n");
  CHECK(read == 1234.5);
}

} // namespace
} // namespace afx::test
