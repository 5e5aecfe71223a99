// libFuzzer's entry points. The last argument is the corpus: a folder with the name of a reader.

#include "fuzz/readers.hpp"

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>

namespace {
const afx::test::Reader* chosen = nullptr;
} // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path last = (*argv)[*argc - 1];
  const bool is_one_input = is_regular_file(last);
  const std::filesystem::path corpus = is_one_input ? last.parent_path() : last;
  const auto& all = afx::test::readers();
  chosen = &all.at(std::ranges::find(all, corpus.filename().string(), &afx::test::Reader::name) -
                   all.begin());
  create_directories(corpus);
  for (int count = 0; const std::string& sample : chosen->samples())
    std::ofstream(corpus / ("sample-" + std::to_string(count++))) << sample;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
  chosen->read({bytes, bytes + count});
  return 0;
}
