#include "fuzz/readers.hpp"

#include "jit/tune/table.hpp"
#include "runtime/disk_cache.hpp"
#include "support/folder.hpp"

#include <afx/afx.hpp>

#include <nlohmann/json.hpp>

#include <functional>

namespace afx::test {
namespace {

using Samples = std::vector<std::string>;

const TemporaryFolder& scratch() {
  static const TemporaryFolder folder;
  return folder;
}

template <class Write> std::string written_by(Write write) {
  write(scratch().path() / "sample");
  return scratch().read("sample");
}

bool is_taken(const std::function<void()>& load) {
  try {
    load();
    return true;
  } catch (const IoError&) {
    return false;
  } catch (const OutOfMemory&) { // A few entries can stand for a huge matrix.
    return false;
  }
}

Samples npy_samples() {
  return {written_by([](const auto& path) { save_npy(path, Matrix<float>{{1, 2, 3}, {4, 5, 6}}); }),
          written_by([](const auto& path) { save_npy(path, Scalar<bool>(true)); }),
          std::string("\x93NUMPY\2\0\x39\0\0\0", 12) +
              "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 1)}\nabcd"};
}

bool read_npy(const std::string& bytes) {
  const std::string path = scratch().write("input", bytes);
  is_taken([&] { eval(load_npy<short>(path)); });
  return is_taken([&] { eval(load_npy<std::complex<double>>(path)); });
}

Samples npz_samples() {
  const NamedArrays arrays{{"a", Array<int>{1, 2, 2, 2}}, {"b", Scalar<double>(0.5)}};
  return {written_by([&](const auto& path) { save_npz(path, arrays); }),
          written_by([&](const auto& path) { save_npz_compressed(path, arrays); })};
}

bool read_npz(const std::string& bytes) {
  const std::string path = scratch().write("input", bytes);
  return is_taken([&] {
    for (const std::string& name : npz_names(path)) eval(load_npz<double>(path, name));
  });
}

Samples safetensors_samples() {
  return {written_by([](const auto& path) {
    save_safetensors(path, {{"a", Array<int>{1, 2, 2, 2}}, {"b", Scalar<bool>(true)}});
  })};
}

bool read_safetensors(const std::string& bytes) {
  const std::string path = scratch().write("input", bytes);
  return is_taken([&] {
    for (const std::string& name : safetensors_names(path))
      eval(load_safetensors<double>(path, name));
  });
}

Samples csv_samples() {
  return {"a,b\n1,2.5\n3,NA\n",
          "\xEF\xBB\xBFTitle\r\n\r\n\"x\"\"\";y\r\n1.000,5;\"-2e3\"\r\n",
          ",x,y,\n,m,kg,\n,1,2,\n,,,\n",
          "id,2001,2002\n1,1.5,2.5\n",
          "\"0\"\t\"1\"\n1\t2\n3\t4\n",
          "# note\n1\t2\n\ninf\ttrue\n",
          " 1  2D0\r 3 \u22124\r",
          std::string("\xFF\xFE"
                      "1\0,\0"
                      "2\0\n\0",
                      10)};
}

bool read_csv(const std::string& bytes) {
  const std::string path = scratch().write("input", bytes);
  is_taken([&] {
    eval(load_csv<std::int8_t>(path,
                               {.delimiter = ' ', .decimal = ',', .skip_rows = 1, .columns = {1}}));
  });
  is_taken([&] {
    eval(load_csv<float>(path, {.columns = {1}, .comment = '%', .keep_empty_rows = true}));
  });
  return is_taken([&] { eval(load_csv<double>(path)); });
}

Samples market_samples() {
  return {"%%MatrixMarket matrix array real skew-symmetric\n% note\n2 2\n4\n",
          "%%MatrixMarket matrix coordinate complex hermitian\n3 3 2\n1 1 2 0\n3 1 1.5 -1\n",
          "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n",
          "%%MatrixMarket matrix coordinate integer general\n2 3 2\n1 3 7\n1 3 -2\n"};
}

bool read_market(const std::string& bytes) {
  const std::string path = scratch().write("input", bytes);
  is_taken([&] { load_matrix_market<int>(path); });
  is_taken([&] { load_sparse_matrix_market<float>(path); });
  return is_taken([&] { load_matrix_market<std::complex<double>>(path); });
}

Samples cache_samples() {
  runtime::DiskCache(scratch().path(), "arch").store("key", "some\ncode");
  return {scratch().read("arch/key.kernel")};
}

bool read_cache_entry(const std::string& bytes) {
  const runtime::DiskCache cache(scratch().path(), "arch");
  scratch().write("arch/key.kernel", bytes);
  const auto code = cache.find("key");
  if (!code) return false;
  cache.store("key", *code); // The fuzzer learns checksums from comparisons, so any code can pass.
  if (scratch().read("arch/key.kernel") != bytes) throw std::logic_error("damage was not seen");
  return true;
}

jit::Case tuned() { return {"gemm", {64, 32, 8}}; }

Samples table_samples() {
  jit::Table table(scratch().path(), "fresh");
  table.add(tuned(), {{.tile = {16, 32}}, 1, 2});
  table.add({"gemm", {70, 32, 8}}, {{.algorithm = {1, 2}}, 1, 2});
  table.add({"kernel", {1000}}, {{.launch = {256, 2}}, 1, 2});
  return {scratch().read("fresh.json")};
}

bool read_table(const std::string& bytes) {
  // The checksum is put right, or nothing would get past it.
  auto file = nlohmann::json::parse(bytes, [](int depth, auto, auto&) { return depth < 8; }, false);
  const bool has_entries = file.is_object() && file.contains("entries");
  if (has_entries) file["checksum"] = runtime::digest("fresh" + file["entries"].dump());
  scratch().write("fresh.json", has_entries ? file.dump() : bytes);

  jit::Table table(scratch().path(), "fresh");
  table.choice_for({"gemm", {66, 32, 8}});
  table.add({"kernel", {1001}}, {});
  return table.has(tuned());
}

} // namespace

const std::vector<Reader>& readers() {
  static const std::vector<Reader> all{{"npy", npy_samples, read_npy},
                                       {"npz", npz_samples, read_npz},
                                       {"safetensors", safetensors_samples, read_safetensors},
                                       {"csv", csv_samples, read_csv},
                                       {"market", market_samples, read_market},
                                       {"cache", cache_samples, read_cache_entry},
                                       {"table", table_samples, read_table}};
  return all;
}

} // namespace afx::test
