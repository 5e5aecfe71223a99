#include "runtime/options.hpp"

#include "runtime/lock.hpp"
#include "support/text.hpp"
#include "support/vocabulary.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <utility>

namespace afx {
namespace {

thread_local const Options* scoped = nullptr;

constexpr int most_threads = 4096;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// Reads a number from the front of `text`, and removes it.
template <class T> std::optional<T> take_number(std::string_view& text) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || !(number >= 0)) return std::nullopt;
  text.remove_prefix(end - text.begin());
  return number;
}

std::optional<Device> parse_device(std::string_view text) {
  if (text == "cpu") return Device::cpu();
  if (text == "cuda") return Device::cuda();
  if (!text.starts_with("cuda:")) return std::nullopt;
  text.remove_prefix(5);
  const auto index = take_number<int>(text);
  return index && text.empty() ? std::optional(Device::cuda(*index)) : std::nullopt;
}

std::optional<bool> parse_switch(std::string_view text) {
  return text == "0" || text == "1" ? std::optional(text == "1") : std::nullopt;
}

std::optional<Precision> parse_precision(std::string_view text) {
  if (text == "full") return Precision::full;
  if (text == "split_bf16") return Precision::split_bf16;
  return text == "tf32" ? std::optional(Precision::tf32) : std::nullopt;
}

std::optional<Tuning> parse_tuning(std::string_view text) {
  if (text == "off") return Tuning::off;
  if (text == "use") return Tuning::use;
  return text == "measure" ? std::optional(Tuning::measure) : std::nullopt;
}

std::optional<Eviction> parse_eviction(std::string_view text) {
  constexpr std::array names{"next_use", "lru", "mru", "lfu", "fewest_bytes", "address"};
  const auto* const name = std::find(names.begin(), names.end(), text);
  if (name == names.end()) return std::nullopt;
  return static_cast<Eviction>(name - names.begin());
}

std::optional<std::vector<Device>> parse_devices(std::string_view text) {
  std::vector<Device> devices;
  for (std::size_t first = 0, last = 0; first <= text.size(); first = last + 1) {
    last = std::min(text.find(',', first), text.size());
    const auto device = parse_device(text.substr(first, last - first));
    if (!device) return std::nullopt;
    devices.push_back(*device);
  }
  return devices;
}

std::optional<int> parse_level(std::string_view text) {
  const auto level = take_number<int>(text);
  return text.empty() ? level : std::nullopt;
}

std::optional<int> parse_threads(std::string_view text) {
  const auto count = parse_level(text);
  return count <= most_threads ? count : std::nullopt;
}

std::optional<int64_t> parse_bytes(std::string_view text) {
  auto amount = take_number<double>(text);
  if (!amount) return std::nullopt;
  if (!text.empty()) {
    const std::size_t unit = std::string_view("KkMmGgTt").find(text[0]);
    text.remove_prefix(1);
    if (unit == std::string_view::npos || !(text.empty() || text == "B" || text == "iB"))
      return std::nullopt;
    *amount *= static_cast<double>(kibibyte << (unit / 2 * 10));
  }
  return *amount < 0x1p63 ? std::optional(static_cast<int64_t>(*amount)) : std::nullopt;
}

template <class T>
std::optional<T> setting(const char* name, std::optional<T> (*parse)(std::string_view),
                         const char* expected) {
  const std::string_view text = variable(name);
  if (text.empty()) return std::nullopt;
  if (const auto value = parse(text)) return value;
  fail<ValueError>("{}={} is not understood: expected {}", name, text, expected);
}

std::string default_cache_dir() {
  if (!variable("AFX_CACHE_DIR").empty()) return std::string(variable("AFX_CACHE_DIR"));
  if (variable("XDG_CACHE_HOME").starts_with('/'))
    return fmt::format("{}/afx", variable("XDG_CACHE_HOME"));
  return variable("HOME").empty() ? "" : fmt::format("{}/.cache/afx", variable("HOME"));
}

struct Environment {
  std::optional<Device> device = setting("AFX_DEVICE", parse_device, "cpu, cuda or cuda:N");
  Options options{
      .device = std::nullopt,
      .fusion = setting("AFX_FUSION", parse_switch, "0 or 1").value_or(true),
      .reassociate = setting("AFX_REASSOCIATE", parse_switch, "0 or 1").value_or(true),
      .precision = setting("AFX_PRECISION", parse_precision, "full, split_bf16 or tf32")
                       .value_or(Precision::full),
      .graphs = setting("AFX_GRAPHS", parse_switch, "0 or 1").value_or(true),
      .tuning = setting("AFX_TUNING", parse_tuning, "off, use or measure").value_or(Tuning::use),
      .warm = std::string(variable("AFX_WARM")),
      .cache_dir = default_cache_dir(),
      .memory_limit =
          setting("AFX_MEMORY_LIMIT", parse_bytes, "a size such as 512M or 8G").value_or(0),
      .eviction = setting("AFX_EVICTION", parse_eviction,
                          "next_use, lru, mru, lfu, fewest_bytes or address")
                      .value_or(Eviction::next_use),
      .tile_devices = setting("AFX_TILE_DEVICES", parse_devices, "a list such as cuda:1,cuda:2")
                          .value_or(std::vector<Device>()),
      .cxx = std::string(variable("AFX_CXX")),
      .debug = setting("AFX_DEBUG", parse_level, "a level from 0 to 5").value_or(0),
      .synchronous = setting("AFX_SYNCHRONOUS", parse_switch, "0 or 1").value_or(false),
      .pooling = setting("AFX_POOLING", parse_switch, "0 or 1").value_or(true),
      .threads = setting("AFX_THREADS", parse_threads, "a count from 0 to 4096").value_or(0),
      .verify = setting("AFX_VERIFY", parse_switch, "0 or 1").value_or(false)};
};

} // namespace

std::optional<Device> runtime::environment_device() { return immortal<Environment>().device; }

int runtime::warmed_capability() {
  const std::string& name = detail::options().warm;
  const auto capability = name.starts_with("sm_") ? parse_level(name.substr(3)) : std::nullopt;
  if (!capability)
    fail<ValueError>("AFX_WARM={} is not understood: expected an architecture such as sm_90", name);
  return *capability;
}

const Options& detail::options() {
  return scoped != nullptr ? *scoped : runtime::immortal<Environment>().options;
}

ScopedOptions::ScopedOptions(Options options) : options_(std::move(options)), outer_(scoped) {
  if (options_.memory_limit < 0)
    fail<ValueError>("Options::memory_limit is negative: {}", options_.memory_limit);
  if (options_.threads < 0 || options_.threads > most_threads)
    fail<ValueError>("Options::threads is {}, and not from 0 to {}", options_.threads,
                     most_threads);
  scoped = &options_;
}

ScopedOptions::~ScopedOptions() { scoped = outer_; }

} // namespace afx
