#include "fuzz/readers.hpp"
#include "support/catch.hpp"

namespace afx::test {
namespace {

TEST_CASE("every reader takes its samples, and takes or refuses each cut of them", "[io]") {
  for (const Reader& reader : readers())
    for (const std::string& sample : reader.samples()) {
      INFO(reader.name << ": " << sample);
      CHECK(reader.read(sample));
      for (std::size_t size = 0; size < sample.size(); size += reader.name == "table" ? 64 : 1)
        CHECK_NOTHROW(reader.read(sample.substr(0, size)));
    }
}

} // namespace
} // namespace afx::test
