#include "symbols/mapping.h"

#include <optional>
#include <sstream>
#include <string_view>

namespace rpcscope::symbols {
namespace {

std::optional<Mapping> parse_line(const std::string& line) {
    std::istringstream fields(line);
    Mapping mapping;
    char dash = 0;
    std::string permissions;
    std::string device;
    fields >> std::hex >> mapping.start >> dash >> mapping.end >> permissions >> mapping.file_offset >>
        device >> std::dec >> mapping.inode;
    if (!fields || dash != '-' || mapping.start >= mapping.end) return std::nullopt;
    mapping.executable = permissions.find('x') != std::string::npos;
    std::getline(fields >> std::ws, mapping.path);

    constexpr std::string_view deleted = " (deleted)";
    if (mapping.path.ends_with(deleted)) mapping.path.resize(mapping.path.size() - deleted.size());
    return mapping;
}

}  // namespace

std::vector<Mapping> parse_mappings(std::istream& text) {
    std::vector<Mapping> mappings;
    for (std::string line; std::getline(text, line);) {
        if (auto mapping = parse_line(line)) mappings.push_back(std::move(*mapping));
    }
    return mappings;
}

}  // namespace rpcscope::symbols
