#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace rpcscope::symbols {

/// The names of one Rx service's procedures, by opcode.
using RxService = std::map<std::uint32_t, std::string>;

}  // namespace rpcscope::symbols
