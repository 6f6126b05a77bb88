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
    runnable_.clear();
    lock_waits_.clear();
    bool is_plain = true;
    std::optional<Time> preempted_at;
    for_each_record(records, [&](record_header& header) {
        if (header.kind == RECORD_STREAM_MESSAGE) {
            const auto& message = as<message_record>(header);
            (has(message, MESSAGE_OUTBOUND) ? replies_ : calls_).push_back(&message);
        } else if (calls_.empty()) {
            before_read_.push_back(&header);
        } else if (is_preemption(header) && !preempted_at) {
            preempted_at = probe_time(header.time);
        } else if (is_plain_resumption(header) && preempted_at) {
            runnable_.push_back({*std::exchange(preempted_at, std::nullopt), probe_time(header.time)});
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

bool CallSummary::summarise(std::span<std::uint8_t> records, bool was_between_calls) {
    if (!sort_records(records)) return false;
    ordinary_.resize(calls_.size());
    for (std::size_t index = 0; index < calls_.size(); ++index) {
        if (!traffic_.describe(*calls_[index], *replies_[index], ordinary_[index])) return false;
    }
    pass_earlier_pauses(was_between_calls);
    Time free_at{};
    for (OrdinaryCall& event : ordinary_) {
        event.taken_up = std::min(std::max(free_at, event.last_read), event.time);
        free_at = event.sent;
        add_thread_times(event);
        events_.add(event);
    }
    return true;
}

void CallSummary::pass_earlier_pauses(bool was_between_calls) {
    // To blame a thread that ended a long wait, the correlator needs all that it did before.
    const auto last_wake =
        std::ranges::find(before_read_.rbegin(), before_read_.rend(), RECORD_WAKE, &record_header::kind);
    const auto first_free = was_between_calls ? last_wake.base() : before_read_.end();
    bool has_target = false;
    for (auto record = before_read_.begin(); record != before_read_.end(); ++record) {
        const auto next = record + 1;
        if (record >= first_free && !has_target && next != before_read_.end() &&
            is_plain_resumption(**next) && add_up(**record, as<resume_record>(**next))) {
            record = next;
            continue;
        }
        has_target = (*record)->kind == RECORD_WAIT_TARGET;
        decode_record(**record, tasks_, traffic_);
    }
}

bool CallSummary::add_up(const record_header& left, const resume_record& resumed) {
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
            if (woken - began >= limit_ || !add_up_lock_wait(blocked, *kind, {began, woken})) return false;
        } else if (!kind || !is_wait_for_work(*kind) || !tasks_.stacks().note_wait_between_calls(blocked)) {
            return false;
        } else if (ended - began >= shortest_long_pause) {
            events_.add(ThreadIdled{began, left.pid, left.tid, woken, *kind});
        }
    } else if (!is_preemption(left)) {
        return false;
    }
    runnable_.push_back({woken, ended});
    return true;
}

bool CallSummary::add_up_lock_wait(const stack_record& blocked, WaitKind kind, Span asleep) {
    const std::uint64_t lock = lock_address(kind, blocked.futex.address);
    // An OrdinaryCall names one lock.
    if (!lock_waits_.empty() && lock_waits_.front().lock != lock) return false;
    BriefLockWaits& sum = lock_sums_[{blocked.site, lock}];
    if (sum.count++ == 0) sum = {asleep.from, tasks_.stacks().blocked(blocked), 1};
    sum.time = std::min(sum.time, asleep.from);
    sum.total += asleep.to - asleep.from;
    sum.longest = std::max(sum.longest, asleep.to - asleep.from);
    lock_waits_.push_back({asleep, sum.first.place, lock});
    return true;
}

void CallSummary::add_thread_times(OrdinaryCall& event) const {
    const Time arrived = event.first_arrived.value_or(event.first_read);
    event.reader_runnable = event.run_queue = event.reader_lock_wait = {};
    event.reader_lock = event.reader_lock_place = 0;
    for (const Span& span : runnable_) {
        event.reader_runnable += overlap(span, arrived, event.first_read);
        event.run_queue += overlap(span, event.taken_up, event.time);
    }
    Duration longest{};
    for (const LockWait& wait : lock_waits_) {
        const Duration part = overlap(wait.span, arrived, event.first_read);
        event.reader_lock_wait += part;
        if (part <= longest) continue;
        longest = part;
        event.reader_lock = wait.lock;
        event.reader_lock_place = wait.place;
    }
}

void CallSummary::report_lock_waits() {
    for (auto& [key, sum] : lock_sums_) events_.add(std::move(sum));
    lock_sums_.clear();
}

}  // namespace rpcscope::source
