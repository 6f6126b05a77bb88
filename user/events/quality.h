#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rpcscope {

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
};

struct MissDescription {
    std::string_view key;      ///< Under `quality` in the report.
    std::string_view meaning;  ///< Reads well after a number.
    bool loses_calls;          ///< Calls may be absent from the report, which deserves a warning.
};

inline constexpr auto miss_descriptions = std::to_array<MissDescription>({
    {"lost_events", "events lost before the tracer could read them", true},
    {"resyncs", "times a stream's place had to be found again", false},
    {"unmatched_replies", "replies to calls that were not seen", false},
    {"evicted_calls", "open calls dropped from a full table", true},
    {"uncertain_calls", "calls left out because their reply may have been lost", true},
    {"unconfirmed_calls", "apparent calls left out because nothing proved them real", false},
    {"incomplete_messages", "messages cut off by the end of their connection", false},
    {"undecoded_bytes", "bytes that were not recognised as RPC", false},
    {"unreadable_buffers", "buffers of the target that could not be read", true},
    {"calls_without_arrival", "calls timed from their read because their arrival was not seen", false},
    {"missed_switches", "context switches that were not seen", false},
    {"late_events", "events that came too late to be put in order", false},
    {"table_overflows", "entries that did not fit a table", false},
    {"malformed_packets", "packets that could not be decoded", false},
});

class MissCounts {
  public:
    std::uint64_t& operator[](Miss miss) { return counts_[static_cast<std::size_t>(miss)]; }
    std::uint64_t operator[](Miss miss) const { return counts_[static_cast<std::size_t>(miss)]; }

  private:
    std::array<std::uint64_t, miss_descriptions.size()> counts_{};
};

}  // namespace rpcscope
