#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "correlate/call.h"

namespace rpcscope::report {

/// Keeps whole the slowest calls, and the calls that blocked them, whichever of the two ends first.
class BlockedCalls {
  public:
    static constexpr std::size_t max_slowest = 20;
    /// A blocker that ends first is found if about this many calls, or fewer, end between the two.
    static constexpr std::size_t max_recent = 4096;

    void add(const correlate::Call& call);

    /// Longest first.
    [[nodiscard]] const std::vector<correlate::Call>& slowest() const { return slowest_; }
    /// Those behind the main waits of the slowest, unless they are among them. In the order of first mention.
    [[nodiscard]] std::vector<correlate::Call> blockers() const;

  private:
    [[nodiscard]] std::vector<std::uint64_t> blocker_serials() const;
    void look_for_blockers();

    std::vector<correlate::Call> slowest_;
    std::vector<correlate::Call> recent_{max_recent};  ///< Each is at its serial, modulo the size.
    absl::flat_hash_map<std::uint64_t, std::optional<correlate::Call>>
        blockers_;  ///< Empty until that call is seen.
};

}  // namespace rpcscope::report
