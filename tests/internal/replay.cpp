#include "runtime/run/replay.hpp"

#include "support/testing.hpp"

namespace afx::test {
namespace {

/// A device on which issuing a number makes it the output, unless it is being recorded.
struct Stage {
  struct Tape : runtime::Recording {
    explicit Tape(Stage& owner) : stage(owner) {}

    bool record(const std::function<void()>& issue) override {
      ++stage.recordings;
      if (stage.refuses) return false;
      stage.sink = &kept;
      issue();
      stage.sink = &stage.output;
      return true;
    }
    void play() override { stage.output = kept; }

    Stage& stage;
    std::uint64_t kept = 0;
  };

  /// Runs 40 steps with the argument `step % period`.
  void run(std::uint64_t period) {
    for (std::uint64_t step = 0; step < 40; ++step) {
      const std::array arguments{std::uint64_t{7}, step % period};
      replays.run(
          arguments, [&] { *sink = arguments[1]; },
          [&] {
            ++tapes;
            return std::make_unique<Tape>(*this);
          });
      CHECK(output == step % period);
    }
  }

  runtime::Replays replays;
  std::uint64_t output = 0;
  std::uint64_t* sink = &output;
  int tapes = 0;
  int recordings = 0;
  bool refuses = false;
};

TEST_CASE("a hot plan is recorded once for each of a few sets of arguments", "[internal]") {
  Stage stage;
  CHECK(cost_of([&] { stage.run(2); }).graph_launches == 37);
  CHECK(stage.recordings == 2);
  stage.run(4);
  CHECK(stage.recordings == 4);
  stage.run(40);
  CHECK((stage.recordings == 40 && stage.tapes == 4));
}

TEST_CASE("a plan that cannot be recorded runs step by step", "[internal]") {
  Stage stage;
  stage.refuses = true;
  CHECK(cost_of([&] { stage.run(3); }).graph_launches == 0);
  CHECK(stage.recordings == 1);
}

} // namespace
} // namespace afx::test
