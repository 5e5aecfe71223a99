#include "support/testing.hpp"

namespace afx::test {
namespace {

template <class T = double> Matrix<T> csv(const std::string& text, const CsvOptions& options = {}) {
  return load_csv<T>(TemporaryFolder().write("table.csv", text), options);
}

TEST_CASE("load_csv reads a table as people save it", "[io]") {
  const std::string text = GENERATE(
      as<std::string>(), "1,2.5\n-3,4000\n", "1,2.5\r\n-3,4e3", "1,2.5\r-3,4E+03\r",
      "1,2.5\r\r\n-3,4.0D3\r\r\n\x1A", "\xEF\xBB\xBF\"1\", +2.5\n\n-3 ,4000\n,\n \n",
      "# x, y\n1,2.5\n# more\n-3,4000\n", "x,y\n1,2.5\n-3,4000\n",
      "Report 2024\n\nx,y\nm,kg\n1,2.5\n-3,4000\n", "Sales; first quarter,\n,\nx,y\n1,2.5\n-3,4000",
      "2024-05-01\nx,y\n1,2.5\n-3,4000", "Title\nx,y,\n1,2.5,\n-3,4000,\n",
      "\"width,\n\"\"net\"\"\",\"a;b\"\n1,2.5\n-3,4000", "5\" disks\nx,y\n1,2.5\n-3,4000",
      "Gr\xF6\xDF"
      "e;L\xE4nge\n1;2,5\n-3;4000\n",
      "1;2,5\n-3;4.000\n", "1;2.5\n-3;4,000\n", "1;2,5\n\u22123;4\u00A0000,0\n",
      "1,2.5\n-3,\"4,000\"\n", "\"1,0\",\"2,5\"\n-3,4000\n", "x\ty\n1\t2,5\n\t\n-3\t4000\n",
      "1|2.5\n-3|4'000", "Trial run\n  1   2.5\n -3\t4000 \n", "sep=;\nx;y\n1;2.5\n-3;4000\n",
      ",x,y,,\n,1,2.5,,\n,-3,4000\n", "TRUE,2.5\n-3,4000\n",
      std::string("\xFF\xFE"
                  "1\0\t\0"
                  "2\0.\0"
                  "5\0\n\0-\0"
                  "3\0\t\0"
                  "4\0e\0"
                  "3\0",
                  26));
  INFO(text);
  const Matrix<float> table = csv<float>(text);
  CHECK(table.shape() == Shape{2, 2});
  CHECK_VALUES(table, {1, 2.5, -3, 4000});
}

TEST_CASE("missing values are NaN", "[io]") {
  CHECK_VALUES(csv("NA,1,\n,nan,-inf\n#N/A,null,\"\"\n"),
               {nan, 1, nan, nan, nan, -inf, nan, nan, nan});
  CHECK_VALUES(csv("a,b\n1,\n2,\n"), {1, nan, 2, nan});
  CHECK_VALUES(csv("1\t\t3\n"), {1, nan, 3});
  CHECK_VALUES(csv("x\n1\n\"\"\n\n3\n"), {1, nan, 3});
  CHECK_FAILS(IoError, csv<int>("1,2\n3,\n"), "line 2, column 2", "missing");
}

TEST_CASE("numbers keep their values", "[io]") {
  CHECK(csv<int64_t>("9007199254740993").item() == 9007199254740993);
  CHECK(csv<int64_t>("9007199254740993.0").item() == 9007199254740993);
  CHECK(csv<std::uint64_t>("18446744073709551615").item() == UINT64_MAX);
  CHECK(csv<float>("1.00000005960464477540").item() == std::nextafter(1.0F, 2.0F));
  CHECK_VALUES(csv<float>("1e60,-1e-60,1e-45"), {inf, -0.0, 0x1p-149});
  CHECK_VALUES(csv<int>("2.0,1e3,-0"), {2, 1000, 0});
  CHECK_VALUES(csv<bool>("1,false"), {1, 0});
  CHECK_VALUES(csv<float16>("0.5,70000"), {0.5, inf});
  CHECK_FAILS(IoError, csv<int>("1.5"), "int32");
  CHECK_FAILS(IoError, csv<std::uint8_t>("256"), "line 1, column 1", "uint8");
  CHECK_FAILS(IoError, csv<std::uint64_t>("-1"), "uint64");
  CHECK_FAILS(IoError, csv<bool>("2"), "bool");
}

TEST_CASE("what could mean two things is refused, and an option settles it", "[io]") {
  CHECK_FAILS(IoError, csv("1;2\n3;1.234\n"), "line 2, column 2", "CsvOptions::decimal");
  CHECK_VALUES(csv("3;1.234\n", {.decimal = ','}), {3, 1234});
  CHECK_VALUES(csv("3;1.234\n", {.decimal = '.'}), {3, 1.234});
  CHECK_FAILS(IoError, csv("3,\"1,234\"\n"), "line 1, column 2", "CsvOptions::decimal");
  CHECK_FAILS(IoError, csv("1,5;2\n2.5;3\n"), "line 2, column 1", "CsvOptions::decimal");

  for (const char* lone : {"x\n1,5\n2,25\n", "1,5\n2,05\n", "1,5\n2\n"})
    CHECK_FAILS(IoError, csv(lone), "line 2", "CsvOptions::decimal");
  CHECK_VALUES(csv("x\n1,5\n2,25\n", {.decimal = ','}), {1.5, 2.25});
  CHECK_VALUES(csv("x\n1,5\n2,25\n", {.delimiter = ','}), {1, 5, 2, 25});
  CHECK_VALUES(csv("1,5\n2,25\n"), {1, 5, 2, 25});

  CHECK_FAILS(IoError, csv("id,2019\n1,2\n"), "line 1, column 1", "skip_rows to 1");
  CHECK_VALUES(csv("id,2019\n1,2\n", {.skip_rows = 1}), {1, 2});
  CHECK_FAILS(IoError, csv(",0,1\n0,5,6\n"), "line 1", "skip_rows to 1", "detect_header");
  CHECK_VALUES(csv(",0,1\n0,5,6\n", {.detect_header = false}), {nan, 0, 1, 0, 5, 6});
  CHECK_FAILS(IoError, csv("x\n1\n", {.detect_header = false}), "line 1, column 1");

  const std::string labelled = "name;a;b\nrose;1;2,5\n\"lily; white\";3;4\n";
  CHECK_FAILS(IoError, csv(labelled), "line 2, column 1", "rose", "CsvOptions::columns");
  CHECK_VALUES(csv(labelled, {.columns = {2, 1}}), {2.5, 1, 4, 3});
  CHECK_FAILS(IoError, csv("1,2\n3,4\nTotal,6\n"), "line 3, column 1", "max_rows to 2");
  CHECK_VALUES(csv("1,2\n3,4\nTotal,6\n", {.max_rows = 2}), {1, 2, 3, 4});
}

TEST_CASE("a faulty row is never taken for a header or a comment", "[io]") {
  CHECK_FAILS(IoError, csv("1,x\n3,4\n"), "table.csv", "line 1, column 2", "\"x\"");
  CHECK_FAILS(IoError, csv("a,b\n1,x\nc,d\n3,4\n"), "line 2, column 2");
  CHECK_FAILS(IoError, csv("a,b\n5%,6%\n3,4\n"), "line 2, column 1");
  CHECK_FAILS(IoError, csv("1,2\n#DIV/0!,4\n"), "line 2, column 1", "#DIV/0!");
  CHECK_FAILS(IoError, csv("#REF!\n1\n"), "line 1, column 1");
  CHECK_FAILS(IoError, csv("\"a\nb\",c\n1,2\n3\n"), "line 4", "1 values", "2 are expected");
  CHECK_FAILS(IoError, csv("1,2\n3,4,5\n"), "line 2", "3 values");
  CHECK_FAILS(IoError, csv("1,2\n\"3,4\n"), "line 2, column 1");
  CHECK_FAILS(IoError, csv("name\nrose\nlily\n"), "line 2, column 1");
}

TEST_CASE("load_csv names what it cannot read", "[io]") {
  const TemporaryFolder folder;
  CHECK(csv("").shape() == Shape{0, 0});
  CHECK(csv("a,b\n").shape() == Shape{0, 2});
  CHECK_FAILS(IoError, csv(std::string("PK\3\4\0\0", 6)), "not UTF-8 text");
  CHECK_FAILS(IoError, csv("1,2\n", {.columns = {2}}), "line 1", "2 values");
  CHECK_FAILS(ValueError, csv("1", {.delimiter = '.'}), "delimiter");
  CHECK_FAILS(ValueError, csv("1", {.skip_rows = -1}), "negative");
  CHECK_FAILS(IoError, load_csv<double>(folder.path() / "absent.csv"), "absent.csv",
              "No such file");
  CHECK_FAILS(IoError, load_csv<double>(folder.path()), "directory");
}

TEST_CASE("save_csv round-trips exactly in every format", "[io]") {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x.csv";
  const auto survives = [&]<class T>(const Matrix<T>& x) {
    for (const char delimiter : {',', ';', '\t', ' '})
      for (const char decimal : {'.', ','}) {
        save_csv(path, x, {delimiter, decimal});
        INFO(folder.read("x.csv").substr(0, 80));
        CHECK(load_csv<T>(path).shape() == x.shape());
        CHECK_VALUES(load_csv<T>(path), x);
      }
  };
  survives(Matrix<double>{{nan, -0.0, inf}, {0.1, 5e-324, 1.7976931348623157e308}});
  survives(Matrix<double>{{1.234}, {12.345}});
  survives(Matrix<double>{{1, 2.5}});
  survives(Matrix<float>(sample<float>({30, 7})));
  survives(Matrix<float>{{7.038531e-26F}});
  survives(Matrix<bf16>{{0.1, 3e38}});
  survives(Matrix<std::int8_t>{{-128, 127}});

  save_csv(path, Vector<int>{1, 2}, {.header = {"a \"b\""}});
  CHECK(folder.read("x.csv") == "\"a \"\"b\"\"\"\n1\n2\n");
  CHECK_FAILS(ShapeError, save_csv(path, zeros<int>({2, 2}), {.header = {"a"}}), "1 names");
  CHECK_FAILS(ShapeError, save_csv(path, zeros<int>({2, 2, 2})), "(2, 2, 2)");
}

} // namespace
} // namespace afx::test
