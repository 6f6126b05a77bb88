#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// HTML and SVG come from the Mustache templates in output/assets. The engine escapes every {{field}}, so
// text from the target cannot become markup. Only a Markup belongs in a {{{field}}}.
namespace rpcscope::output {

/// What a template made, or a file of this program's own.
struct Markup {
    std::string text;
};

struct Field;
using Fields = std::vector<Field>;

/// A value for a template. An empty text or list counts as false there.
struct Field {
    static constexpr std::size_t usual_width = 160;

    /// Any bytes. They are cut to `max_width` columns, which bounds the size of the page.
    Field(const char* key, std::string_view text, std::size_t max_width = usual_width);
    Field(const char* key, std::same_as<bool> auto is_set) : name(key), value(is_set) {}
    Field(const char* key, std::uint64_t number) : name(key), value(std::to_string(number)) {}
    Field(const char* key, Markup markup) : name(key), value(std::move(markup.text)) {}
    Field(const char* key, std::vector<Fields> list) : name(key), value(std::move(list)) {}

    const char* name;
    std::variant<bool, std::string, std::vector<Fields>> value;
};

/// The fields of each item, as a list.
template <typename Items, typename FieldsOf>
std::vector<Fields> list_of(const Items& items, FieldsOf fields_of) {
    std::vector<Fields> list;
    list.reserve(std::size(items));
    for (const auto& item : items) list.push_back(fields_of(item));
    return list;
}

/// Renders items until they have taken `max_bytes`, each as the field `item`. The rest are left out.
template <typename Items, typename MarkupOf>
std::vector<Fields> list_within(std::size_t max_bytes, const Items& items, MarkupOf markup_of) {
    std::vector<Fields> list;
    std::size_t bytes = 0;
    for (auto item = std::begin(items); item != std::end(items) && bytes < max_bytes; ++item) {
        Markup markup = markup_of(*item);
        bytes += markup.text.size();
        list.push_back({{"item", std::move(markup)}});
    }
    return list;
}

/// `source` must last as long as the program.
Markup render(std::string_view source, const Fields& fields);

/// "#56b4e9".
std::string colour_text(std::uint32_t rgb);

}  // namespace rpcscope::output
