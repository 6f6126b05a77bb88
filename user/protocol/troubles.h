#pragma once

#include <cstdint>

#include "events/procedure.h"

namespace rpcscope::protocol {

/// What a status says of the server or of the client's state. An ordinary answer, such as NOENT, says
/// nothing.
enum class Trouble : std::uint8_t {
    none,
    grace,
    try_later,
    stale_handle,
    lost_state,
    credentials,
    no_space,
    server_fault,
    volume_busy,
    volume_absent,
};

Trouble trouble_of(const Status& status);

}  // namespace rpcscope::protocol
