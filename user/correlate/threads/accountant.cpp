#include "correlate/threads/accountant.h"

#include <algorithm>
#include <utility>

namespace rpcscope::correlate {
namespace {

// Beyond these, a call's waits still count in its phases but lose their places.
constexpr std::size_t most_waits = 48;
constexpr Duration shortest_lone_wait = std::chrono::milliseconds(1);

bool same_place(const Wait& left, const Wait& right) {
    return left.phase == right.phase && left.stack == right.stack && left.tid == right.tid &&
           left.awaited == right.awaited && (left.holder == nullptr) == (right.holder == nullptr) &&
           left.back_end == right.back_end && left.target.name == right.target.name &&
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

Wait Accountant::wait_of(const Pause& pause, Phase phase, Time from, Time to, int depth) const {
    Wait wait{phase, from, to - from, 1, pause.cause.tid, pause.cause.stack, pause.cause.system_call};
    wait.kind = pause.cause.kind;
    wait.is_open = pause.is_open();
    wait.stopped = pause.cause.stopped;
    wait.target = pause.cause.target;
    if (phase == Phase::downstream) {
        wait.awaited = pause.awaited;
        wait.back_end = pause.back_end ? pause.back_end : pause.place->back_end;
        wait.first_to_answer = pause.first_to_answer;
    }
    if (phase == Phase::lock) {
        wait.lock = WaitRules::lock_of(pause);
        wait.lock->part = context_.part;
    }
    if (pause.holder || to - pause.begin >= context_.min_wait)
        context_.blame.explain(*this, pause, wait, depth);
    return wait;
}

const Pause* Accountant::long_pause_at(const Thread& thread, Time instant) {
    if (const Pause* open = thread.open_pause(); open != nullptr && open->begin <= instant) return open;
    const LongPause* ended = thread.long_pause_at(instant);
    return ended != nullptr ? &ended->pause : nullptr;
}

std::shared_ptr<const Holder> Accountant::describe_at(const Thread& thread, Time instant, int depth) const {
    auto holder = std::make_shared<Holder>(
        Holder{.thread = thread.ref, .is_worker = is_worker(thread), .doing = Phase::cpu});
    const Pause* pause = long_pause_at(thread, instant);
    if (pause == nullptr) {
        holder->running = thread.running_at(instant);
        return holder;
    }
    holder->work = pause->is_open() ? work_of(thread, pause->begin) : thread.long_pause_at(instant)->work;
    if (pause->kind > Pause::Kind::blocked || instant >= pause->woken) {
        holder->doing = pause->kind > Pause::Kind::blocked ? Phase::unattributed : Phase::run_queue;
        return holder;
    }
    const Time until = pause->is_open() ? std::max(instant, context_.now) : pause->woken;
    holder->doing = context_.rules.phase_of(*pause).value_or(Phase::unattributed);
    holder->stack = pause->cause.stack;
    holder->blocked_in =
        std::make_shared<const Wait>(wait_of(*pause, holder->doing, pause->begin, until, depth));
    return holder;
}

Census Accountant::census(std::uint32_t pid, Time instant) const {
    const std::pair key(pid, instant.time_since_epoch().count());
    if (const Census* known = censuses_.find(key)) return *known;
    return censuses_.insert(key, Census::take(*this, pid, instant));
}

void Accountant::charge(const Thread& thread, Time from, Time to, Account& account, int depth) const {
    const Duration earlier_cpu = account.phases[Phase::cpu];
    Time cursor = from;
    const auto advance = [&](Phase phase, Time until) {
        until = std::min(until, to);
        if (until > cursor) account.phases[phase] += until - std::exchange(cursor, until);
    };
    advance(Phase::unattributed, thread.known_since());
    for (std::size_t index = thread.first_pause_after(from); index < thread.pauses.size(); ++index) {
        const Pause& pause = thread.pauses[index];
        advance(Phase::cpu, pause.begin);
        if (cursor >= to) break;
        if (const Time woken = std::min(pause.woken, to); woken > cursor) {
            if (pause.kind == Pause::Kind::blocked) {
                const Phase phase = context_.rules.phase_of(pause).value_or(Phase::unattributed);
                account.phases[phase] += woken - cursor;
                if (phase != Phase::unattributed)
                    add_wait(account.waits, wait_of(pause, phase, cursor, woken, depth));
            }
            if (pause.kind == Pause::Kind::folded) charge_folded(pause, cursor, woken, account);
            if (pause.kind == Pause::Kind::unknown) account.phases[Phase::unattributed] += woken - cursor;
            cursor = woken;
        }
        const bool uncertain = pause.switch_missed || pause.kind == Pause::Kind::unknown;
        advance(uncertain ? Phase::unattributed : Phase::run_queue, pause.end);
    }
    advance(Phase::cpu, to);
    const Duration cpu = account.phases[Phase::cpu] - earlier_cpu;
    if (cpu < sample_period || (account.running && 4 * cpu < earlier_cpu)) return;
    if (StackRef running = thread.running_in(from, to, cpu)) account.running = std::move(running);
}

void Accountant::charge_reader(const Thread& thread, Time from, Time to, Account& account) const {
    for (std::size_t index = thread.first_pause_after(from); index < thread.pauses.size(); ++index) {
        const Pause& pause = thread.pauses[index];
        if (pause.kind <= Pause::Kind::blocked && !pause.switch_missed) {
            account.reader_runnable +=
                std::max(std::min(to, pause.end) - std::min(to, std::max(from, pause.woken)), Duration{});
        }
        const Time begin = std::max(from, pause.begin);
        const Time end = std::min(to, pause.woken);
        if (begin >= end || !context_.rules.is_known_lock(pause)) continue;
        Wait wait = wait_of(pause, Phase::lock, begin, end);
        wait.phase = Phase::socket_queue;
        add_wait(account.waits, std::move(wait));
    }
}

std::optional<Time> Accountant::first_idle(const Thread& thread, Time from, Time to) const {
    for (std::size_t index = thread.first_pause_after(from); index < thread.pauses.size(); ++index) {
        const Pause& pause = thread.pauses[index];
        if (pause.begin >= to) break;
        // A worker is on its call from the moment that it is woken for it.
        if (pause.woken > from && context_.rules.is_idle(pause)) return std::max(from, pause.begin);
    }
    return std::nullopt;
}

Time Accountant::last_idle_end(const Thread& thread, Time time) const {
    const auto idle = std::find_if(thread.pauses.rbegin(), thread.pauses.rend(), [&](const Pause& pause) {
        return !pause.is_open() && pause.end <= time && context_.rules.is_idle(pause);
    });
    return idle == thread.pauses.rend() ? thread.known_since() : idle->woken;
}

bool Accountant::is_worker(const Thread& thread) const {
    const Pause* pause = thread.open_pause();
    return context_.threads.is_worker(thread) || (pause != nullptr && context_.rules.is_in_handler(*pause));
}

const CallRef* Accountant::presumed_call(const Thread& thread) const {
    if (presumed_ == nullptr) return nullptr;
    const auto found = presumed_->find(thread.ref.tid);
    return found == presumed_->end() ? nullptr : &found->second;
}

const CallRef* Accountant::current_call(const Thread& thread, Time now) const {
    if (const CallRef* call = presumed_call(thread)) return call;
    const bool still_on_it = thread.serving() != nullptr &&
                             !thread.lost_track_since(thread.serving_since()) &&
                             !first_idle(thread, thread.serving_since(), now);
    return still_on_it ? thread.serving() : nullptr;
}

Work Accountant::work_of(const Thread& thread, Time now) const {
    if (const CallRef* call = current_call(thread, now)) return Work(*call);
    const bool is_listener = thread.has_read_call && !thread.has_replied;
    const bool may_be_hand_off_worker =
        !is_listener && context_.threads.is_server(thread.ref.pid) &&
        context_.threads.model_of(thread.ref.pid) != ThreadModel::inline_calls;
    return may_be_hand_off_worker ? thread.pending_work(now) : Work();
}

std::optional<Wait> Accountant::current_wait(const Thread& thread, Time now) const {
    const Pause* pause = thread.open_pause();
    if (pause == nullptr || pause->kind != Pause::Kind::blocked) return std::nullopt;
    const std::optional<Phase> phase = context_.rules.phase_of(*pause);
    if (!phase) return std::nullopt;
    return wait_of(*pause, *phase, pause->begin, std::max(now, pause->begin));
}

OpenState Accountant::state_of(const Thread& thread, Time now) const {
    OpenState state{Phase::cpu, thread.ref, current_wait(thread, now)};
    if (state.wait) {
        state.phase = state.wait->phase;
    } else if (const Pause* pause = thread.open_pause()) {
        state.phase = pause->kind == Pause::Kind::preempted ? Phase::run_queue : Phase::unattributed;
    }
    return state;
}

// A thread with no call that sleeps or waits on a condition is a timer or a spare worker, as far as is known.
bool Accountant::is_notable(const Thread& thread, const Pause& pause) const {
    if (context_.rules.is_known_lock(pause) || !pause.could_be_idle() || context_.rules.is_in_handler(pause))
        return true;
    if (thread.serving() != nullptr || presumed_call(thread) != nullptr)
        return pause.place->work_votes > 0 || pause.cause.kind != WaitKind::poll;
    return (pause.place->is_work() && (thread.has_replied || thread.was_woken_for_call)) || pause.awaited;
}

std::optional<BlockedThread> Accountant::describe_if_blocked(const Thread& thread, Time now) const {
    std::optional<Wait> wait = current_wait(thread, now);
    if (!wait || !is_notable(thread, *thread.open_pause())) return std::nullopt;
    const CallRef* call = current_call(thread, now);
    return BlockedThread{
        .thread = thread.ref,
        .wait = std::move(*wait),
        .call = call != nullptr ? std::optional(*call) : std::nullopt,
        .began_before_trace = thread.open_pause()->cause.before_trace,
        .is_working = is_worker(thread),
    };
}

std::optional<BlockedThread> Accountant::describe_if_running(const Thread& thread, Time now) const {
    constexpr Duration shortest_run = std::chrono::seconds(1);
    const Pause* pause = thread.open_pause();
    if ((pause != nullptr && pause->kind != Pause::Kind::preempted) ||
        now - thread.awake_since < shortest_run || current_call(thread, now) != nullptr)
        return std::nullopt;
    const Wait run{.phase = Phase::cpu,
                   .start = thread.awake_since,
                   .duration = now - thread.awake_since,
                   .tid = thread.ref.tid,
                   .stack = thread.running_in(thread.awake_since, now, now - thread.awake_since),
                   .is_open = true};
    if (!context_.rules.is_in_handler(thread.ref.pid, shape_of(run.stack))) return std::nullopt;
    return BlockedThread{.thread = thread.ref, .wait = run, .is_working = true};
}

}  // namespace rpcscope::correlate
