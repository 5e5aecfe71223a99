#pragma once

// The marks that a file uses: its delimiter and its decimal mark.

#include "io/csv/records.hpp"

#include <afx/io/csv.hpp>

#include <array>

namespace afx::io {

constexpr std::array detected_delimiters{',', ';', '\t', '|', ' '};

/// The one under which the first rows look most like a table of numbers.
char find_delimiter(std::string_view text, int64_t lines_before, const CsvOptions& options);

/// `1,5` is two integers, unless it has one name above it, or is written as `1,05`.
void refuse_lone_decimal_commas(Records rows, bool has_one_name);

/// `1 234` is two numbers, unless it has too few names above it, or is written as `1 034`.
void refuse_lone_grouped_numbers(Records rows, bool lacks_names);

/// Blanks part columns in runs, but pandas writes one after every cell, even an empty one. Throws
/// if the rows have a cell for each of `names` only when they are cut in that way.
void refuse_cells_between_blanks(Records rows, std::string_view names, int64_t last_line);

/// The first number that only one mark explains decides. Without one, custom does, or nothing.
char find_decimal(const Records& first_row, const std::vector<int64_t>& columns);

} // namespace afx::io
