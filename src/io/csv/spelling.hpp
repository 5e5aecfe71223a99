#pragma once

// Numbers as people and spreadsheets write them.

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace afx::io {

constexpr char other_mark(char decimal) { return decimal == '.' ? ',' : '.'; }

/// Throws a ValueError for a mark that could be part of a number, a quote or a comment.
void require_valid_marks(const char* operation, std::optional<char> delimiter,
                         std::optional<char> decimal, std::optional<char> comment = {});

/// The marks that can start a comment.
constexpr std::string_view comment_marks = "#%!;/*'$&@:=<>|~\\";
/// As CsvOptions::comment, it makes a row even of a line that starts with '#'.
constexpr char no_comments = '\0';

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool has_digit(std::string_view cell);
/// Digits alone, after any minus sign.
bool is_whole(std::string_view cell);
/// In capitals or not.
bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> words);

/// An empty cell, NA, null and the like.
bool is_missing(std::string_view cell);

/// A number in C's spelling: with a decimal point, and without grouped digits. Empty if the cell is
/// no number under this decimal mark.
std::optional<std::string> respelled(std::string_view cell, char decimal);

/// Under either decimal mark.
inline bool is_number(std::string_view cell) {
  return respelled(cell, '.') || respelled(cell, ',');
}

/// As 1.234 is: a number under both marks, and not the same one.
bool has_two_readings(std::string_view cell);

} // namespace afx::io
