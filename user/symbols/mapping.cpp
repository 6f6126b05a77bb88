#include "symbols/mapping.h"

#include <array>
#include <cerrno>
#include <climits>
#include <fstream>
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
    // Nothing can be opened by a longer one, and its end has the file's name.
    if (mapping.path.size() > PATH_MAX)
        mapping.path = "/..." + mapping.path.substr(mapping.path.size() - NAME_MAX);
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

MapsText read_maps(std::uint32_t pid) {
    constexpr std::size_t most_bytes = std::size_t{16} << 20;
    std::ifstream file("/proc/" + std::to_string(pid) + "/maps");
    MapsText maps{.is_gone = !file && errno == ENOENT};
    for (std::array<char, 4096> part{}; file && !maps.is_cut; maps.is_cut = maps.text.size() > most_bytes) {
        file.read(part.data(), part.size());
        maps.text.append(part.data(), static_cast<std::size_t>(file.gcount()));
    }
    maps.text.resize(maps.text.rfind('\n') + 1);
    return maps;
}

}  // namespace rpcscope::symbols
