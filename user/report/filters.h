#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "events/address.h"

namespace rpcscope::report {

/// One address, or all that share its leading bits.
struct Network {
    Address address;
    unsigned prefix_bits = 128;  ///< Of the 128-bit form, in which IPv4 is mapped.

    /// "192.0.2.7", "192.0.2.0/24" or "2001:db8::/32".
    static std::optional<Network> parse(const std::string& text);

    [[nodiscard]] bool contains(const Address& candidate) const;
};

std::string to_string(const Network& network);

/// A call must match one of the peers and one of the procedures, where any are given.
struct Filters {
    std::vector<Network> peers;
    std::vector<std::string> procedures;
    /// Restricts the calls that are shown one by one, and no figure.
    std::optional<Duration> slower_than;

    [[nodiscard]] bool selects_calls() const { return !peers.empty() || !procedures.empty(); }
};

/// As on a command line: "--peer 192.0.2.7". `--slower-than`, if it is set, is the last.
std::vector<std::string> options_of(const Filters& filters);

}  // namespace rpcscope::report
