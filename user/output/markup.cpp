#include "output/markup.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include "output/safe_text.h"

namespace rpcscope {

std::string escaped(std::string_view text, std::size_t max_width) {
    // U+FFFE and U+FFFF are valid UTF-8, but XML forbids them.
    return absl::StrReplaceAll(clip(printable(text), max_width), {{"&", "&amp;"},
                                                                  {"<", "&lt;"},
                                                                  {">", "&gt;"},
                                                                  {"\"", "&#34;"},
                                                                  {"'", "&#39;"},
                                                                  {"\xef\xbf\xbe", "\xef\xbf\xbd"},
                                                                  {"\xef\xbf\xbf", "\xef\xbf\xbd"}});
}

std::string colour_text(std::uint32_t rgb) {
    return fmt::format("#{:06x}", rgb);
}

}  // namespace rpcscope
