#include "output/json/json_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace rpcscope::output {
namespace {

bool needs_no_escape(char32_t code) {
    return code >= 0x20 && code < 0x7f && code != '"' && code != '\\';
}

void append_json_character(std::string& out, std::uint32_t code) {
    if (needs_no_escape(code)) {
        out += static_cast<char>(code);
    } else if (code == '"' || code == '\\') {
        out += {'\\', static_cast<char>(code)};
    } else if (code < 0x10000) {
        out += fmt::format("\\u{:04x}", code);
    } else {
        out +=
            fmt::format("\\u{:04x}\\u{:04x}", 0xd800 + ((code - 0x10000) >> 10U), 0xdc00 + (code & 0x3ffU));
    }
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
    out += '"';
    if (std::ranges::all_of(text, [](unsigned char byte) { return needs_no_escape(byte); })) {
        out += text;
    } else {
        while (!text.empty()) append_json_character(out, take_character(text).code.value_or(U'\ufffd'));
    }
    out += '"';
}

void JsonWriter::write(double number) {
    out_ += nlohmann::json(number).dump();
}

void JsonWriter::write(Thousandths number) {
    out_ += fmt::format(FMT_COMPILE("{}.{:03}"), number.count / 1000, number.count % 1000);
}

}  // namespace rpcscope::output
