#include "engine/probe.hpp"

#include <fstream>

namespace afx::test {
namespace {

TEST_CASE("a second process compiles nothing, whatever happens to the cache", "[processes]") {
  const TemporaryFolder folder;
  const std::string settings = "AFX_CACHE_DIR='" + folder.path().string() + "/a $b; c'";
  CHECK(probe(settings) == compiled);
  CHECK(probe(settings) == cached);
  const std::vector<fs::path> entries = entries_in(folder.path());
  REQUIRE(entries.size() == 1);

  for (const std::uintmax_t size : {fs::file_size(entries[0]) / 2, std::uintmax_t{0}}) {
    fs::resize_file(entries[0], size);
    CHECK(probe(settings) == compiled);
  }
  std::fstream(entries[0]).seekp(300) << "damage";
  CHECK(probe(settings) == compiled);
  CHECK(probe(settings) == cached);

  fs::permissions(entries[0], fs::perms::others_write, fs::perm_options::add);
  CHECK(probe(settings) == compiled);
  fs::permissions(entries[0].parent_path(), fs::perms::owner_read | fs::perms::owner_exec);
  CHECK(probe(settings) == cached);
  fs::permissions(entries[0].parent_path(), fs::perms::all);
  CHECK(lacks(probe(settings), {"other users can write", compiled}) == "");
}

TEST_CASE("a kernel from another compiler is not reused", "[processes]") {
  const TemporaryFolder folder;
  const std::string settings = "AFX_DEVICE=cpu AFX_CACHE_DIR=" + folder.path().string() +
                               " AFX_CXX=" + (folder.path() / "cxx").string();
  for (const char* script : {"#!/bin/sh\nexec c++ \"$@\"\n", "#!/bin/sh\nexec c++ -O1 \"$@\"\n"}) {
    fs::permissions(folder.write("cxx", script), fs::perms::owner_all);
    CHECK(probe(settings) == compiled);
    CHECK(probe(settings) == cached);
  }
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
  CHECK(lacks(probe("AFX_MEMORY_LIMIT=0.1K AFX_DEBUG=2"), {"step by step", "total 83"}) == "");
  CHECK(lacks(probe("AFX_EVICTION=fifo"), {"AFX_EVICTION=fifo", "fewest_bytes"}) == "");
  CHECK(lacks(probe("AFX_TILE_DEVICES=cuda:1,"), {"AFX_TILE_DEVICES=cuda:1,", "a list"}) == "");
  CHECK(lacks(probe("AFX_EVICTION=lfu AFX_SYNCHRONOUS=1 AFX_POOLING=0"), {"total 83"}) == "");
}

#ifdef AFX_HAS_CUDA
TEST_CASE("a cache is warmed without a GPU, and then used read-only", "[processes]") {
  const TemporaryFolder folder;
  const std::string cache = "AFX_CACHE_DIR=" + folder.path().string();
  const bool has_gpu = default_device().is_cuda();
  const std::string description = devices().back().description;
  const std::size_t start = description.find("sm_");
  const std::string architecture =
      has_gpu ? description.substr(start, description.find(',', start) - start) : "sm_90";
  CHECK(probe(cache + " CUDA_VISIBLE_DEVICES= AFX_DEVICE=cpu AFX_WARM=" + architecture) ==
        compiled);
  CHECK(entries_in(folder.path() / architecture).size() == 1);
  fs::permissions(folder.path() / architecture, fs::perms::owner_write, fs::perm_options::remove);
  CHECK(probe(cache) == cached);
  fs::permissions(folder.path() / architecture, fs::perms::owner_write, fs::perm_options::add);

  CHECK(lacks(probe(cache + " AFX_WARM=hopper"), {"AFX_WARM=hopper", "sm_90"}) == "");
  CHECK(lacks(probe("AFX_WARM=sm_90 AFX_CACHE_DIR=" + folder.write("file", "")),
              {"cannot be warmed"}) == "");
}

TEST_CASE("a cache is warmed for sizes that only a GPU tells apart", "[processes]") {
  const TemporaryFolder folder;
  const auto plans_for_rows_of = [&](int64_t length) {
    const Array<float> x = counting<float>({64, length}).to(Device::cpu());
    eval(x);
    const ScopedOptions guard({.warm = "sm_90", .cache_dir = folder.path()});
    return cost_of([&] { eval(x / sum(x, 1, keepdims)); }).plans;
  };
  plans_for_rows_of(96);
  CHECK(entries_in(folder.path() / "sm_90").size() == 1);
  CHECK(plans_for_rows_of(512) == 0);
  CHECK(entries_in(folder.path() / "sm_90").size() == 2);
}
#endif

TEST_CASE("the command tells of the devices, and lists and clears the cache", "[processes]") {
  const TemporaryFolder folder;
  const std::string cache = "AFX_CACHE_DIR=" + folder.path().string();
  const auto afx = [&](const std::string& words) { return output_of(cache, "afx", words); };
  CHECK(lacks(output_of(cache + " CUDA_VISIBLE_DEVICES=", "afx", "info"),
              {"OpenBLAS", "cuda:0  not in use: ", folder.path()}) == "");
  CHECK(afx("cache size") == "0\n");
  probe(cache);
  CHECK(afx("cache size") == std::to_string(fs::file_size(entries_in(folder.path()).at(0))) + '\n');
  CHECK(lacks(afx("cache list"), {"1 kernel(s)"}) == "");
  const std::string bystander = folder.write("notes.txt", "mine");
  CHECK(lacks(afx("cache clear"), {"removed 1 file"}) == "");
  CHECK(entries_in(folder.path()) == std::vector<fs::path>{bystander});
  for (const char* words : {"", "frob", "cache", "cache clear all", "tune 8x8", "tune 1x8x8",
                            "tune 8x99999999999x99999999999", "info x"})
    CHECK(lacks(afx(words), {"failed", "usage"}) == "");
}

TEST_CASE("a damaged or foreign tuning table is ignored with a message", "[processes]") {
  const TemporaryFolder folder;
  const std::string cache = "AFX_CACHE_DIR=" + folder.path().string();
  const auto tune = [&] { return output_of(cache, "afx", "tune --type float32 5x6x7"); };
  CHECK(lacks(tune(), {"1 of 1", "float32", "5x6x7"}) == "");
  const fs::path table = entries_in(folder.path() / "tuning").at(0);
  const auto change = [&](const std::string& from, const std::string& to) {
    std::string text;
    std::getline(std::ifstream(table), text);
    std::ofstream(table) << text.replace(text.find(from), from.size(), to);
  };
  change("[5,6,7]", "[5,6,8]");
  CHECK(lacks(tune(), {"ignoring the tuning table", "damaged", "5x6x7"}) == "");
  change(" with ", " of old with ");
  CHECK(lacks(tune(), {"ignoring the tuning table", "it is for", "5x6x7"}) == "");
  fs::resize_file(table, 40);
  CHECK(lacks(tune(), {"damaged"}) == "");
  CHECK(tune().find("ignoring") == std::string::npos);
  CHECK(lacks(output_of(cache, "afx", "cache clear --tuning"), {"removed 1 file"}) == "");
}

} // namespace
} // namespace afx::test
