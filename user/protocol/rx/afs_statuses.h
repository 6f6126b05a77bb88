#pragma once

#include <span>

#include "protocol/statuses.h"

namespace rpcscope::protocol::afs {

/// The abort codes of Rx and of every AFS service, which share one range of numbers, and "OK" for 0.
std::span<const StatusName> status_names();

/// AuriStor's rxgk, which Linux's client also speaks, gives the same codes as OpenAFS's other meanings.
std::span<const StatusName> yfs_rxgk_status_names();
bool is_rxgk_code(std::int32_t code);

}  // namespace rpcscope::protocol::afs
