#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "correlate/threads/inboxes.h"
#include "events/traffic.h"

namespace rpcscope::correlate {

/// The run of replies that a connection has been sending without a break.
struct SendBacklog {
    /// More work than this between two sends means that the second reply was not ready and waiting.
    static constexpr Duration most_work_between_queued_replies = std::chrono::milliseconds(1);

    Time since{};
    std::uint32_t first_tid = 0;
    Time last_end{};
    std::uint32_t last_tid = 0;
    bool in_reply = false;
    bool stalled = false;  ///< The socket was found full since the last reply ended.
    Time stalled_at{};
    std::uint32_t stalled_tid = 0;

    /// The latest stretches in which a reply waited for room in the socket, oldest first.
    std::vector<std::pair<Time, Time>> blocked;

    /// Since the socket was found full, the peer has taken everything, and nothing more has been sent.
    std::optional<Time> drained_at;
    /// The latest long stretches like that which have ended, oldest first.
    std::vector<TimeSpan> drained;

    void note_resumed(Time time) {
        constexpr std::size_t most_stretches = 16;
        const TimeSpan stretch{std::exchange(drained_at, std::nullopt).value_or(time), time};
        if (stretch.length() < most_work_between_queued_replies) return;
        if (drained.size() >= most_stretches) drained.erase(drained.begin());
        drained.push_back(stretch);
    }

    /// A send by this thread found the socket full.
    void note_stall(std::uint32_t tid, Time time) {
        if (stalled) return;
        if (!in_reply && time - last_end > most_work_between_queued_replies) {
            since = time;
            first_tid = tid;
        }
        stalled = true;
        stalled_at = time;
        stalled_tid = tid;
    }

    void end_reply(const Transfer& reply) {
        constexpr std::size_t most_stretches = 64;
        // Far longer than it takes to copy the largest reply.
        constexpr Duration longest_unblocked_send = std::chrono::milliseconds(5);
        const Time from = first_try(stalled_tid, reply.first_entered);
        const Time to = reply.last_returned - reply.last_run_queue;
        if (stalled || reply.first_entered != reply.last_entered || to - from > longest_unblocked_send) {
            if (blocked.size() >= most_stretches) blocked.erase(blocked.begin());
            blocked.emplace_back(std::max(from, last_end), to);
        }
        last_end = reply.last_returned;
        last_tid = reply.tid;
        in_reply = false;
        stalled = false;
    }

    [[nodiscard]] Duration blocked_between(Time from, Time to) const {
        Duration total{};
        for (auto stretch = blocked.rbegin(); stretch != blocked.rend() && stretch->second > from;
             ++stretch) {
            total += std::max(std::min(to, stretch->second) - std::max(from, stretch->first), Duration{});
        }
        return total;
    }

    /// The same, with a stall that has not ended.
    [[nodiscard]] Duration full_between(Time from, Time to) const {
        const Duration open = stalled ? to - std::max({from, stalled_at, last_end}) : Duration{};
        return blocked_between(from, to) + std::max(open, Duration{});
    }

    [[nodiscard]] bool is_blocked() const { return in_reply || stalled; }

    /// When a thread first tried to send the reply whose first byte was taken at `begin`.
    [[nodiscard]] Time first_try(std::uint32_t tid, Time begin) const {
        return stalled && stalled_tid == tid ? std::min(stalled_at, begin) : begin;
    }
};

}  // namespace rpcscope::correlate
