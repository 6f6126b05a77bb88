#include "source/live/call_summary.h"

#include <algorithm>

#include "source/live/clock.h"
#include "source/live/record_decoder.h"

namespace rpcscope::source {
namespace {

bool is_preemption(const record_header& header) {
    return header.kind == RECORD_PREEMPTED || header.kind == RECORD_PREEMPTED_IN_SEND;
}

bool is_plain_resumption(const record_header& header) {
    return header.kind == RECORD_RESUMED && header.size < sizeof(resume_record) &&
           as<resume_record>(header).switch_missed == 0;
}

bool is_lock(WaitKind kind) {
    return kind == WaitKind::mutex || kind == WaitKind::rwlock || kind == WaitKind::allocator;
}

bool is_wait_for_work(WaitKind kind) {
    return kind == WaitKind::condition || kind == WaitKind::other_futex || kind == WaitKind::poll ||
           kind == WaitKind::socket_receive;
}

Duration overlap(const auto& span, Time from, Time to) {
    return std::max(std::min(span.to, to) - std::max(span.from, from), Duration{});
}

}  // namespace

bool CallSummary::sort_records(std::span<std::uint8_t> records) {
    before_read_.clear();
    calls_.clear();
    replies_.clear();
    preemptions_.clear();
    bool is_plain = true;
    std::optional<Time> preempted_at;
    for_each_record(records, [&](record_header& header) {
        if (header.kind == RECORD_STREAM_MESSAGE) {
            const auto& message = as<message_record>(header);
            (has(message, MESSAGE_OUTBOUND) ? replies_ : calls_).push_back(&message);
        } else if (calls_.empty() && replies_.empty()) {
            before_read_.push_back(&header);
        } else if (is_preemption(header) && !preempted_at) {
            preempted_at = probe_time(header.time);
        } else if (is_plain_resumption(header) && preempted_at) {
            preemptions_.push_back({*std::exchange(preempted_at, std::nullopt), probe_time(header.time)});
        } else {
            is_plain = false;
        }
    });
    const auto answers = [](const message_record* reply, const message_record* call) {
        return reply->socket == call->socket && big_endian_word(reply->head) == big_endian_word(call->head);
    };
    return is_plain && !preempted_at && !calls_.empty() && std::ranges::equal(replies_, calls_, answers) &&
           Duration(replies_.back()->header.time - calls_.front()->first_returned) < limit_;
}

bool CallSummary::summarise(std::span<std::uint8_t> records, bool was_between_calls, History& history) {
    if (!sort_records(records)) return false;
    ordinary_.resize(calls_.size());
    for (std::size_t index = 0; index < calls_.size(); ++index) {
        if (!traffic_.describe(*calls_[index], *replies_[index], ordinary_[index])) return false;
    }
    pass_earlier_pauses(was_between_calls, false, history);
    Time free_at{};
    for (OrdinaryCall& event : ordinary_) {
        event.taken_up = std::min(std::max(free_at, event.last_read), event.time);
        free_at = event.sent;
        add_thread_times(event, history);
        events_.add(event);
    }
    return true;
}

void CallSummary::pass_on(std::span<std::uint8_t> records, bool was_between_calls, History& history) {
    sort_records(records);
    std::size_t passed = 0;
    for (const record_header* pause : before_read_) passed += pause->size;
    pass_earlier_pauses(was_between_calls, true, history);
    for_each_record(records.subspan(passed),
                    [&](record_header& header) { decode_record(header, tasks_, traffic_); });
}

void CallSummary::pass_earlier_pauses(bool was_between_calls, bool needs_last_work, History& history) {
    // To blame a thread that ended a long wait, the correlator needs all that it did since it was idle.
    is_needed_.resize(before_read_.size());
    bool is_needed = needs_last_work;
    for (std::size_t index = before_read_.size(); index-- > 0;) {
        const record_header& record = *before_read_[index];
        is_needed = is_needed || record.kind == RECORD_WAKE;
        is_needed_[index] = is_needed || !was_between_calls;
        if (record.kind == RECORD_BLOCKED && as<stack_record>(record).is_idle != 0) is_needed = false;
    }
    bool has_target = false;
    for (std::size_t index = 0; index < before_read_.size(); ++index) {
        record_header& record = *before_read_[index];
        const record_header* next = index + 1 < before_read_.size() ? before_read_[index + 1] : nullptr;
        if (!is_needed_[index] && !has_target && next != nullptr && is_plain_resumption(*next) &&
            add_up(record, as<resume_record>(*next), history)) {
            ++index;
            continue;
        }
        has_target = record.kind == RECORD_WAIT_TARGET;
        decode_record(record, tasks_, traffic_);
    }
}

bool CallSummary::add_up(const record_header& left, const resume_record& resumed, History& history) {
    const Time began = probe_time(left.time);
    const Time ended = std::max(began, probe_time(resumed.header.time));
    const Time woken = is_preemption(left)
                           ? began
                           : std::clamp(probe_time_if_known(resumed.woken_at).value_or(ended), began, ended);
    if (ended - woken >= shortest_long_pause) return false;
    if (left.kind == RECORD_BLOCKED) {
        const auto& blocked = as<stack_record>(left);
        const std::optional<WaitKind> kind = tasks_.stacks().kind_of(blocked);
        if (kind && is_lock(*kind)) {
            if (woken - began >= limit_) return false;
            history.add(add_up_lock_wait(blocked, *kind, {began, woken}));
        } else if (!kind || !is_wait_for_work(*kind) || !tasks_.stacks().note_wait_between_calls(blocked)) {
            return false;
        } else if (ended - began >= shortest_long_pause) {
            events_.add(ThreadIdled{began, left.pid, left.tid, woken, *kind});
        }
    } else if (!is_preemption(left)) {
        return false;
    }
    history.add({{woken, ended}});
    return true;
}

CallSummary::History::Pause CallSummary::add_up_lock_wait(const stack_record& blocked, WaitKind kind,
                                                          Span asleep) {
    const std::uint64_t lock = lock_address(kind, blocked.futex.address);
    BriefLockWaits& sum = lock_sums_[{blocked.site, lock}];
    if (sum.count++ == 0) sum = {asleep.from, tasks_.stacks().blocked(blocked), 1};
    sum.time = std::min(sum.time, asleep.from);
    sum.total += asleep.to - asleep.from;
    sum.longest = std::max(sum.longest, asleep.to - asleep.from);
    return {asleep, lock, sum.first.place};
}

void CallSummary::add_thread_times(OrdinaryCall& event, const History& history) const {
    event.reader_runnable = event.run_queue = event.reader_lock_wait = {};
    event.reader_lock = event.reader_lock_place = 0;
    for (const Span& span : preemptions_) event.run_queue += overlap(span, event.taken_up, event.time);

    const Time arrived = event.first_arrived.value_or(event.first_read);
    for (std::size_t age = 1; age <= std::min(history.count, history.pauses.size()); ++age) {
        const History::Pause& pause = history.pauses.at((history.count - age) % history.pauses.size());
        if (pause.span.to <= arrived) break;
        const Duration part = overlap(pause.span, arrived, event.first_read);
        if (pause.lock == 0) {
            event.reader_runnable += part;
        } else if (event.reader_lock == 0 || event.reader_lock == pause.lock) {
            // The event has room for one lock, and takes the latest.
            if (std::exchange(event.reader_lock, pause.lock) == 0) event.reader_lock_place = pause.place;
            event.reader_lock_wait += part;
        }
    }
}

void CallSummary::report_lock_waits() {
    for (auto& [key, sum] : lock_sums_) events_.add(std::move(sum));
    lock_sums_.clear();
}

}  // namespace rpcscope::source
