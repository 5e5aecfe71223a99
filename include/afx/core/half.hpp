#pragma once

#include <cstdint>

namespace afx {

/// IEEE binary16. A storage type: on the host it converts to float for arithmetic.
class float16 {
public:
  float16() = default;
  explicit float16(double value);
  operator float() const;

private:
  std::uint16_t bits_ = 0;
};

/// bfloat16: float's range with 8 bits of precision. A storage type, like float16.
class bf16 {
public:
  bf16() = default;
  explicit bf16(double value);
  operator float() const;

private:
  std::uint16_t bits_ = 0;
};

} // namespace afx
