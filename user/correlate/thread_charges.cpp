// The part of Threads that turns pauses into phases and waits.
#include <algorithm>

#include "correlate/threads.h"

namespace rpcscope {
namespace {

// Beyond these, a call's waits still count in its phases but lose their places.
constexpr std::size_t most_waits = 48;
constexpr Duration shortest_lone_wait = std::chrono::milliseconds(1);

bool same_place(const Wait& left, const Wait& right) {
    return left.phase == right.phase && left.stack == right.stack && left.tid == right.tid &&
           left.awaited == right.awaited && (left.holder == nullptr) == (right.holder == nullptr) &&
           (left.lock ? left.lock->address : 0) == (right.lock ? right.lock->address : 0);
}

void add_wait(std::vector<Wait>& waits, Wait&& wait) {
    const bool crowded = waits.size() >= most_waits / 2;
    const auto twin = std::ranges::find_if(waits, [&](const Wait& other) {
        const bool both_short = wait.duration < shortest_lone_wait * wait.count &&
                                other.duration < shortest_lone_wait * other.count;
        return same_place(wait, other) && (crowded || both_short);
    });
    if (twin != waits.end()) {
        twin->duration += wait.duration;
        twin->count += wait.count;
    } else if (waits.size() < most_waits) {
        waits.push_back(std::move(wait));
    } else if (Wait& least = *std::ranges::min_element(waits, {}, &Wait::duration);
               least.duration < wait.duration) {
        least = std::move(wait);
    }
}

void charge_folded(const Pause& pause, Time from, Time to, Account& account) {
    if (from > pause.begin || to < pause.end) {
        account.phases[Phase::unattributed] += to - from;
        return;
    }
    account.phases += pause.folded->phases;
    for (const Wait& wait : pause.folded->waits) add_wait(account.waits, Wait(wait));
}

}  // namespace

Wait Threads::wait_of(const Pause& pause, Phase phase, Time from, Time to) {
    Wait wait{phase, from, to - from, 1, pause.cause.tid, pause.cause.stack, pause.cause.system_call};
    if (phase == Phase::downstream) wait.awaited = pause.awaited;
    if (phase == Phase::lock) {
        wait.lock = WaitRules::lock_of(pause);
        wait.lock->part = outbox_.numbering().part;
        if (pause.holder || to - pause.begin >= min_wait_) wait.holder = holder_of(pause, to);
    }
    return wait;
}

void Threads::charge(Thread& thread, Time from, Time to, Account& account) {
    Time cursor = from;
    const auto advance = [&](Phase phase, Time until) {
        until = std::min(until, to);
        if (until > cursor) account.phases[phase] += until - std::exchange(cursor, until);
    };
    advance(Phase::unattributed, thread.known_since());
    for (std::size_t index = thread.first_pause_after(from); index < thread.pauses.size(); ++index) {
        Pause& pause = thread.pauses[index];
        advance(Phase::cpu, pause.begin);
        if (cursor >= to) break;
        if (const Time woken = std::min(pause.woken, to); woken > cursor) {
            if (pause.kind == Pause::Kind::blocked) charge_blocked(thread, pause, cursor, woken, account);
            if (pause.kind == Pause::Kind::folded) charge_folded(pause, cursor, woken, account);
            if (pause.kind == Pause::Kind::unknown) account.phases[Phase::unattributed] += woken - cursor;
            cursor = woken;
        }
        const bool uncertain = pause.switch_missed || pause.kind == Pause::Kind::unknown;
        advance(uncertain ? Phase::unattributed : Phase::run_queue, pause.end);
    }
    advance(Phase::cpu, to);
}

void Threads::charge_blocked(Thread& thread, Pause& pause, Time from, Time to, Account& account) {
    const Phase phase = rules_.phase_of(pause).value_or(Phase::unattributed);
    account.phases[phase] += to - from;
    if (phase == Phase::unattributed) return;
    // Only now is it known that this condition wait was no idleness.
    if (phase == Phase::lock && !pause.is_open() && holder_depth_ == 0)
        report_lock_wait(thread, pause, pause.end);
    add_wait(account.waits, wait_of(pause, phase, from, to));
}

void Threads::note_blocked_reader(Thread& thread, Time from, Time to, Account& account) {
    for (std::size_t index = thread.first_pause_after(from); index < thread.pauses.size(); ++index) {
        const Pause& pause = thread.pauses[index];
        if (pause.kind <= Pause::Kind::blocked && !pause.switch_missed) {
            account.reader_runnable +=
                std::max(std::min(to, pause.end) - std::min(to, std::max(from, pause.woken)), Duration{});
        }
        const Time begin = std::max(from, pause.begin);
        const Time end = std::min(to, pause.woken);
        if (begin >= end || !rules_.is_known_lock(pause)) continue;
        Wait wait = wait_of(pause, Phase::lock, begin, end);
        wait.phase = Phase::socket_queue;
        add_wait(account.waits, std::move(wait));
    }
}

std::optional<Wait> Threads::current_wait(Thread& thread, Time now) {
    const Pause* pause = thread.open_pause();
    if (pause == nullptr || pause->kind != Pause::Kind::blocked) return std::nullopt;
    const std::optional<Phase> phase = rules_.phase_of(*pause);
    if (!phase) return std::nullopt;
    return wait_of(*pause, *phase, pause->begin, std::max(now, pause->begin));
}

OpenState Threads::state_of(Thread& thread, Time now) {
    OpenState state{Phase::cpu, thread.ref, current_wait(thread, now)};
    if (state.wait) {
        state.phase = state.wait->phase;
    } else if (const Pause* pause = thread.open_pause()) {
        state.phase = pause->kind == Pause::Kind::preempted ? Phase::run_queue : Phase::unattributed;
    }
    return state;
}

void Threads::report_lock_wait(Thread& thread, Pause& pause, Time now) {
    if (observed_ || std::exchange(pause.reported, true)) return;
    const Time end = std::max(pause.begin, std::min(now, pause.woken));
    outbox_.send({.waiter = thread.ref,
                  .wait = wait_of(pause, Phase::lock, pause.begin, end),
                  .still_waiting = pause.is_open()},
                 ask_work(thread, end));
}

}  // namespace rpcscope
