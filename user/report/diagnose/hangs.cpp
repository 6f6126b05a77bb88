// What was still stuck when the trace ended.
#include <fmt/core.h>

#include "base/units.h"
#include "report/diagnose/evidence.h"
#include "report/diagnose/phrases.h"
#include "report/diagnose/rules.h"

namespace rpcscope::report::findings {
namespace {

constexpr Duration stuck_after = std::chrono::seconds(1);

CallLink link_to(const CallRecord& call) {
    return {call.id, call.xid, call.peer, call.name};
}

/// A long transfer that is under way is not stuck, unless its thread has been in one wait that long.
bool is_stuck(const CallRecord& call) {
    if (call.open && call.open->wait && call.open->wait->duration >= stuck_after) return true;
    if (call.open && call.open->since_progress) return *call.open->since_progress >= stuck_after;
    return call.phases.total() >= stuck_after + transfer_allowance(call.request_bytes + call.reply_bytes);
}

std::string state_of(const Report& report, const CallRecord& call) {
    if (!call.open) return "";
    const std::optional<WaitRecord>& wait = call.open->wait;
    std::string text = ", waiting " + waited_text(report, call.open->phase, wait ? &*wait : nullptr);
    if (call.rx && call.rx->owed_by)
        text += fmt::format(" for a packet that the {} owes", name_of(*call.rx->owed_by));
    return text;
}

std::optional<Finding> old_open_calls(const Report& report) {
    Finding finding{.id = "stuck_call"};
    const CallRecord* oldest = nullptr;
    for (const CallRecord& call : report.in_flight) {
        if (!is_stuck(call)) continue;
        if (oldest == nullptr) oldest = &call;
        ++finding.calls;
        finding.time += call.phases.total();
        add_example(finding, link_to(call));
        if (call.open && call.open->wait) add_chain(finding, report, *call.open->wait);
    }
    if (oldest == nullptr) return std::nullopt;
    finding.summary = fmt::format("{} {} {} was still open after {}{}", call_text(link_to(*oldest)),
                                  oldest->role == correlate::Role::client ? "to" : "from", oldest->peer,
                                  duration_text(oldest->phases.total()), state_of(report, *oldest));
    if (finding.calls > 1) {
        finding.summary += fmt::format("; {} had been open for over {}",
                                       counted(finding.calls - 1, "more call"), duration_text(stuck_after));
    }
    finding.summary += '.';
    return finding;
}

std::uint64_t unread_bytes(const Report& report) {
    std::uint64_t bytes = 0;
    for (const SocketState& socket : report.sockets) bytes += socket.listening ? 0 : socket.unread_bytes;
    return bytes;
}

bool is_hung(const Report& report, const BlockedThreadRecord& blocked, bool has_unread_input) {
    const WaitRecord& wait = blocked.wait;
    if (wait.phase != correlate::Phase::lock && wait.phase != correlate::Phase::io) return false;
    const bool is_long = wait.duration >= stuck_after;
    if (has_unread_input)
        return is_long || (blocked.began_before_trace && report.totals.latency.count() == 0);
    // With nothing waiting to be read, a condition variable may only be where the thread rests.
    return is_long && blocked.began_before_trace &&
           !(wait.lock && wait.lock->kind == correlate::LockKind::condition);
}

/// The calls of a server that hung before the trace, or before it read them, are never seen.
std::optional<Finding> hung_threads(const Report& report) {
    const std::uint64_t unread = unread_bytes(report);
    Finding finding{.id = "stuck_call"};
    const BlockedThreadRecord* shown = nullptr;
    std::uint64_t threads = 0;
    for (const BlockedThreadRecord& blocked : report.blocked_threads) {
        if (!is_hung(report, blocked, unread != 0)) continue;
        // A wait with a holder tells of two threads.
        if (shown == nullptr || (blocked.wait.holder && !shown->wait.holder)) shown = &blocked;
        ++threads;
        finding.time += blocked.wait.duration;
        add_chain(finding, report, blocked.wait);
    }
    if (shown == nullptr) return std::nullopt;
    finding.summary = fmt::format(
        "{} stuck{}: {} has waited {} {}.", counted(threads, "thread is", "threads are"),
        unread == 0 ? "" : fmt::format(" with {} unread", bytes_text(unread)), thread_text(shown->thread),
        shown->began_before_trace ? "since before the trace" : duration_text(shown->wait.duration),
        waited_text(report, shown->wait.phase, &shown->wait));
    return finding;
}

std::string cycle_text(const Report& report, const DeadlockRecord& cycle) {
    std::string text;
    for (const BlockedThreadRecord& blocked : cycle.threads) {
        const std::optional<LockRecord>& lock = blocked.wait.lock;
        text += fmt::format("{}{} waits for {}, held by ", thread_text(blocked.thread),
                            text.empty() ? "" : ", which", lock ? lock_text(report, *lock) : "a lock");
    }
    return text + (cycle.threads.size() == 1 ? "itself" : "the first");
}

}  // namespace

std::optional<Finding> stuck_call(const Report& report) {
    std::optional<Finding> finding = old_open_calls(report);
    return finding ? finding : hung_threads(report);
}

std::optional<Finding> deadlock(const Report& report) {
    if (report.deadlocks.empty()) return std::nullopt;
    Finding finding{.id = "deadlock"};
    for (const DeadlockRecord& cycle : report.deadlocks) {
        for (const BlockedThreadRecord& blocked : cycle.threads) {
            finding.time += blocked.wait.duration;
            if (blocked.wait.lock) add_name(finding.locks, lock_name(report, *blocked.wait.lock));
            if (!blocked.call) continue;
            ++finding.calls;
            add_example(finding, *blocked.call);
        }
    }
    const DeadlockRecord& first = report.deadlocks.front();
    const std::size_t others = report.deadlocks.size() - 1;
    finding.summary =
        fmt::format("{} deadlocked: {}{}.", counted(first.threads.size(), "thread is", "threads are"),
                    cycle_text(report, first),
                    others == 0 ? "" : "; the report lists " + counted(others, "more deadlock"));
    return finding;
}

}  // namespace rpcscope::report::findings
