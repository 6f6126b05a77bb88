#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "events/event.h"
#include "source/recording/bytes.h"

// What the rest of the program takes for granted, beyond each field's own range. Each check throws Damage.
namespace rpcscope::source::recording {

/// Of packets, connections or bytes at one time. Sums of many stay within 64 bits.
inline constexpr std::uint64_t max_count = std::uint64_t{1} << 48;
inline constexpr std::uint64_t max_message_bytes = std::uint64_t{1} << 40;
/// The kernel's sampling timer runs no faster.
inline constexpr Duration min_sample_period = std::chrono::microseconds(10);
inline constexpr Duration max_sample_period = std::chrono::seconds(1);

inline void require_within(std::string_view name, std::uint64_t value, std::uint64_t least,
                           std::uint64_t most) {
    if (value < least || value > most)
        throw Damage(fmt::format("{} is {}, and must be from {} to {}", name, value, least, most));
}

inline void require_within(std::string_view name, Duration value, Duration least = {},
                           Duration most = Duration(max_nanoseconds)) {
    if (value < least || value > most) {
        throw Damage(fmt::format("{} is {} ns, and must be from {} to {}", name, value.count(), least.count(),
                                 most.count()));
    }
}

template <typename Struct>
void check_values(const Struct& /*value*/) {}

inline void check_values(const TraceStarted& started) {
    require_within("min_wait", started.min_wait);
    if (started.sample_period != Duration{})
        require_within("sample_period", started.sample_period, min_sample_period, max_sample_period);
}

inline void check_values(const Missed& missed) {
    require_within("a count of what was missed", missed.count, 0, max_count);
}

inline void check_values(const DatagramsDropped& dropped) {
    require_within("a count of dropped datagrams", dropped.count, 0, max_count);
}

inline void check_values(const ConnectionsDropped& dropped) {
    require_within("a count of dropped connections", dropped.count, 0, max_count);
}

inline void check_values(const Transfer& transfer) {
    require_within("a message's size", transfer.bytes, 0, max_message_bytes);
    require_within("last_run_queue", transfer.last_run_queue);
}

inline void check_values(const RpcMessage& message) {
    require_within("round_trip", message.round_trip);
}

inline void check_values(const OrdinaryCall& call) {
    require_within("request_bytes", call.request_bytes, 0, max_message_bytes);
    require_within("reply_bytes", call.reply_bytes, 0, max_message_bytes);
    require_within("round_trip", call.round_trip);
    require_within("reader_runnable", call.reader_runnable);
    require_within("run_queue", call.run_queue);
    require_within("send_run_queue", call.send_run_queue);
    require_within("reader_lock_wait", call.reader_lock_wait);
}

inline void check_values(const OperationList& list) {
    require_within("a count of operations", list.count, 0, OperationList::capacity);
}

inline void check_values(const RxData& data) {
    // A datagram of 64 KiB holds no more parts of a jumbogram.
    require_within("a count of Rx packets", data.packets, 1, 64);
    require_within("an Rx datagram's size", data.bytes, 0, UINT16_MAX);
}

inline void check_values(const BriefLockWaits& waits) {
    require_within("a count of brief waits", waits.count, 1, UINT32_MAX);
    require_within("the total of brief waits", waits.total);
    require_within("the longest of brief waits", waits.longest, waits.total / waits.count, waits.total);
}

inline void check_values(const CpuThrottled& throttled) {
    require_within("a CPU quota", throttled.quota, Duration(1));
    require_within("a CPU quota's period", throttled.period, Duration(1));
    require_within("the time throttled", throttled.throttled);
}

}  // namespace rpcscope::source::recording
