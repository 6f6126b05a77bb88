#pragma once

#include <chrono>

#include "base/time.h"

// How signals end the program.
namespace rpcscope::inline base {

/// How long after SIGTERM a trace may still take to write its outputs.
inline constexpr Duration longest_ending = std::chrono::seconds(8);

/// SIGTERM ends this process at once, even if it was inherited as ignored or blocked, or this is process 1.
void die_on_sigterm();
/// Leaves SIGTERM to a thread of its own, since one that a file system holds up runs no handler. Call it
/// before any other thread starts.
void watch_for_sigterm();
/// From here on SIGINT, SIGTERM and SIGHUP only ask for the end, until `longest_ending` after a SIGTERM.
void take_signals_as_stop_requests();
/// They end the process at once again.
void die_on_stop_signals();
/// `tidy` runs on another thread if the process is ended before it is done. It must not wait long.
void before_forced_end(void (*tidy)());

/// How many there have been.
unsigned stop_requests();
/// SIGTERM has come, so whatever can be cut short should leave the time to the outputs.
bool is_time_running_out();

}  // namespace rpcscope::inline base
