#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rpcscope::inline events {

/// Each way in which the tracer can miss something. Recordings store these numbers: add at the end.
enum class Miss : std::uint8_t {
    lost_events,
    resyncs,
    unmatched_replies,
    evicted_calls,
    uncertain_calls,
    unconfirmed_calls,
    incomplete_messages,
    undecoded_bytes,
    unreadable_buffers,
    calls_without_arrival,
    missed_switches,
    late_events,
    table_overflows,
    malformed_packets,
    untraced_calls,
    skipped_transfers,
    skipped_probes,
};

struct MissDescription {
    std::string_view key;       ///< Under `quality` in the report.
    std::string_view singular;  ///< Reads well after "1".
    std::string_view meaning;   ///< Reads well after any other number.
    bool loses_calls;           ///< Calls may be absent from the report, which deserves a warning.
};

inline constexpr auto miss_descriptions = std::to_array<MissDescription>({
    {"lost_events", "event lost before the tracer could read it",
     "events lost before the tracer could read them", true},
    {"resyncs", "time a stream's place had to be found again", "times a stream's place had to be found again",
     false},
    {"unmatched_replies", "reply to a call that was not seen", "replies to calls that were not seen", false},
    {"evicted_calls", "open call dropped from a full table", "open calls dropped from a full table", true},
    {"uncertain_calls", "call left out because its reply may have been lost",
     "calls left out because their reply may have been lost", true},
    {"unconfirmed_calls", "apparent call left out because nothing proved it real",
     "apparent calls left out because nothing proved them real", false},
    {"incomplete_messages", "message cut off by the end of its connection",
     "messages cut off by the end of their connection", false},
    {"undecoded_bytes", "byte that was not recognised as RPC", "bytes that were not recognised as RPC",
     false},
    {"unreadable_buffers", "buffer of the target that could not be read",
     "buffers of the target that could not be read", true},
    {"calls_without_arrival", "call timed from its read because its arrival was not seen",
     "calls timed from their read because their arrival was not seen", false},
    {"missed_switches", "context switch that was not seen", "context switches that were not seen", false},
    {"late_events", "event that came too late to be put in order",
     "events that came too late to be put in order", false},
    {"table_overflows", "entry that did not fit a table", "entries that did not fit a table", false},
    {"malformed_packets", "packet that could not be decoded", "packets that could not be decoded", false},
    {"untraced_calls", "call that fell outside the traced windows",
     "calls that fell outside the traced windows", false},
    {"skipped_transfers", "read or write for which the kernel skipped the probes",
     "reads and writes for which the kernel skipped the probes", true},
    {"skipped_probes", "probe that the kernel skipped, for any process",
     "probes that the kernel skipped, for any process", false},
});

class MissCounts {
  public:
    std::uint64_t& operator[](Miss miss) { return counts_[static_cast<std::size_t>(miss)]; }
    std::uint64_t operator[](Miss miss) const { return counts_[static_cast<std::size_t>(miss)]; }

    MissCounts& operator+=(const MissCounts& other) {
        std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus());
        return *this;
    }
    MissCounts& operator-=(const MissCounts& other) {
        std::ranges::transform(counts_, other.counts_, counts_.begin(), std::minus());
        return *this;
    }

    /// Every kind, with its count.
    [[nodiscard]] auto described() const {
        std::array<std::pair<MissDescription, std::uint64_t>, miss_descriptions.size()> all;
        for (std::size_t index = 0; index < all.size(); ++index)
            all[index] = {miss_descriptions[index], counts_[index]};
        return all;
    }

    [[nodiscard]] bool may_have_lost_calls() const {
        return std::ranges::any_of(
            described(), [](const auto& entry) { return entry.first.loses_calls && entry.second != 0; });
    }

  private:
    std::array<std::uint64_t, miss_descriptions.size()> counts_{};
};

}  // namespace rpcscope::inline events
