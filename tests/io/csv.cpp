#include "support/testing.hpp"

#include <fmt/format.h>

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
      "1,2.5\n-3,\"4,000\"\n", "\"1,0\",\"2,5\"\n-3,4000\n", "x\ty\n1\t2,5\n-3\t4000\n\t\n",
      "1|2.5\n-3|4'000", "Trial run\n  1   2.5\n -3\t4000 \n", "sep=;\nx;y\n1;2.5\n-3;4000\n",
      ",x,y,,\n,1,2.5,,\n,-3,4000\n", "TRUE,2.5\n-3,4000\n", "1.0d0 0.25D+01\n -3. 0.4+004\n",
      "*****\nTitle\n*****\nx y\n---- ----\n1 2.5\n-3 4000\n",
      "Sales, north\ntime,mass\n1,2.5\n-3,4000", "x,y\n-,[kg]\n1,2.5\n-3,4000",
      "x,y\n% note\n1,2.5\n  # more\n-3,4000", "1st,2nd\n1,2.5\n-3,4000",
      "\"10\",\"7\"\n1,2.5\n-3,4000", "1,2.5,\n-3,4000\n", "x\ty\n1 2.5\n-3\t4000\n",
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
  CHECK_FAILS(IoError, csv("\"a\nb\",c\n1,2\n3\n"), "line 4", "1 value,", "2 are expected");
  CHECK_FAILS(IoError, csv("1,2\n3,4,5\n"), "line 2", "3 values");
  CHECK_FAILS(IoError, csv("1,2\n\"3,4\n"), "line 2, column 1");
  CHECK_FAILS(IoError, csv("name\nrose\nlily\n"), "line 2, column 1");
}

TEST_CASE("a first row of words for values is never taken for more of the header", "[io]") {
  for (const std::string row :
       {"-,-", "--,--", ".,.", "\u2014,\u2014", "1.5kg,2kg", "1 m,2 m", "<1,<1", "$1,$2",
        "USD 5,USD 6", "n.d.,n.d.", "low,high", "ERR,ERR", "oops"})
    CHECK_FAILS(IoError, csv("a,b\n" + row + "\n3,4\n"), "line 2");
  for (const std::string cell : {"-", "2kg", "missing", "about 2.5"})
    CHECK_FAILS(IoError, csv("a\n" + cell + "\n3\n"), "line 2, column 1");
  for (const std::string row : {"-,-", "1.5kg,2kg", "***,***", "#NV,2"})
    CHECK_FAILS(IoError, csv(row + "\n3,4\n"), "line 1, column 1");
  CHECK_FAILS(IoError, csv("n,a,b\nrose,-,-\nlily,3,4\n", {.columns = {1, 2}}), "line 2, column 2");
  CHECK_VALUES(csv("Title,,\nn,a,b\nrose,,\nlily,3,4\n", {.columns = {1, 2}}), {nan, nan, 3, 4});
}

TEST_CASE("a first row that may be a header of numbers is refused", "[io]") {
  const std::string text =
      GENERATE(as<std::string>(), "0,1,2\n1.5,2.5,3.5\n", "0\n1.5\n2.5\n", "2019\n1.5\n",
               "0;1\n1,5;2,0\n", "0\t1\n7\t2.0\n", "0,1\n,2.5\n1.0,\n", "0,1\nTrue,False\n",
               "0,1\n0,1.5\n", "2019,2020\n1.5,2\n3,4.5\n", "2020 2015 2010\n1.5 2.5 3.5\n",
               "10,20,30\n.1,.2,.3\n.1,.2,.3\n.1,.2,.3\n.1,.2,.3\n", ",2019,2020\n0,15,25\n",
               ",0.5,0.7\n0,1.5,2.5\n1,3.5,4.5\n");
  INFO(text);
  const int64_t lines = std::ranges::count(text, '\n');
  CHECK_FAILS(IoError, csv(text), "line 1", "skip_rows to 1", "detect_header to false");
  CHECK(csv(text, {.skip_rows = 1}).shape()[0] == lines - 1);
  CHECK(csv(text, {.detect_header = false}).shape()[0] == lines);
  CHECK_FAILS(IoError, csv("# note\n" + text), "line 2", "skip_rows to 2");
}

TEST_CASE("a first row of whole numbers is data unless it runs as names do", "[io]") {
  for (const std::string text :
       {"0,1,2\n3,4,5\n", "0\n1\n2\n", "0,1,2\n", "2019,2020\n15,25\n", "3,7,2\n1.5,2.5,3.5\n",
        "1,2,3\n4.5,5.5,6.5\n", "0,0\n1.5,2.5\n", "0.0,1.0\n1.5,2.5\n", "2000\n1500.5\n",
        "2000,2100\n1999.5,2099.5\n", "0\n0.5\n1\n", ",2.5,3.5\n4.5,5.5,6.5\n"}) {
    INFO(text);
    CHECK(csv(text).shape()[0] == std::ranges::count(text, '\n'));
  }
  CHECK_VALUES(csv("a,b\n0,1\n1.5,2.5\n"), {0, 1, 1.5, 2.5});
}

TEST_CASE("numbers beside a name are a header, data or refused", "[io]") {
  const CsvOptions numbers{.columns = {1, 2}};
  CHECK_VALUES(csv("name,2001,2002\na,1.5,2.5\n", numbers), {1.5, 2.5});
  CHECK_VALUES(csv(",2019,2020\n0,1.5,2.5\n", numbers), {1.5, 2.5});
  CHECK_VALUES(csv("id,2001,2002\n7,1.5,2.5\n"), {7, 1.5, 2.5});
  CHECK_VALUES(csv("a,1,2\nb,3,4\n", numbers), {1, 2, 3, 4});
  CHECK_VALUES(csv("a,1990,2005\nb,1985,2001\n", numbers), {1990, 2005, 1985, 2001});
  for (const char* text : {"name,2001,2002\na,15,25\n", "name,0,1\na,1.5,2.5\n",
                           "dose,10,25\na,1.5,2.5\n", "id,9,5\n1,3,4\n", ",9,5\na,3,4\n"})
    CHECK_FAILS(IoError, csv(text, numbers), "line 1", "skip_rows to 1");
}

TEST_CASE("row labels without a name are never read as a column unasked", "[io]") {
  const std::string text =
      GENERATE(as<std::string>(), ",a,b\n0,1.5,2.5\n1,4.5,5.5\n", ",a,b\n17,1.5,2.5\n3,4.5,5.5\n",
               "\"\",\"a\",\"b\"\n\"1\",1.5,2.5\n\"2\",4.5,5.5\n",
               "\"\";\"7\";\"8\"\n\"1\";1,5;2,5\n\"2\";4,5;5,5\n",
               "\"a\" \"b\"\n\"5\" 1.5 2.5\n\"9\" 4.5 5.5\n", "a,b\n0,1.5,2.5\n1,4.5,5.5\n",
               ",2019,2020\n0,1.5,2.5\n1,4.5,5.5\n", "\"\",2019,2020\n0,1.5,2.5\n1,4.5,5.5\n");
  INFO(text);
  CHECK_FAILS(IoError, csv(text), "line 2, column 1", "columns to {1, 2}", "{0, 1, 2}");
  CHECK_VALUES(csv(text, {.columns = {1, 2}}), {1.5, 2.5, 4.5, 5.5});
  CHECK(csv(text, {.columns = {0, 1, 2}}).shape() == Shape{2, 3});
  CHECK(csv(text, {.skip_rows = 1}).shape() == Shape{2, 3});
}

TEST_CASE("an empty row or column of a table is never dropped unasked", "[io]") {
  for (const char* text : {"a,b\n1,2\n,\n3,4\n", "a\tb\n1\t2\n\t\n3\t4\n", "\n1;2\n ; \n\n3;4\n"}) {
    CHECK_FAILS(IoError, csv(text), "line 3", "CsvOptions::keep_empty_rows");
    CHECK_VALUES(csv(text, {.keep_empty_rows = true}), {1, 2, nan, nan, 3, 4});
    CHECK_VALUES(csv(text, {.keep_empty_rows = false}), {1, 2, 3, 4});
    CHECK_VALUES(csv(text, {.max_rows = 1}), {1, 2});
    CHECK_FAILS(IoError, csv<int>(text, {.keep_empty_rows = true}), "line 3", "only floats");
  }
  CHECK_FAILS(IoError, csv("a,b\n,\n3,4\n"), "line 2", "keep_empty_rows");
  CHECK_FAILS(IoError, csv("a,b\n,\n3,4\n", {.skip_rows = 1}), "line 2", "keep_empty_rows");
  CHECK_VALUES(csv(",\na,b\n1,2\n\n3,4\n,\n,\n"), {1, 2, 3, 4});
  CHECK_VALUES(csv("a,b\n1,2\n,\n,\n", {.max_rows = 2, .keep_empty_rows = true}), {1, 2, nan, nan});

  CHECK_FAILS(IoError, csv(",2.5,3.5\n,5.5,6.5\n"), "line 1", "column 1", "{1, 2}", "{0, 1, 2}");
  CHECK_VALUES(csv(",2.5\n,5.5\n", {.columns = {0, 1}}), {nan, 2.5, nan, 5.5});
  CHECK_FAILS(IoError, csv("2.5,3.5,\n5.5,6.5,\n"), "line 1", "column 3", "{0, 1}", "{0, 1, 2}");
  CHECK_VALUES(csv("2.5,\n5.5,\n", {.columns = {0}}), {2.5, 5.5});
  CHECK_VALUES(csv("a,b,\n1,,\n", {.skip_rows = 1}), {1, nan});
  CHECK_FAILS(IoError, csv("a,b,c\n1,2\n"), "line 2", "3 names", "skip_rows to 1");
}

TEST_CASE("tabs may part some rows and blanks others", "[io]") {
  std::string text;
  for (int row = 0; row < 150; ++row) text += "1\t2\t3\n";
  const Matrix<double> table = csv(text + "4  5 6\n7 8\t9\n");
  CHECK(table.shape() == Shape{152, 3});
  CHECK_VALUES(table(slice(150, 152)), {4, 5, 6, 7, 8, 9});
  CHECK_VALUES(csv("a 1 2\nb\t3\t4\nc d\t\t6\n", {.columns = {1, 2}}), {1, 2, 3, 4, nan, 6});
  CHECK_FAILS(IoError, csv("a\t1\t2\nNew York\t3\n", {.columns = {2}}), "line 2", "2 values");
}

TEST_CASE("an error names the comment mark that would settle it", "[io]") {
  for (const char mark : {'%', '!'})
    for (std::string text : {"1,2\n@ note\n3,4\n", "1 2\n  @ 5\n3 4\n",
                             "1\t2\n@5\t6\n# more\n3\t4\n", "@ 2 rows\n1;2\n3;4 @ note; last\n"}) {
      std::ranges::replace(text, '@', mark);
      INFO(text);
      CHECK_FAILS(IoError, csv(text), fmt::format("CsvOptions::comment to '{}'", mark));
      CHECK_VALUES(csv(text, {.comment = mark}), {1, 2, 3, 4});
    }
  CHECK_FAILS(IoError, csv("5 %,6 %\n", {.comment = '%'}), "line 1, column 1");
  CHECK_FAILS(ValueError, csv("1", {.comment = '-'}), "cannot start a comment");
}

TEST_CASE("a line that starts with # and may be a row is never dropped unasked", "[io]") {
  const std::string text =
      GENERATE(as<std::string>(), "color,v\n#ff0000,1\nred,5\n", "color,v\nred,1\n#00ff00,5",
               "#ff0000,1\nred,5\n", "id,v\n#1,1\n#2,5\n", "id;v\n#1;1\n#2;5\n", "#1\t1\n#2\t5\n",
               "id,v\n# 1,1\n# 2,5\n", "what,n\n# of users,1\nsales,5\n", "id,v\n7,1\n#8,5\n");
  INFO(text);
  CHECK_FAILS(IoError, csv(text, {.columns = {1}}), "row or a comment", "comment to '\\0'");
  CHECK_VALUES(csv(text, {.columns = {1}, .comment = '\0'}), {1, 5});
}

TEST_CASE("comments are told from rows by the table around them", "[io]") {
  CHECK_VALUES(csv("c,v\n#f00,1\nred,5\n", {.columns = {1}, .comment = '#'}), {5});
  CHECK_VALUES(csv("c,v\nred,5\n#f00,1\n", {.columns = {1}, .max_rows = 1}), {5});
  CHECK_VALUES(csv("#N/A,1\n#DIV/0!,2\n", {.columns = {1}}), {1, 2});
  CHECK_FAILS(IoError, csv("c,v\n#f00,\nred,5\n", {.columns = {1}}), "line 2");
  CHECK_FAILS(IoError, csv("id,v\n#1,5\n#2,6\n"), "line 2");
  CHECK_FAILS(IoError, csv("1,2\n#ERROR,3\n"), "line 2");
  CHECK_VALUES(csv("#rate,100\n1,2\n#7,8\n3,4\n"), {1, 2, 3, 4});
  CHECK(csv("# run 3\n# 1,2\n").size() == 0);
  for (const char* text :
       {"# x,2020\n1,2\n# 7,8\n3,4\n# Total,6\n", "# 2\n1 2\n# 7 8\n3 4\n# end\n",
        "#seed,42\nn,v\na,2\n# well, well\nb,4\n", "2024-05-01,2\n# 2024-05-02,8\n2024-05-03,4\n"})
    CHECK_VALUES(csv(text, {.columns = {1}}), {2, 4});
}

TEST_CASE("blanks that may be empty cells or group digits are refused", "[io]") {
  for (const char* text : {"a b c\n1.5  1\n 4.0 2\n", " a b c\n0 1.5  1\n1  4.0 2\n",
                           "a b\n1.5 \n 2\n", "\"a b\" c d\n1 2 \n3 4 \n"}) {
    CHECK_FAILS(IoError, csv(text), "line 2", "empty cells", "skip_rows to 1");
    CHECK_FAILS(IoError, csv(text, {.columns = {0}}), "line 2", "empty cells");
    CHECK(csv(text, {.skip_rows = 1}).shape()[0] == 2);
  }
  for (const char* text : {"My first run\n1 2\n3 4\n", " x y\n 1 2\n 3 4\n", "x y \n1 2 \n3 4 \n",
                           "t (s)  m (kg)\n1      2\n3      4\n", "x y\n1 2\n\n3 4\n"})
    CHECK_VALUES(csv(text), {1, 2, 3, 4});
  CHECK_FAILS(IoError, csv("a b\n1 2\n \n3 4\n"), "line 3", "keep_empty_rows");

  for (const char* text : {"v\n1 234\n3 000\n", "v\n1 234\n3 456\n", "1 234\n3 000\n"}) {
    CHECK_FAILS(IoError, csv(text), "column 2", "CsvOptions::delimiter");
    CHECK(csv(text, {.delimiter = ' '}).shape() == Shape{2, 2});
  }
  CHECK_VALUES(csv("v\n1 234\n3 000\n", {.delimiter = ';'}), {1234, 3000});
  CHECK_VALUES(csv("a b\n1 234\n3 456\n"), {1, 234, 3, 456});
}

TEST_CASE("only units are passed over below a header", "[io]") {
  CHECK_VALUES(csv("a,b\n\\N,\\N\nNaT,NaT\n1,2\n"), {nan, nan, nan, nan, 1, 2});
  for (const std::string row : {"0x10,0x20", "0xA,0xB", "T,F", "(null),(null)", "[],[]", "BDL,BDL",
                                "OK,NG", "<LOD,<LOQ", "NaN%,NaN%", "\u221E,\u221E"})
    CHECK_FAILS(IoError, csv("a,b\n" + row + "\n1,2\n"), "line 2, column 1");
  for (const char* text : {"a b\nvoid void\n1 2\n", "a\n<nil>\n1\n", "a\n0x1F\n1\n"})
    CHECK_FAILS(IoError, csv(text), "line 2");
  for (const std::string row : {"s,T", "mV,mV", "kg m-3,kPa", "\u00B0C,%", "(days),(n)", "USD,EUR",
                                "m/s,count", "MHz,dB", "m2,m3", "%,%"})
    CHECK_VALUES(csv("a,b\n" + row + "\n1,2\n"), {1, 2});
}

TEST_CASE("a blank line inside a table of one column may be an empty cell", "[io]") {
  for (const char* text : {"a\n1.5\n\n2.5\n", "a\r\n1.5\r\n\r\n2.5\r\n", "# a\n1.5\n \n2.5"}) {
    CHECK_FAILS(IoError, csv(text), "line 3", "keep_empty_rows");
    CHECK_VALUES(csv(text, {.keep_empty_rows = true}), {1.5, nan, 2.5});
    CHECK_VALUES(csv(text, {.keep_empty_rows = false}), {1.5, 2.5});
  }
  CHECK_FAILS(IoError, csv("a\n\n2.5\n"), "line 2", "keep_empty_rows");
  for (const char* text : {"\n1.5\n2.5\n\n\n", "Title\n\na\n1.5\n2.5\n",
                           "a\r\r\n1.5\r\r\n2.5\r\r\n", "1.5\n\n# second run\n2.5\n"})
    CHECK_VALUES(csv(text), {1.5, 2.5});
}

TEST_CASE("a few whole numbers are suspect if they tower over floats or have a name", "[io]") {
  CHECK_FAILS(IoError, csv("10,20\n1.5,2.5\n3.5,4.5\n"), "line 1", "skip_rows to 1");
  CHECK_FAILS(IoError, csv("name,10,20\na,1,2\nb,3,4\n", {.columns = {1, 2}}), "skip_rows to 1");
  CHECK(csv("rose,10,20\nlily,1,2\n", {.columns = {1, 2}}).shape() == Shape{2, 2});
  for (const char* text : {"1,2\n3.5,4.5\n5.5,6.5\n", "100,200\n36.8,73.6\n13.5,27.1\n",
                           "10,20\n1,2\n3,4\n", "10,20\n1.5,2.5\n3,4.5\n"})
    CHECK(csv(text).shape() == Shape{3, 2});
}

TEST_CASE("an error does not take the mark of a value for a comment", "[io]") {
  const auto suggests_comment =
      Catch::Matchers::Predicate<std::string>([](const std::string& message) {
        return message.find("CsvOptions::comment") != message.npos;
      });
  for (const char* text : {"a\n$5\n6\n", "a\n$ 5\n6\n", "a,b\n1,2\n<0.1,<LOD\n", "1\n< LOD\n",
                           "1\n~5\n", "1\n=A1\n", "1\n'5\n", "1\n5 %\n", "1,2\nItem #1,5\n"})
    CHECK_THROWS_WITH(csv(text), !suggests_comment);
  CHECK_FAILS(IoError, csv("1,2\n// note\n"), "comment to '/'");
  CHECK_FAILS(IoError, csv("1,2\n* note\n"), "comment to '*'");
  CHECK_FAILS(IoError, csv("1\n2\n3,4\n", {.delimiter = ','}), "2 values, where 1 is expected");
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

} // namespace
} // namespace afx::test
