#pragma once

#include <cstdint>
#include <optional>

#include "source/live/stack_decoder.h"
#include "source/live/stall_watch.h"
#include "source/live/wait_targets.h"
#include "source/reorder_buffer.h"

namespace rpcscope::source {

/// The wait that a thread is in, from /proc and its memory. Empty if it is running.
std::optional<ThreadBlocked> snapshot_wait(std::uint32_t pid, std::uint32_t tid, Time now,
                                           StackDecoder& stacks);

/// The same with its target, for a thread that the watch has found. Empty if it has left that wait since.
std::optional<ThreadBlocked> snapshot_sleeper(const Sleeper& sleeper, StackDecoder& stacks,
                                              WaitTargets& targets);

/// Tells of a process's threads, and of the waits that they were in before the probes could see them begin.
/// It reads /proc and the process's memory, and stops nothing.
void snapshot_threads(std::uint32_t pid, Time now, StackDecoder& stacks, WaitTargets& targets,
                      ReorderBuffer& events);

}  // namespace rpcscope::source
