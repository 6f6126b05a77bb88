#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/open_file.h"
#include "base/time.h"

namespace rpcscope::source {

/// How much a thread has run. While that stands, it is in the same wait.
struct ThreadClock {
    std::uint32_t pid = 0;
    std::uint32_t tid = 0;
    Duration ran{};
    std::uint64_t turns = 0;  ///< On a processor.

    bool operator==(const ThreadClock&) const = default;
};

/// Empty if the thread is gone, or the kernel keeps no such figures.
std::optional<ThreadClock> read_thread_clock(std::uint32_t pid, std::uint32_t tid);

/// Reads them for whole processes, again and again. It keeps the files open, which makes that four times as
/// fast.
class ThreadClocks {
  public:
    std::vector<ThreadClock> read(std::span<const std::uint32_t> pids);

  private:
    absl::flat_hash_map<std::uint32_t, OpenFile> files_;
};

}  // namespace rpcscope::source
