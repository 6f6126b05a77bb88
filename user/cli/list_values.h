#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/filters.h"

// The values of the options that take lists: "1,2", "1, 2" or "1 2". Each parser throws BadValue.
namespace rpcscope::cli {

std::vector<std::uint32_t> parse_pids(const std::string& text);
std::vector<report::Network> parse_networks(const std::string& text);
/// "read,write" or "nfs3 READ, nfs4 WRITE". Only commas part these.
std::vector<std::string> parse_procedures(const std::string& text);
std::vector<std::string> parse_statuses(const std::string& text);
/// Decimal numbers from 0 to `highest`.
std::vector<std::uint32_t> parse_ids(const std::string& text, std::uint32_t highest);
std::vector<std::string> parse_volumes(const std::string& text);
std::vector<std::string> parse_objects(const std::string& text);

}  // namespace rpcscope::cli
