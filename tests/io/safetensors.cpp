#include "support/testing.hpp"

namespace afx::test {
namespace {

std::string with_header(const std::string& header, const std::string& data) {
  std::string length(8, '\0');
  for (int i = 0; i < 4; ++i) length[i] = static_cast<char>(header.size() >> (8 * i));
  return length + header + data;
}

TEST_CASE("safetensors files are read as their format says", "[io]") {
  const TemporaryFolder folder;
  const std::string path =
      folder.write("model", with_header(R"({"__metadata__": {"format": "pt"},
                               "a": {"dtype": "I16", "shape": [2, 1], "data_offsets": [2, 6]},
                               "b": {"dtype": "BF16", "shape": [], "data_offsets": [0, 2]}}  )",
                                        std::string("\xC0\x3F\x01\x00\xFE\xFF", 6)));
  CHECK(safetensors_names(path) == std::vector<std::string>{"b", "a"});
  CHECK(load_safetensors<int>(path, "a").shape() == Shape{2, 1});
  CHECK_VALUES(load_safetensors<int>(path, "a"), {1, -2});
  CHECK_VALUES(load_safetensors<float>(path, "b"), {1.5});
  CHECK_FAILS(IoError, load_safetensors<float>(path, "c"), "c");
}

TEST_CASE("what is saved as safetensors loads whole", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "model";
  const auto x = sample({3, 4});
  save_safetensors(path, {{"mask \"é\"", x > 0}, {"x", x.t()}, {"none", zeros<bf16>({0, 2})}});
  CHECK_VALUES(load_safetensors<double>(path, "x"), x.t());
  CHECK_VALUES(load_safetensors<bool>(path, "mask \"é\""), x > 0);
  CHECK(load_safetensors<bf16>(path, "none").shape() == Shape{0, 2});
  CHECK_FAILS(Error, save_safetensors(path, {{"x", x}, {"x", x}}), "x");
  CHECK_VALUES(load_safetensors<double>(path, "x"), x.t());
}

TEST_CASE("a safetensors header that claims more than the file holds takes no memory", "[io]") {
  const TemporaryFolder folder;
  for (const std::string& bytes :
       {with_header(
            R"({"a": {"dtype": "F32", "shape": [1000000000], "data_offsets": [0, 4000000000]}})",
            "abcd"),
        with_header(R"({"a": {"dtype": "F32", "shape": [1000000000], "data_offsets": [0, 4]}})",
                    "abcd"),
        with_header(
            R"({"a": {"dtype": "U8", "shape": [4294967296, 4294967296], "data_offsets": [0, 0]}})",
            ""),
        with_header(R"({"a": {"dtype": "U8", "shape": [-1], "data_offsets": [1, 0]}})", "a"),
        std::string("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F{}")}) {
    const std::string path = folder.write("claims", bytes);
    CHECK(cost_of([&] {
            CHECK_FAILS(IoError, load_safetensors<float>(path, "a"), "claims");
          }).peak_bytes == 0);
  }
}

} // namespace
} // namespace afx::test
