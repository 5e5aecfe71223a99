#include "memory/limit.hpp"

#include <nlohmann/json.hpp>

#include <fstream>
#include <map>

namespace afx::test {
namespace {

TEST_CASE("a profile counts and times each kind of work", "[memory]") {
  const Limit limit(mebibyte);
  const TemporaryFolder folder;
  const Profile profile;
  CHECK_FAILS(ValueError, const Profile second, "already");
  const Stats cost = cost_of([] {
    const Matrix<double> A = sample({256, 256});
    const Matrix<double> B = sample({256, 256}, 2);
    eval(sum(tanh(A * B).array()));
  });
  CHECK(lacks(profile.report(), {"allocation", "upload", "eviction", "kernel tanh_sum", "gemm",
                                 "live", "pooled", "in workspaces", "evicted"}) == "");

  profile.save(folder.path() / "profile.json");
  const auto timeline = nlohmann::json::parse(std::ifstream(folder.path() / "profile.json"));
  std::map<std::string, int64_t> counts;
  int64_t moved = 0;
  for (const auto& event : timeline.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    CHECK(event.at("dur").get<double>() >= 0);
    ++counts[event.at("cat")];
    if (event.at("cat") == "transfer") moved += event.at("args").at("bytes").get<int64_t>();
  }
  CHECK(counts["kernel"] == cost.kernel_launches);
  CHECK(counts["library"] == cost.library_calls);
  CHECK(counts["allocation"] == cost.allocations);
  CHECK(counts["compilation"] == cost.compilations);
  CHECK((moved >= mebibyte && moved <= cost.bytes_to_device + cost.bytes_to_host));
  CHECK_FAILS(IoError, profile.save(folder.path() / "none" / "profile.json"), "none/profile.json");
}

} // namespace
} // namespace afx::test
