#include "commands.hpp"
#include "runtime/context.hpp"
#include "support/text.hpp"

#include <afx/afx.hpp>

#include <nlohmann/json.hpp>

#include <unistd.h>

#include <fstream>
#include <sstream>

namespace afx::cli {
namespace {

using Sizes = std::array<int64_t, 3>;

struct Job {
  std::vector<DType> types{DType::float32, DType::float64};
  std::vector<Sizes> tuned;
  std::vector<Sizes> swept;
  std::string json;
};

Sizes parse_sizes(const std::string& word) {
  std::istringstream in(word);
  Sizes sizes{};
  const bool is_read = in >> sizes[0] && in.get() == 'x' && in >> sizes[1] && in.get() == 'x' &&
                       in >> sizes[2] && in.eof();
  if (!is_read) refuse(word);
  if (*std::min_element(sizes.begin(), sizes.end()) < 2)
    throw UsageError("in " + word + ", each size must be at least 2");
  constexpr int64_t most_elements = int64_t{1} << 28;
  for (const int i : {0, 1, 2})
    if (sizes[i] > most_elements / sizes[(i + 1) % 3])
      throw UsageError("in " + word + ", a matrix has more than 2^28 elements");
  return sizes;
}

/// Squares, both aligned and odd, and thin products. The sweep lies mostly between them.
void choose_sizes(Job& job) {
  const int64_t greatest = default_device().is_cpu() ? 64 : 2048;
  for (int64_t n = 8; n <= greatest; n *= 2)
    for (const int64_t side : {n, n + 1, 3 * n / 2, 3 * n / 2 + 1})
      if (side <= greatest + 1) job.tuned.push_back({side, side, side});
  for (const int64_t thin : {16, 32, 64, 128})
    for (const int64_t n : {512, 1024})
      if (n <= greatest)
        job.tuned.insert(job.tuned.end(), {{thin, n, n}, {n, thin, n}, {n, n, thin}});
  for (const int64_t n :
       {8, 13, 20, 33, 50, 64, 100, 127, 160, 200, 256, 301, 400, 512, 700, 1000, 1024, 1501, 2048})
    if (n <= greatest) job.swept.push_back({n, n, n});
}

Job parse(Words words) {
  Job job;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool has_value = word + 1 != words.end();
    if (*word == "--json" && has_value) {
      job.json = *++word;
    } else if (*word == "--type" && has_value) {
      if (*++word != "float32" && *word != "float64") refuse(*word);
      job.types = {*word == "float32" ? DType::float32 : DType::float64};
    } else {
      job.tuned.push_back(parse_sizes(*word));
    }
  }
  job.swept = job.tuned;
  if (job.tuned.empty()) choose_sizes(job);
  return job;
}

/// On a terminal it redraws one line. Elsewhere it writes a line for each tenth.
void show_progress(std::size_t done, std::size_t all) {
  constexpr std::size_t width = 40;
  const bool redraws = isatty(STDERR_FILENO) != 0;
  if (!redraws && done * 10 / all == (done - 1) * 10 / all) return;
  fmt::print(stderr, "[{:<{}}] {} of {}{}", std::string(width * done / all, '#'), width, done, all,
             redraws && done < all ? '\r' : '\n');
}

template <class T> Matrix<T> random_matrix(int64_t rows, int64_t columns) {
  Matrix<T> x = randn<T>({rows, columns});
  eval(x);
  return x;
}

template <class T> void measure(const Sizes& sizes) {
  const auto [m, k, n] = sizes;
  const Matrix<T> a = random_matrix<T>(m, k);
  const Matrix<T> b = random_matrix<T>(k, n);
  const Matrix<T> a_turned = random_matrix<T>(k, m);
  const Matrix<T> b_turned = random_matrix<T>(n, k);
  const ScopedOptions guard({.tuning = Tuning::measure});
  eval(a * b, a_turned.t() * b, a * b_turned.t());
}

const char* choice_in(const std::string& plan) {
  if (plan.find("generated-product") != std::string::npos) return "generated";
  return plan.find("tuned-algorithm") != std::string::npos ? "another algorithm" : "default";
}

template <class T> nlohmann::json compare(const Sizes& sizes) {
  const Matrix<T> a = random_matrix<T>(sizes[0], sizes[1]);
  const Matrix<T> b = random_matrix<T>(sizes[1], sizes[2]);
  const auto microseconds = [&](Tuning tuning) {
    const ScopedOptions guard({.tuning = tuning});
    return 1e6 * timeit([&] { return a * b; });
  };
  microseconds(Tuning::off); // Or only the second would meet a device that has warmed up.
  const double before = microseconds(Tuning::off);
  const double after = microseconds(Tuning::use);
  const ScopedOptions guard({.tuning = Tuning::use});
  const char* choice = choice_in(explain(a * b));
  const std::string_view type = text(detail::dtype_of<T>);
  fmt::print("{:9}{:>18}{:>11.1f}{:>11.1f}{:>7.2f}  {}\n", type,
             fmt::format("{}x{}x{}", sizes[0], sizes[1], sizes[2]), before, after, before / after,
             choice);
  return {{"type", type},
          {"sizes", sizes},
          {"before_us", before},
          {"after_us", after},
          {"choice", choice}};
}

} // namespace

void tune(Words words) {
  const Job job = parse(words);
  runtime::Backend& backend = *runtime::context(default_device()).backend;
  if (Options{}.cache_dir.empty())
    throw IoError("there is no folder for the table: set AFX_CACHE_DIR");
  if (backend.compiler() == nullptr) throw DeviceError("tuning needs a C++ compiler: set AFX_CXX");
  std::ofstream file;
  if (!job.json.empty()) file.open(job.json);
  if (!file) throw IoError(job.json + " cannot be written");

  const ScopedOptions guard({.fusion = true, .reassociate = true, .precision = Precision::full});
  fmt::print(stderr, "tuning {} with {}\n", backend.model(), backend.library().version());
  std::size_t done = 0;
  for (const DType type : job.types)
    for (const Sizes& sizes : job.tuned) {
      (type == DType::float32 ? measure<float> : measure<double>)(sizes);
      show_progress(++done, job.types.size() * job.tuned.size());
    }

  fmt::print("{:9}{:>18}{:>11}{:>11}{:>7}  {}\n", "type", "sizes", "before us", "after us", "gain",
             "choice");
  nlohmann::json report{{"device", backend.model()}, {"library", backend.library().version()}};
  for (const DType type : job.types)
    for (const Sizes& sizes : job.swept)
      report["sweep"].push_back((type == DType::float32 ? compare<float> : compare<double>)(sizes));
  if (file.is_open() && !(file << report.dump(2) << '\n' << std::flush))
    throw IoError(job.json + " could not be written");
}

} // namespace afx::cli
