#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "events/procedure.h"

namespace rpcscope::protocol {

struct StatusName {
    std::int32_t code = 0;
    std::string_view name;
};

struct StatusTable {
    std::span<const StatusName> names;
    std::optional<std::int32_t> success = 0;  ///< Empty if every code is a failure.
};

/// It has no names for Table::none and Table::unknown.
StatusTable status_table(Status::Table table);

}  // namespace rpcscope::protocol
