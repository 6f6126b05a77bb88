#include "symbols/display_name.h"

#include "symbols/demangle.h"

namespace rpcscope::symbols {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view without_clone_suffix(std::string_view symbol) {
    for (const std::string_view suffix :
         {".cold", ".part", ".isra", ".constprop", ".lto_priv", ".llvm", ".localalias"}) {
        const std::size_t start = symbol.find(suffix);
        if (start == npos) continue;
        const std::string_view rest = symbol.substr(start + suffix.size());
        if (rest.empty() || rest.front() == '.') symbol = symbol.substr(0, start);
    }
    return symbol;
}

std::string_view without_parameters(std::string_view name) {
    const std::size_t close = name.rfind(')');
    // A scope after the last parenthesis makes it a variable, such as "f(int)::lock".
    if (close == npos || name.find("::", close) != npos) return name;
    int depth = 0;
    for (std::size_t index = close; index > 0; --index) {
        if (name[index] == ')') ++depth;
        if (name[index] == '(' && --depth == 0) return name.substr(0, index);
    }
    return name;
}

/// Only a function template's symbol has a return type. It ends at the last space outside all brackets.
std::string_view without_return_type(std::string_view name) {
    if (!name.ends_with('>')) return name;
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t index = 0; index < name.size(); ++index) {
        // An operator's own name may have spaces and unpaired brackets.
        if (depth == 0 && name.substr(index).starts_with("operator")) break;
        const char letter = name[index];
        if (letter == '<' || letter == '(' || letter == '{') ++depth;
        if (letter == '>' || letter == ')' || letter == '}') --depth;
        if (letter == ' ' && depth == 0) start = index + 1;
    }
    return name.substr(start);
}

}  // namespace

std::string_view without_version(std::string_view symbol) {
    return symbol.substr(0, symbol.find('@'));
}

std::string display_name(std::string_view symbol) {
    constexpr std::size_t longest_name = 4096;
    const std::string plain(without_clone_suffix(without_version(symbol)));
    std::string name = demangle(plain).value_or("");
    if (name == plain) return name;
    return std::string(without_return_type(without_parameters(name)).substr(0, longest_name));
}

}  // namespace rpcscope::symbols
