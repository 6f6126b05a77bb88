#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/enum_name.h"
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

/// The filters that select calls, in the order of their options.
enum class Filter : std::uint8_t { peer, procedure, status, uid, export_id, volume, object };
inline constexpr std::array all_filters{Filter::peer,      Filter::procedure, Filter::status, Filter::uid,
                                        Filter::export_id, Filter::volume,    Filter::object};

constexpr std::string_view name_of(Filter filter) {
    return enum_name(filter, "peer", "procedure", "status", "uid", "export", "volume", "object");
}

/// A call must match one value of each filter that has any.
struct Filters {
    std::vector<Network> peers;
    std::vector<std::string> procedures;  ///< "read" or "nfs3 READ".
    /// Restricts the calls that are shown one by one, and no figure.
    std::optional<Duration> slower_than;
    std::vector<std::string> statuses;
    std::vector<std::uint32_t> uids;
    std::vector<std::uint32_t> exports;
    std::vector<std::string> volumes;       ///< Ids and names, as they were given.
    std::vector<std::uint32_t> volume_ids;  ///< What those stand for, once the names are looked up.
    std::vector<std::string> objects;

    [[nodiscard]] std::vector<std::string> values_of(Filter filter) const;
    [[nodiscard]] bool has(Filter filter) const;
    [[nodiscard]] bool selects_calls() const;
};

/// As on a command line: "--peer 192.0.2.7".
std::vector<std::string> options_of(const Filters& filters, Filter filter);
/// The same for all. `--slower-than`, if it is set, is the last.
std::vector<std::string> options_of(const Filters& filters);

/// Why the filters left calls out.
struct Exclusions {
    struct ByFilter {
        std::uint64_t calls = 0;
        std::uint64_t lacking = 0;  ///< Those that have nothing to compare with.
    };

    std::uint64_t encrypted = 0;  ///< Those that might have matched, but for what encryption hides.
    std::array<ByFilter, all_filters.size()> by_filter{};

    ByFilter& operator[](Filter filter) { return by_filter.at(static_cast<std::size_t>(filter)); }
    const ByFilter& operator[](Filter filter) const { return by_filter.at(static_cast<std::size_t>(filter)); }
    Exclusions& operator+=(const Exclusions& other);
};

}  // namespace rpcscope::report
