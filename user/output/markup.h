#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace rpcscope {

/// Any bytes as the text of an HTML or XML element, or of a quoted attribute.
/// The text is cut to `max_width` characters, so the result has at most five bytes for each.
std::string escaped(std::string_view text, std::size_t max_width = 160);

/// "#56b4e9".
std::string colour_text(std::uint32_t rgb);

}  // namespace rpcscope
