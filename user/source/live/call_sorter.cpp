#include "source/live/call_sorter.h"

#include "source/live/clock.h"
#include "source/live/record_decoder.h"

namespace rpcscope::source {
namespace {

// Enough for all the calls of a read of 64 KiB, and their replies.
constexpr std::size_t most_held_bytes = std::size_t{1} << 20;
constexpr std::size_t most_spare_bytes = std::size_t{64} << 10;
// A pool's thread can be woken several times before it gets a call. This leaves time to put its events in
// order.
constexpr Duration longest_hold_between_calls = std::chrono::milliseconds(50);

}  // namespace

CallSorter::Held* CallSorter::find(std::uint32_t tid) {
    if (latest_.first != tid || latest_.second == nullptr) {
        const auto found = threads_.find(tid);
        latest_ = {tid, found != threads_.end() ? &found->second : nullptr};
    }
    return latest_.second;
}

void CallSorter::take(record_header& header) {
    switch (header.kind) {
        case RECORD_STREAM_MESSAGE: return take_message(header);
        case RECORD_PREEMPTED:
        case RECORD_PREEMPTED_IN_SEND:
        case RECORD_RESUMED:
        case RECORD_WAIT_TARGET:
        case RECORD_BLOCKED:
        case RECORD_WAKE: return take_pause(header);
        case RECORD_DATAGRAM:
        case RECORD_RX_DATAGRAM:
        case RECORD_THREAD_EXITED:
            if (Held* held = find(header.tid)) {
                release(*held);
                threads_.erase(header.tid);
                latest_ = {};
            }
            break;
        // What is held has places that are about to be forgotten.
        case RECORD_PROCESS_EXECUTED:
        case RECORD_PROCESS_EXITED: release_all(); break;
        default: break;
    }
    decode_record(header, tasks_, traffic_);
}

void CallSorter::take_pause(record_header& header) {
    Held* held = find(header.tid);
    const bool has_stack = (header.kind == RECORD_BLOCKED || header.kind == RECORD_WAKE) &&
                           header.size > BRIEF_STACK_RECORD_BYTES;
    if (held != nullptr && (held->was_between_calls || held->calls > 0)) {
        if (!has_stack && held->records.size() < most_held_bytes) return hold(*held, header);
        release(*held);
    }
    decode_record(header, tasks_, traffic_);
}

void CallSorter::take_message(record_header& header) {
    auto& message = reinterpret_cast<message_record&>(header);
    traffic_.join_stream_arrival(message);
    const bool is_call = big_endian_word(message.head + 4) == 0;
    const bool is_served = is_call != has(message, MESSAGE_OUTBOUND);
    Held* held = find(header.tid);
    if (held == nullptr && is_served && is_call && limit_ > Duration{}) {
        threads_[header.tid];
        latest_ = {};
        held = find(header.tid);
    }
    if (held == nullptr) return decode_record(header, tasks_, traffic_);

    if (is_call && held->calls > 0 && (held->read_at != header.time || held->replies > 0)) release(*held);
    hold(*held, header);
    if (!is_served ||
        has(message, MESSAGE_UNFINISHED | MESSAGE_ANNOUNCED | MESSAGE_RESYNCED | MESSAGE_SOCKET_CLOSING) ||
        held->records.size() >= most_held_bytes) {
        release(*held);
        held->was_between_calls = is_served && !is_call && !has(message, MESSAGE_UNFINISHED);
    } else if (is_call) {
        held->read_at = header.time;
        ++held->calls;
    } else if (++held->replies >= held->calls) {
        if (held->replies == held->calls &&
            summary_.summarise(held->records, held->was_between_calls, held->history))
            held->records.clear();
        release(*held);
        held->was_between_calls = true;
    }
}

void CallSorter::hold(Held& held, const record_header& header) {
    if (held.records.capacity() == 0 && !spare_.empty()) {
        held.records = std::move(spare_.back());
        spare_.pop_back();
    }
    if (held.records.empty()) held.since = probe_time(header.time);
    append_record(held.records, header);
}

void CallSorter::release(Held& held) {
    if (!held.records.empty()) summary_.pass_on(held.records, held.was_between_calls, held.history);
    held.records.clear();
    if (held.records.capacity() > most_spare_bytes) held.records = RecordBytes();
    if (held.records.capacity() != 0) spare_.push_back(std::exchange(held.records, {}));
    if (held.calls > held.replies) held.was_between_calls = false;
    held.calls = held.replies = 0;
}

void CallSorter::release_all() {
    for (auto& [tid, held] : threads_) release(held);
}

void CallSorter::complete_until(Time time) {
    for (auto& [tid, held] : threads_) {
        const Time oldest = held.calls > 0 ? probe_time(held.read_at) + limit_ : Time::max();
        if (!held.records.empty() && std::min(oldest, held.since + longest_hold_between_calls) <= time)
            release(held);
    }
    summary_.report_lock_waits();
    traffic_.complete_until(time - limit_);
}

void CallSorter::stop() {
    release_all();
    summary_.report_lock_waits();
    threads_.clear();
    latest_ = {};
    limit_ = {};
}

}  // namespace rpcscope::source
