// Files as version 0.1.0 wrote them, byte for byte. Each must open whole.

#include "support/testing.hpp"

#include <boost/algorithm/hex.hpp>

#include <fstream>

namespace afx::test {
namespace {

std::string from_hex(const std::string& digits) { return boost::algorithm::unhex(digits); }

TEST_CASE("tables from version 0.1.0 load whole", "[io]") {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& text, const CsvOptions& options = {}) {
    return load_csv<double>(folder.write("x.csv", text), options);
  };
  CHECK_VALUES(load("0,1,2\n3,4,5\n"), {0, 1, 2, 3, 4, 5});
  CHECK_VALUES(load("0\n0.25\n0.5\n0.75\n1\n"), {0, 0.25, 0.5, 0.75, 1});
  CHECK_VALUES(load("0,1\n0.5,1.5\n1,2.5\n"), {0, 1, 0.5, 1.5, 1, 2.5});
  CHECK_VALUES(load("0,1\nnan,inf\n"), {0, 1, nan, inf});
  CHECK_VALUES(load("nan,nan\nnan,1\nnan,nan\nnan,2\n"), {nan, nan, nan, 1, nan, nan, nan, 2});
  CHECK_VALUES(load("\"\",a\n0,1.5\n1,2.5\n"), {0, 1.5, 1, 2.5});
  CHECK_VALUES(load("\"a b\";2nd\n1,2340;2\n"), {1.234, 2});
  CHECK_VALUES(load("\"1\",\"2\"\n\"3,5\",\"4\"\n"), {1, 2, 3.5, 4});
  CHECK_VALUES(load("1,5 2\n3 4,25\n"), {1.5, 2, 3, 4.25});
  // pandas writes these very bytes for a table of one row.
  CHECK_VALUES(load("0,1\n1.5,2.5\n", {.detect_header = false}), {0, 1, 1.5, 2.5});
}

TEST_CASE("archives from version 0.1.0 load whole", "[io]") {
  const auto [name, digits] = GENERATE(table<std::string, std::string>(
      {{"gr\u00F6\u00DFe",
        "504b03042d000008000000002100921f28e3ffffffffffffffff0b0014006772c3b6c39f652e6e7079010010"
        "0086000000000000008600000000000000934e554d5059010076007b276465736372273a20273c6932272c20"
        "27666f727472616e5f6f72646572273a2046616c73652c20277368617065273a2028332c292c207d20202020"
        "2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020"
        "2020202020202020202020200a0100feff0300504b01022d032d000008000000002100921f28e3ffffffffff"
        "ffffff0b001c000000000000000000a481ffffffff6772c3b6c39f652e6e7079010018008600000000000000"
        "86000000000000000000000000000000504b06062c000000000000002d002d00000000000000000001000000"
        "0000000001000000000000005500000000000000c300000000000000504b0607000000001801000000000000"
        "01000000504b0506000000000100010055000000c30000000000"},
       // Deflated, and with a name that libzip does not take for UTF-8.
       {"a\1",
        "504b03042d000008080000002100921f28e3ffffffffffffffff0600140061012e6e70790100100086000000"
        "000000004a000000000000009bec17ea1b10c9c850c650ad9e925a9c5ca46ea5a06e9369a4aea3a09e965f54"
        "529498179f5f94920a12774bcc294e058a17672416a402f91ac63a9a3a0ab50a14002e46867fff991900504b"
        "01022d032d000008080000002100921f28e3ffffffffffffffff06001c000000000000000000a481ffffffff"
        "61012e6e70790100180086000000000000004a000000000000000000000000000000504b06062c0000000000"
        "00002d002d000000000000000000010000000000000001000000000000005000000000000000820000000000"
        "0000504b060700000000d20000000000000001000000504b050600000000010001005000000082000000000"
        "0"}}));
  const TemporaryFolder folder;
  const std::string path = folder.write("x.npz", from_hex(digits));
  CHECK(npz_names(path) == std::vector{name});
  CHECK_VALUES(load_npz<short>(path, name), {1, -2, 3});
}

TEST_CASE("an archive loads whose directory's offset looks like its end record", "[large]") {
  constexpr int64_t size = 101'010'073;
  const TemporaryFolder folder;
  const std::string path = folder.write(
      "x.npz",
      from_hex(
          "504b03042d0000080000000021007cc22032ffffffffffffffff05001400612e6e707901001000194b050600"
          "000000194b050600000000934e554d5059010076007b276465736372273a20277c7531272c2027666f727472"
          "616e5f6f72646572273a2046616c73652c20277368617065273a20283130313031303037332c292c207d2020"
          "2020202020202020202020202020202020202020202020202020202020202020202020202020202020202020"
          "2020202020200a"));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) + size);
  std::ofstream(path, std::ios::app) << from_hex(
      "504b01022d032d0000080000000021007cc22032ffffffffffffffff05001c000000000000000000a481ffff"
      "ffff612e6e707901001800194b050600000000194b0506000000000000000000000000504b06062c00000000"
      "0000002d002d000000000000000000010000000000000001000000000000004f00000000000000504b050600"
      "000000504b0607000000009f4b05060000000001000000504b050600000000010001004f000000504b050600"
      "00");
  const auto x = load_npz<std::uint8_t>(path, "a");
  CHECK(x.shape() == Shape{size});
  CHECK(max(x).item() == 0);

  // libzip's header of a member is 20 bytes shorter.
  for (const int64_t count : {size, size + 20}) {
    save_npz(path, {{"a", zeros<std::uint8_t>({count})}});
    CHECK(load_npz<std::uint8_t>(path, "a").shape() == Shape{count});
  }
}

} // namespace
} // namespace afx::test
