#include "io/matrix_market.hpp"

#include "graph/build.hpp"
#include "graph/transfer.hpp"

#include <afx/io/matrix_market.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>

namespace afx::io {
namespace {

enum class Field : std::uint8_t { real, also_real, integer, unsigned_integer, complex, pattern };
enum class Symmetry : std::uint8_t { general, symmetric, skew, hermitian };

class MarketReader {
public:
  explicit MarketReader(std::string_view contents) : rest_(contents) {}

  MarketMatrix read() && {
    read_banner();
    if (!next_entry()) refuse("the sizes are missing");
    matrix_.shape = std::array{count("number of rows"), count("number of columns")};
    const auto [m, n] = std::array{matrix_.shape[0], matrix_.shape[1]};
    if (symmetry_ != Symmetry::general && m != n) refuse("only a square matrix has a symmetry");
    if (!is_coordinate_) require_valid("its header", matrix_.shape);
    const int64_t entries = is_coordinate_                   ? count("number of entries")
                            : symmetry_ == Symmetry::general ? m * n
                                                             : n * (n + 1 - 2 * first_row(0)) / 2;
    finish_line();
    if (entries > (std::ssize(rest_) + 1) / 2)
      refuse(fmt::format("it claims {} entries, and only {} bytes follow", entries, rest_.size()));

    int64_t row = first_row(0);
    int64_t column = 0;
    for (int64_t entry = 0; entry < entries; ++entry) {
      if (!next_entry()) refuse(fmt::format("it ends after {} of {} entries", entry, entries));
      if (is_coordinate_) {
        row = position("row", m);
        column = position("column", n);
      }
      read_value(row, column);
      if (++row == m) row = first_row(++column);
    }
    if (next_entry()) refuse(fmt::format("it has more than its {} entries", entries));
    if (is_coordinate_ && symmetry_ != Symmetry::general) refuse_listed_mirrors();
    return std::move(matrix_);
  }

private:
  void read_banner() {
    do next_line();
    while (is_blank() && !rest_.empty());
    choice("banner", {"%%matrixmarket", "%matrixmarket"});
    choice("object", {"matrix"});
    is_coordinate_ = choice("format", {"array", "coordinate"}) == 1;
    field_ = static_cast<Field>(
        choice("field", {"real", "double", "integer", "unsigned-integer", "complex", "pattern"}));
    symmetry_ = static_cast<Symmetry>(
        choice("symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"}));
    if (field_ == Field::pattern && !is_coordinate_) refuse("an array cannot be a pattern");
    constexpr std::array types{DType::float64, DType::float64,    DType::int64,
                               DType::uint64,  DType::complex128, DType::int64};
    matrix_.type = types[static_cast<int>(field_)];
  }

  /// Of those that an array lists in a column.
  int64_t first_row(int64_t column) const {
    return symmetry_ == Symmetry::general ? 0 : column + (symmetry_ == Symmetry::skew ? 1 : 0);
  }

  void read_value(int64_t row, int64_t column) {
    const bool is_float = is_inexact(matrix_.type);
    const auto part = [&] {
      if (is_float) return std::bit_cast<std::uint64_t>(number<double>("number"));
      if (field_ == Field::unsigned_integer) return number<std::uint64_t>("whole number");
      return static_cast<std::uint64_t>(field_ == Field::pattern ? 1
                                                                 : number<int64_t>("whole number"));
    };
    const auto negated = [&](std::uint64_t bits) {
      return is_float ? std::bit_cast<std::uint64_t>(-std::bit_cast<double>(bits)) : 0 - bits;
    };
    const auto add = [&](int64_t i, int64_t j, std::uint64_t real, std::uint64_t imaginary) {
      matrix_.rows.push_back(i);
      matrix_.columns.push_back(j);
      matrix_.values.push_back(real);
      if (field_ == Field::complex) matrix_.values.push_back(imaginary);
    };
    const std::uint64_t real = part();
    const std::uint64_t imaginary = field_ == Field::complex ? part() : 0;
    finish_line();
    const bool has_no_negative = field_ == Field::unsigned_integer
                                     ? real != 0
                                     : !is_float && static_cast<int64_t>(real) == INT64_MIN;
    if (symmetry_ == Symmetry::skew && has_no_negative)
      refuse(fmt::format("the negative of this entry does not fit in {}", text(matrix_.type)));
    add(row, column, real, imaginary);
    if (symmetry_ != Symmetry::general && row != column)
      add(column, row, symmetry_ == Symmetry::skew ? negated(real) : real,
          symmetry_ == Symmetry::symmetric ? imaginary : negated(imaginary));
  }

  /// A symmetry implies each entry's mirror image, so listing that too would double both.
  void refuse_listed_mirrors() const {
    std::array<std::vector<std::pair<int64_t, int64_t>>, 2> triangles;
    for (std::size_t i = 0; i < matrix_.rows.size(); ++i) {
      const auto [row, column] = std::array{matrix_.rows[i], matrix_.columns[i]};
      if (row == column) continue;
      triangles[row < column ? 1 : 0].emplace_back(std::minmax(row, column));
      ++i; // The implied entry comes next.
    }
    auto& [lower, upper] = triangles;
    if (lower.empty()) return;
    std::sort(upper.begin(), upper.end());
    for (const auto& place : lower)
      if (std::binary_search(upper.begin(), upper.end(), place))
        fail<IoError>("it lists both ({0}, {1}) and ({1}, {0}), and its symmetry makes one of the "
                      "other; if it lists the whole matrix, its first line should say general",
                      place.first + 1, place.second + 1);
  }

  int choice(const char* what, std::initializer_list<std::string_view> known) {
    std::string found(word());
    for (char& c : found) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    const auto* match = std::find(known.begin(), known.end(), found);
    if (match == known.end())
      refuse(fmt::format("the {} is {}, and not {}", what, excerpt(found),
                         fmt::join(known.begin(), known.end(), " or ")));
    return static_cast<int>(match - known.begin());
  }

  template <class T> T number(const char* what) {
    const std::string_view found = word();
    std::optional<T> value = parsed<T>(found);
    if (const std::size_t at = value ? found.npos : found.find_first_of("dD"); at != found.npos)
      value = parsed<T>(std::string(found).replace(at, 1, "e")); // Fortran's exponent
    if (!value) refuse(fmt::format("{} is not a {}", excerpt(found), what));
    return *value;
  }

  int64_t count(const char* what) {
    const auto value = number<int64_t>(what);
    if (value < 0) refuse(fmt::format("the {} is negative", what));
    return value;
  }

  int64_t position(const char* what, int64_t extent) {
    const auto value = number<int64_t>(what);
    if (value < 1 || value > extent)
      refuse(fmt::format("{} {} is not between 1 and {}", what, value, extent));
    return value - 1;
  }

  static bool is_space(char c) { return c == ' ' || c == '\t'; }

  bool is_blank() {
    line_ = {std::find_if_not(line_.begin(), line_.end(), is_space), line_.end()};
    return line_.empty();
  }

  std::string_view word() {
    is_blank();
    const std::string_view found(line_.begin(), std::find_if(line_.begin(), line_.end(), is_space));
    line_.remove_prefix(found.size());
    return found;
  }

  void finish_line() {
    if (!is_blank()) refuse(fmt::format("{} is one value too many", excerpt(word())));
  }

  void next_line() {
    line_ = take_line(rest_);
    ++line_number_;
  }

  bool next_entry() {
    while (!rest_.empty()) {
      next_line();
      if (!is_blank() && !line_.starts_with('%')) return true;
    }
    return false;
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    fail<IoError>("line {}: {}", line_number_, cause);
  }

  std::string_view rest_;
  std::string_view line_;
  int64_t line_number_ = 0;
  bool is_coordinate_ = false;
  Field field_ = Field::real;
  Symmetry symmetry_ = Symmetry::general;
  MarketMatrix matrix_;
};

/// Integers at one place are summed in their own type, where a sum out of range would wrap round.
template <std::integral T> void require_sums_in_range(const MarketMatrix& matrix) {
  // No sum is out of range if the greatest and the least of all possible sums are in it.
  std::array<T, 2> extremes{};
  if (std::none_of(matrix.values.begin(), matrix.values.end(), [&](std::uint64_t bits) {
        T& extreme = extremes[static_cast<T>(bits) > 0 ? 1 : 0];
        return __builtin_add_overflow(extreme, static_cast<T>(bits), &extreme);
      }))
    return;
  std::map<std::pair<int64_t, int64_t>, T> sums;
  for (std::size_t i = 0; i < matrix.values.size(); ++i)
    if (T& sum = sums[{matrix.rows[i], matrix.columns[i]}];
        __builtin_add_overflow(sum, static_cast<T>(matrix.values[i]), &sum))
      fail<IoError>("the sum of its entries at ({}, {}) does not fit in {}", matrix.rows[i] + 1,
                    matrix.columns[i] + 1, text(matrix.type));
}

void spread(const MarketMatrix& matrix, std::span<std::byte> bytes) {
  std::fill(bytes.begin(), bytes.end(), std::byte{});
  auto* const dense = reinterpret_cast<std::uint64_t*>(bytes.data());
  const std::size_t parts = is_complex(matrix.type) ? 2 : 1;
  for (std::size_t i = 0; i < matrix.values.size(); ++i) {
    const int64_t place = matrix.rows[i / parts] * matrix.shape[1] + matrix.columns[i / parts];
    std::uint64_t& total = dense[place * parts + i % parts];
    total = total == 0 || !is_inexact(matrix.type) // The first keeps the sign of its zero.
                ? total + matrix.values[i]
                : std::bit_cast<std::uint64_t>(std::bit_cast<double>(total) +
                                               std::bit_cast<double>(matrix.values[i]));
  }
}

} // namespace

MarketMatrix read_market(const std::string& path) {
  MarketMatrix matrix = MarketReader(read_text(path)).read();
  if (matrix.type == DType::int64) require_sums_in_range<int64_t>(matrix);
  if (matrix.type == DType::uint64) require_sums_in_range<std::uint64_t>(matrix);
  return matrix;
}

void write_market(const std::string& path, const Shape& shape, const Value& values,
                  std::optional<std::array<std::span<const int64_t>, 2>> positions) {
  const DType type = values->type;
  OutputFile file(path);
  file.write(fmt::format("%%MatrixMarket matrix {} {} general\n{} {}{}\n",
                         positions ? "coordinate" : "array",
                         is_complex(type)        ? "complex"
                         : is_inexact(type)      ? "real"
                         : type == DType::uint64 ? "unsigned-integer"
                                                 : "integer",
                         shape[0], shape[1], positions ? fmt::format(" {}", values->size()) : ""));
  graph::inspect(values, [&](std::span<const std::byte> bytes) {
    visit_table_type(type, [&]<class T>(T) {
      // Readers take a float through double, which its shortest digits do not always survive.
      using Wide = std::conditional_t<std::same_as<T, float>, double, T>;
      const T* part = as_span_of<T>(bytes).data();
      for (int64_t i = 0; i < values->size(); ++i) {
        if (positions)
          file.write(fmt::format("{} {} ", (*positions)[0][i] + 1, (*positions)[1][i] + 1));
        if (is_complex(type)) file.write(fmt::format("{} ", Wide{*part++}));
        file.write(fmt::format("{}\n", Wide{*part++}));
      }
    });
  });
  file.commit();
}

} // namespace afx::io

namespace afx {

detail::Value detail::market_contents(DType type, const std::string& path) {
  return io::about_file("load_matrix_market", path, [&] {
    const io::MarketMatrix matrix = io::read_market(path);
    require_valid("its header", matrix.shape);
    const auto fill = [&](std::span<std::byte> bytes) { io::spread(matrix, bytes); };
    return io::as_requested(graph::produce(matrix.type, matrix.shape, default_device(), fill),
                            type);
  });
}

void detail::write_market(const std::string& path, Value x) {
  const Value table = io::as_table("save_matrix_market", std::move(x));
  io::about_file("save_matrix_market", path, [&] {
    io::write_market(path, table->shape, graph::with_axes_reversed(table), std::nullopt);
  });
}

} // namespace afx
