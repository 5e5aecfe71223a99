#pragma once

#include <string_view>

namespace afx::io {

/// Such as kg, m/s or [years]. A row of these is passed over, so an unknown word is none.
bool looks_like_unit(std::string_view name);

} // namespace afx::io
