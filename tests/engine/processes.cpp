#include "support/testing.hpp"

#include <cstdio>
#include <fstream>

namespace afx::test {
namespace {

namespace fs = std::filesystem;

/// Runs the probe under `env <settings>`, and returns all that it prints.
std::string probe(const std::string& settings) {
  const fs::path program = fs::read_symlink("/proc/self/exe").replace_filename("afx-test-probe");
  const std::string command = "env " + settings + " '" + program.string() + "' 2>&1";
  std::FILE* pipe = popen(command.c_str(), "r");
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  return pclose(pipe) == 0 ? output : "failed: " + output;
}

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_regular_file()) files.push_back(entry);
  return files;
}

const std::string compiled = "total 83, compiled 1, from disk 0, launched 1\n";
const std::string cached = "total 83, compiled 0, from disk 1, launched 1\n";
const std::string interpreted = "total 83, compiled 0, from disk 0, launched 1\n";

TEST_CASE("a second process compiles nothing, whatever happens to the cache", "[processes]") {
  const TemporaryFolder folder;
  const std::string settings = "AFX_CACHE_DIR='" + folder.path().string() + "/a $b; c'";
  CHECK(probe(settings) == compiled);
  CHECK(probe(settings) == cached);
  const std::vector<fs::path> entries = entries_in(folder.path());
  REQUIRE(entries.size() == 1);

  fs::resize_file(entries[0], fs::file_size(entries[0]) / 2);
  CHECK(probe(settings) == compiled);
  std::fstream(entries[0]).seekp(300) << "damage";
  CHECK(probe(settings) == compiled);
  CHECK(probe(settings) == cached);

  fs::permissions(entries[0].parent_path(), fs::perms::owner_read | fs::perms::owner_exec);
  CHECK(probe(settings) == cached);
  fs::permissions(entries[0].parent_path(), fs::perms::all);
  CHECK(lacks(probe(settings), {"other users can write", compiled}) == "");
}

TEST_CASE("no usable cache folder is no obstacle", "[processes]") {
  const TemporaryFolder folder;
  CHECK(probe("-u AFX_CACHE_DIR -u HOME -u XDG_CACHE_HOME") == compiled);
  CHECK(probe("AFX_CACHE_DIR=" + folder.write("file", "")) == compiled);
  CHECK(probe("-u AFX_CACHE_DIR XDG_CACHE_HOME=" + folder.path().string()) == compiled);
  CHECK(entries_in(folder.path() / "afx").size() == 1);
}

TEST_CASE("without a working compiler the CPU interprets", "[processes]") {
  CHECK(probe("AFX_DEVICE=cpu AFX_CXX=no-such-compiler") == interpreted);
  CHECK(probe("-u AFX_CXX AFX_DEVICE=cpu PATH=/nowhere") == interpreted);
  CHECK(lacks(probe("AFX_DEVICE=cpu AFX_CXX=false"),
              {"interpreter", "could not compile", interpreted}) == "");
}

TEST_CASE("the environment sets the options", "[processes]") {
  CHECK(lacks(probe("AFX_FUSION=0"), {"total 83", "launched 4"}) == "");
  CHECK(lacks(probe("AFX_DEBUG=4"), {"plan on", "afx: kernel", "struct Args", "over scope 1"}) ==
        "");
  CHECK(lacks(probe("-u AFX_DEVICE CUDA_VISIBLE_DEVICES="), {"total 83"}) == "");
  CHECK(lacks(probe("AFX_DEVICE=cuda CUDA_VISIBLE_DEVICES="), {"failed"}) == "");
  CHECK(lacks(probe("AFX_DEVICE=gpu"), {"AFX_DEVICE=gpu", "cuda:N"}) == "");
  CHECK(lacks(probe("AFX_MEMORY_LIMIT=lots"), {"AFX_MEMORY_LIMIT=lots", "512M"}) == "");
  CHECK(lacks(probe("AFX_MEMORY_LIMIT=0.25K"), {"memory limit of 256 B"}) == "");
}

} // namespace
} // namespace afx::test
