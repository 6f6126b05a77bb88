#include "output/markup.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <cstring>
#include <kainjow/mustache.hpp>
#include <map>
#include <stdexcept>

#include "base/text.h"

namespace rpcscope::output {
namespace {

namespace mustache = kainjow::mustache;

// The library's own leaves U+FFFE and U+FFFF, which are valid UTF-8 but make a browser refuse an SVG file.
std::string with_entities(const std::string& text) {
    if (std::strcspn(text.c_str(), "&<>\"'\xef") == text.size()) return text;  // Most are plain.
    return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                      {"<", "&lt;"},
                                      {">", "&gt;"},
                                      {"\"", "&#34;"},
                                      {"'", "&#39;"},
                                      {"\ufffe", "\ufffd"},
                                      {"\uffff", "\ufffd"}});
}

mustache::data data_of(const Fields& fields) {
    mustache::data object;
    for (const auto& [name, value] : fields) {
        mustache::data& member = object[name];
        if (const auto* text = std::get_if<std::string>(&value)) {
            member = text->empty() ? mustache::data(false) : mustache::data(*text);
        } else if (const auto* list = std::get_if<std::vector<Fields>>(&value)) {
            mustache::list items;
            items.reserve(list->size());  // Growing would copy every item, with all that it holds.
            for (const Fields& item : *list) items.push_back(data_of(item));
            member = mustache::data(items);
        } else {
            member = mustache::data(std::get<bool>(value));
        }
    }
    return object;
}

}  // namespace

// Accents take no column, so the bytes need a bound of their own. No character has more than four.
Field::Field(const char* key, std::string_view text, std::size_t max_width)
    : name(key), value(clip(printable(text.substr(0, 4 * max_width + 1)), max_width)) {}

Markup render(std::string_view source, const Fields& fields) {
    thread_local std::map<const char*, mustache::mustache> parsed;
    auto found = parsed.find(source.data());
    if (found == parsed.end()) {
        found = parsed.emplace(source.data(), std::string(source)).first;
        found->second.set_custom_escape(with_entities);
    }
    if (!found->second.is_valid())
        throw std::logic_error("a template is wrong: " + found->second.error_message());
    Markup markup;
    const mustache::mustache::render_handler append = [&](const std::string& part) { markup.text += part; };
    found->second.render(data_of(fields), append);
    return markup;
}

std::string colour_text(std::uint32_t rgb) {
    return fmt::format("#{:06x}", rgb);
}

}  // namespace rpcscope::output
