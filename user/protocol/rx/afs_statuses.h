#pragma once

#include <span>

#include "protocol/statuses.h"

namespace rpcscope::protocol::afs {

/// The abort codes of Rx and of every AFS service, which share one range of numbers, and "OK" for 0.
std::span<const StatusName> status_names();

}  // namespace rpcscope::protocol::afs
