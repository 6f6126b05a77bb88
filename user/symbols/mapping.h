#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

namespace rpcscope::symbols {

/// A range of a process's memory, and the file behind it.
struct Mapping {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t file_offset = 0;
    std::string path;
    std::uint64_t inode = 0;  ///< 0 for anonymous memory and the vDSO.
    bool executable = true;
};

/// Parses the text of /proc/PID/maps. A malformed line is left out.
std::vector<Mapping> parse_mappings(std::istream& text);

struct MapsText {
    std::string text;
    bool is_gone = false;  ///< There is no such process.
    bool is_cut = false;   ///< It goes on past 16 MiB.
};

/// /proc/PID/maps, in whole lines.
MapsText read_maps(std::uint32_t pid);

}  // namespace rpcscope::symbols
