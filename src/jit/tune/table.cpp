#include "jit/tune/table.hpp"

#include "runtime/disk_cache.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>

namespace afx::jit {
namespace {

using nlohmann::json;

/// Raised whenever a choice comes to mean something else.
constexpr int format = 1;
constexpr std::uintmax_t most_bytes = 64 * mebibyte;

json entry_of(const Case& measured, const Verdict& verdict) {
  json entry{{"kind", measured.kind},
             {"sizes", measured.sizes},
             {"seconds", verdict.seconds},
             {"default_seconds", verdict.default_seconds}};
  const auto& [algorithm, tile, launch] = verdict.choice;
  if (algorithm != ir::Algorithm{}) entry["algorithm"] = algorithm;
  if (tile.rows > 0) entry["tile"] = {tile.rows, tile.columns};
  if (launch != LaunchShape{}) entry["launch"] = {launch.threads, launch.batch};
  return entry;
}

Verdict verdict_in(const json& entry) {
  const auto [rows, columns] = entry.value("tile", std::array{0, 0});
  const auto [threads, batch] = entry.value("launch", std::array{0, 0});
  return {{entry.value("algorithm", ir::Algorithm{}), {rows, columns}, {threads, batch}},
          entry.at("seconds"),
          entry.at("default_seconds")};
}

/// A kernel with any other shape would be wrong, whatever the checksum says.
bool is_possible(const Choice& choice) {
  const auto are_powers = [](int a, int b, int least, int most) {
    const auto is_power = [&](int x) {
      return x >= least && x <= most && std::has_single_bit(static_cast<unsigned>(x));
    };
    return (a == 0 && b == 0) || (is_power(a) && is_power(b));
  };
  const auto [threads, batch] = choice.launch;
  return are_powers(choice.tile.rows, choice.tile.columns, 16, 64) &&
         (threads == 0 ? batch >= 0 : are_powers(threads / 128, batch, 1, 4) && threads % 128 == 0);
}

/// In doublings, along the size that differs most.
double distance(const Case& a, const Case& b) {
  double greatest = a.sizes.size() == b.sizes.size() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(a.sizes.size(), b.sizes.size()); ++i)
    greatest = std::max(greatest, std::abs(std::log2(a.sizes[i]) - std::log2(b.sizes[i])));
  return greatest;
}

bool gains_clearly(const Verdict& verdict) {
  return verdict.seconds < 0.9 * verdict.default_seconds;
}

} // namespace

std::string Table::file_stem(std::string_view identity) {
  std::string stem(identity);
  std::replace_if(
      stem.begin(), stem.end(), [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; },
      '-');
  return stem;
}

Table::Table(const std::filesystem::path& folder, std::string identity)
    : identity_(std::move(identity)) {
  if (folder.empty()) return;
  path_ = folder / (file_stem(identity_) + ".json");
  if (const std::string fault = merge_file(); !fault.empty())
    log_line(fmt::format("ignoring the tuning table {}: {}", path_.string(), fault));
}

std::string Table::merge_file() try {
  std::error_code absent;
  const std::uintmax_t bytes = std::filesystem::file_size(path_, absent);
  if (absent) return "";
  if (bytes > most_bytes) return "it is too large to be one";
  const json file =
      json::parse(std::ifstream(path_), [](int depth, auto, auto&) { return depth < 8; });
  if (file.at("format") != format) return "it is from another version of afx";
  if (file.at("for") != identity_)
    return fmt::format("it is for {}, not {}", file.at("for").dump(), identity_);
  const json& entries = file.at("entries");
  if (file.at("checksum") != runtime::digest(identity_ + entries.dump())) return "it is damaged";
  for (const json& entry : entries)
    if (const Verdict verdict = verdict_in(entry); is_possible(verdict.choice))
      verdicts_.emplace(Case{entry.at("kind"), entry.at("sizes")}, verdict);
  return "";
} catch (const json::exception&) {
  return "it is damaged";
}

Choice Table::choice_for(const Case& wanted) const {
  std::vector<std::pair<double, const Verdict*>> near;
  for (auto known = verdicts_.lower_bound({wanted.kind, {}});
       known != verdicts_.end() && known->first.kind == wanted.kind; ++known)
    if (const double far = distance(known->first, wanted); far <= 1)
      near.emplace_back(far, &known->second);
  if (near.empty()) return {};
  std::sort(near.begin(), near.end(), [](auto& a, auto& b) { return a.first < b.first; });

  const auto [far, nearest] = near[0];
  if (far == 0) return nearest->choice;
  // A library's algorithm is fitted to how its tiles fill the device, so it reaches only a little
  // way.
  const bool is_close = far < 0.125;
  const bool is_seconded = near.size() > 1 && gains_clearly(*near[1].second) &&
                           nearest->choice.algorithm == near[1].second->choice.algorithm;
  return gains_clearly(*nearest) && (is_close || is_seconded) ? nearest->choice : Choice{};
}

void Table::add(const Case& measured, const Verdict& verdict) {
  verdicts_[measured] = verdict;
  if (path_.empty()) return;
  merge_file();
  json entries = json::array();
  for (const auto& [known, its_verdict] : verdicts_)
    entries.push_back(entry_of(known, its_verdict));
  const json file{{"format", format},
                  {"for", identity_},
                  {"checksum", runtime::digest(identity_ + entries.dump())},
                  {"entries", entries}};

  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  if (!replace_file(path_, file.dump() + '\n'))
    fail<IoError>("the tuning table {} could not be written: {}", path_.string(), last_error());
}

} // namespace afx::jit
