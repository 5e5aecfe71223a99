// Faulty files and conversions. tests/outside checks the formats themselves against NumPy.

#include "support/testing.hpp"

#include <numeric>

namespace afx::test {
namespace {

std::string npy_file(const std::string& dictionary, const std::string& data = "") {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dictionary.size()) + '\0' +
         dictionary + data;
}

TEST_CASE("load_npy converts, and loses nothing but a float's last digits", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x.npy";
  save_npy(path, Array<double>{1.5, -2});
  CHECK_VALUES(load_npy<double>(path), {1.5, -2});
  CHECK_VALUES(load_npy<float>(path), {1.5, -2});
  CHECK_VALUES(load_npy<c128>(path), {1.5, -2});
  CHECK_FAILS(IoError, load_npy<int>(path), "load_npy", "x.npy", "float64", "1 of its", "int32");
  save_npy(path, Array<double>{0x1p63, nan, 4});
  CHECK_FAILS(IoError, load_npy<int64_t>(path), "2 of its");
  save_npy(path, Array<int64_t>{-1, 255});
  CHECK_VALUES(load_npy<short>(path), {-1, 255});
  CHECK_FAILS(IoError, load_npy<std::uint64_t>(path), "1 of its");
  CHECK_FAILS(IoError, load_npy<bool>(path), "2 of its");
  save_npy(path, Array<c64>{c64(1, 2)});
  CHECK_FAILS(IoError, load_npy<float>(path), "imaginary");
  save_npy(path, Array<bf16>{0.5, 3e38});
  CHECK_VALUES(load_npy<bf16>(path), Array<bf16>{0.5, 3e38});
}

TEST_CASE("load_npy takes any spelling of a header, and names the fault of a bad one", "[io]") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& bytes) {
    return load_npy<int>(folder.write("x.npy", bytes));
  };
  const auto with = [](const std::string& type, const std::string& shape) {
    return npy_file("{'descr': " + type + ", 'fortran_order': False, 'shape': " + shape + "}",
                    "ab");
  };
  CHECK_VALUES(load(npy_file("{\"shape\":(2L,2L),'fortran_order':True,'descr':'u1',}", "\1\2\3\4")),
               {1, 3, 2, 4});
  CHECK_VALUES(load(with("'|b1'", "(2,)")), {1, 1});

  const Stats cost = cost_of([&] {
    CHECK_FAILS(IoError, load(with("'<i4'", "(1000000, 1000000)")), "cut short",
                "(1000000, 1000000)");
    CHECK_FAILS(IoError, load(with("'<i4'", "(4294967296, 4294967296)")), "2^56");
  });
  CHECK(cost.peak_bytes == 0);
  CHECK_FAILS(IoError, load(with("'u1'", "(1,)")), "1 bytes follow", "one array");
  CHECK_FAILS(IoError, load(with("'<i4'", "(-1,)")), "malformed");
  CHECK_FAILS(IoError, load(with("'u1'", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)")), "16 axes");
  CHECK_FAILS(IoError, load(with("'|O'", "(1,)")), "\"|O\"");
  CHECK_FAILS(IoError, load(with("[('a', '<i4')]", "(1,)")), "records");
  CHECK_FAILS(IoError, load(npy_file("{'descr': 'u1'}")), "malformed");
  CHECK_FAILS(IoError, load("1,2,3\n"), "not an npy file");
  CHECK_FAILS(IoError, load(std::string("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12)), "cut short");
  CHECK_FAILS(IoError, load(std::string("\x93NUMPY\4\0", 8)), "version 4.0");
}

TEST_CASE("an archive holds arrays of any types by name", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x.npz";
  const Matrix<float> weights = sample<float>({700, 600});
  for (const auto save : {save_npz, save_npz_compressed}) {
    save(path,
         {{"weights", weights.t()}, {"steps", Scalar<int>(7)}, {"none", zeros<bool>({0, 2})}});
    CHECK(npz_names(path) == std::vector<std::string>{"weights", "steps", "none"});
    CHECK(load_npz<float>(path, "weights").to_vector() == weights.t().to_vector());
    CHECK(load_npz<int>(path, "steps").item() == 7);
    CHECK(load_npz<bool>(path, "none").shape() == Shape{0, 2});
  }
  CHECK_FAILS(IoError, load_npz<int>(path, "bias"), "\"bias\"", "weights, steps, none");
  CHECK_FAILS(IoError, load_npy<int>(path), "load_npz");
  CHECK_FAILS(ValueError, save_npz(path, {{"a", weights}, {"a", weights}}), "two arrays");
}

TEST_CASE("an archive may be empty, or hold what looks like another", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x.npz";
  save_npz(path, {});
  CHECK(npz_names(path).empty());
  const std::string empty = folder.read("x.npz");
  const std::vector<std::uint8_t> bytes(empty.begin(), empty.end());
  save_npz(path, {{"x", from_host(bytes)}});
  CHECK(load_npz<std::uint8_t>(path, "x").to_vector() == bytes);
}

TEST_CASE("an array is saved in an archive piece by piece, without a copy", "[io]") {
  const TemporaryFolder folder;
  std::vector<int> values(2'500'000);
  std::iota(values.begin(), values.end(), 0);
  const Array<int> x = reshape(from_host(values), {500, 5000});
  eval(x);
  CHECK(cost_of([&] { save_npz(folder.path() / "x.npz", {{"x", x}}); }).peak_bytes == 0);
  CHECK((load_npz<int>(folder.path() / "x.npz", "x").to_vector() == values));
}

TEST_CASE("a member that claims more than its archive holds is refused at once", "[io]") {
  const TemporaryFolder folder;
  for (const auto save : {save_npz, save_npz_compressed}) {
    save(folder.path() / "x.npz", {{"x", Array<int>{1, 2}}});
    std::string bytes = folder.read("x.npz");
    bytes[bytes.rfind("PK\1\2") + 27] = '\x7F'; // The top byte of its size.
    CHECK_FAILS(IoError, load_npz<int>(folder.write("x.npz", bytes), "x"), "claims more");
  }
}

TEST_CASE("a damaged archive gives the right values or an IoError", "[io]") {
  const TemporaryFolder folder;
  const std::vector values{1, 2, 3, 3, 3, 3};
  for (const auto save : {save_npz, save_npz_compressed}) {
    save(folder.path() / "x.npz", {{"x", from_host(values)}});
    const std::string whole = folder.read("x.npz");
    int refusals = 0;
    for (std::size_t at = 0; at < whole.size(); ++at) {
      std::string flipped = whole;
      flipped[at] = static_cast<char>(flipped[at] ^ 0x41);
      for (const std::string& bytes : {flipped, whole.substr(0, at)}) try {
          const Array<int> loaded = load_npz<int>(folder.write("bad.npz", bytes), "x");
          CHECK(loaded.to_vector() == values);
        } catch (const IoError&) {
          ++refusals;
        }
    }
    CHECK(refusals > std::ssize(whole));
  }
}

} // namespace
} // namespace afx::test
