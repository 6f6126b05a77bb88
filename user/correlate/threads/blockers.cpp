#include "correlate/threads/blockers.h"

#include <algorithm>
#include <bit>

namespace rpcscope::correlate::blockers {
namespace {

using Kind = Blocker::Kind;
using Verdict = std::optional<Blocker>;

constexpr std::size_t most_blockers = 16;

void add(Blockers& blockers, Blocker blocker) {
    const auto place_of = [](const Blocker& any) {
        const Wait* wait = any.thread ? any.thread->blocked_in.get() : nullptr;
        return std::tuple(any.kind, any.phase, any.thread ? any.thread->doing : Phase::unattributed,
                          wait != nullptr ? wait->stack.get() : nullptr);
    };
    const auto twin = std::ranges::find(blockers, place_of(blocker), place_of);
    if (twin != blockers.end()) {
        twin->time += blocker.time;
    } else if (blockers.size() < most_blockers) {
        blockers.push_back(std::move(blocker));
    }
}

// A power of two, so that overlapping stretches share their instants. One instant can stand for too much or
// too little, so long stretches, whose time a finding states, get 16 to 32. Short ones are many, and get 4.
Duration step_for(Duration length) {
    constexpr Duration fine_enough = std::chrono::milliseconds(8);
    const Duration longest = std::max(length / 16, std::min(length / 4, fine_enough));
    return Duration(std::bit_floor(static_cast<std::uint64_t>(longest.count())));
}

template <typename Judge>
void sample(const Stretch& stretch, Blockers& blockers, Judge judge) {
    const auto [from, to] = stretch.span;
    if (to - from < shortest_stretch) return;
    const Duration step = step_for(to - from);
    const Time first = from + (step - (from.time_since_epoch() % step + step) % step);
    const Duration::rep instants = (to - first - Duration(1)) / step + 1;
    for (Duration::rep index = 0; index < instants; ++index) {
        Verdict verdict = judge(first + step * index);
        if (!verdict) continue;
        verdict->phase = stretch.phase;
        verdict->time = (to - from) / instants;
        add(blockers, std::move(*verdict));
    }
}

Verdict blame_pool(const Census& census) {
    return Blocker{.kind = Kind::pool, .workers = census.blocked, .thread = census.occupant};
}

Verdict blame(Kind kind, std::shared_ptr<const Holder> thread) {
    return Blocker{.kind = kind, .thread = std::move(thread)};
}

Verdict blame_run_queue() {
    return blame(Kind::reader, std::make_shared<const Holder>(Holder{.doing = Phase::run_queue}));
}

// A thread that waits for a processor may be about to accept, to poll, or to hand the socket on.
Verdict blame_stall(const Census& census) {
    if (census.runnable > 0 || census.has_runnable_helper) return blame_run_queue();
    return blame(Kind::nobody, nullptr);
}

/// Who had to take a call's next step, and when no such step was taken at all.
struct Turn {
    std::uint32_t pid = 0;
    const Thread* thread = nullptr;
    bool is_only_thread = false;
    std::array<TimeSpan, 2> standstills;
    bool has_exact_waits = false;  ///< Accountant::charge_reader has counted its locks and its run queue.

    [[nodiscard]] Verdict judge(const Accountant& accountant, Time instant) const;

  private:
    [[nodiscard]] Verdict judge_thread(const Accountant& accountant, Time instant, TimeSpan standstill) const;
};

Verdict Turn::judge_thread(const Accountant& accountant, Time instant, TimeSpan standstill) const {
    const WaitRules& rules = accountant.context().rules;
    const Pause* pause = Accountant::long_pause_at(*thread, instant);
    if (pause == nullptr) {
        // A reader that runs while the socket keeps moving is just working through a backlog.
        if (standstill.length() < 2 * sample_period) return std::nullopt;
        auto running = accountant.describe_at(*thread, instant);
        return running->running ? blame(Kind::reader, std::move(running)) : std::nullopt;
    }
    if (pause->kind > Pause::Kind::blocked) return std::nullopt;
    const bool is_runnable = instant >= pause->woken;
    if (has_exact_waits && instant >= thread->known_since() && (is_runnable || rules.is_known_lock(*pause)))
        return std::nullopt;
    if (!is_runnable && pause->cause.stopped)
        return blame(Kind::nobody, accountant.describe_at(*thread, instant));
    if (is_runnable || !rules.looks_idle(*pause))
        return blame(Kind::reader, accountant.describe_at(*thread, instant));
    if (!is_only_thread || standstill.length() < Inbox::long_neglect) return std::nullopt;
    return blame_stall(accountant.census(pid, instant));
}

Verdict Turn::judge(const Accountant& accountant, Time instant) const {
    const auto* const found =
        std::ranges::find_if(standstills, [&](TimeSpan span) { return span.contains(instant); });
    const TimeSpan standstill = found == standstills.end() ? TimeSpan{} : *found;
    if (is_only_thread) return judge_thread(accountant, instant, standstill);

    const Census census = accountant.census(pid, instant);
    if (census.stopped) return blame(Kind::nobody, census.stopped);
    if (census.blocked >= 2 && census.spare == 0 && census.blocked >= census.busy + census.runnable)
        return blame_pool(census);
    if (standstill.length() >= Inbox::long_neglect && census.spare == 0 &&
        census.busy + census.runnable >= 2 && census.occupant && census.occupant->running)
        return blame_pool(census);
    if (thread != nullptr && standstill.length() > Duration{}) {
        if (Verdict verdict = judge_thread(accountant, instant, standstill)) return verdict;
    }
    if (census.runnable > 0) {
        const Pause* own = thread != nullptr ? Accountant::long_pause_at(*thread, instant) : nullptr;
        const bool is_counted = has_exact_waits && own != nullptr && instant >= own->woken;
        if (census.busy > 0 || is_counted) return std::nullopt;
        return blame_run_queue();
    }
    if (standstill.length() < Inbox::long_neglect) return std::nullopt;
    if (thread == nullptr && census.blocked_helper) return blame(Kind::reader, census.blocked_helper);
    if (census.spare > 0 || census.blocked + census.busy == 0) return blame_stall(census);
    return census.occupant && thread == nullptr ? blame(Kind::reader, census.occupant) : std::nullopt;
}

void explain(const Accountant& accountant, const Stretch& stretch, const Turn& turn, Blockers& blockers) {
    sample(stretch, blockers, [&](Time instant) { return turn.judge(accountant, instant); });
}

}  // namespace

void explain_unread(const Accountant& accountant, const Stretch& stretch, SocketId socket,
                    const Thread* reader, Blockers& blockers) {
    if (stretch.span.length() < shortest_stretch) return;
    const Accountant::Context& context = accountant.context();
    const Inbox* inbox = context.inboxes.find(socket);
    if (inbox == nullptr) return;
    const ThreadHandle last_reader = context.threads.find(inbox->reader_tid);
    Turn turn{.pid = stretch.pid, .thread = reader != nullptr ? reader : last_reader.get()};
    turn.is_only_thread =
        turn.thread != nullptr && (inbox->has_own_reader() || !context.threads.is_worker(*turn.thread));
    if (reader != nullptr) {
        turn.standstills = {inbox->neglect, inbox->last_long_neglect};
        turn.has_exact_waits = stretch.phase == Phase::socket_queue;
    } else {
        turn.standstills = {stretch.span};
        if (!turn.is_only_thread) turn.thread = nullptr;
    }
    explain(accountant, stretch, turn, blockers);
}

void explain_queue(const Accountant& accountant, const Stretch& stretch, bool is_certain,
                   Blockers& blockers) {
    sample(stretch, blockers, [&](Time instant) -> Verdict {
        const Census census = accountant.census(stretch.pid, instant);
        if (census.stopped) return blame(Kind::nobody, census.stopped);
        if (census.runnable > census.blocked + census.busy) return blame_run_queue();
        // Rx keeps a few idle threads back for its other services.
        const bool is_exhausted = census.blocked >= 2 * std::max(1U, census.spare + census.busy);
        return is_certain || is_exhausted ? blame_pool(census) : std::nullopt;
    });
}

void explain_turn(const Accountant& accountant, const Stretch& stretch, const Thread& thread,
                  Blockers& blockers) {
    sample(stretch, blockers, [&](Time instant) {
        return Verdict(
            Blocker{.kind = Kind::pool, .workers = 1, .thread = accountant.describe_at(thread, instant)});
    });
}

void explain_silence(const Accountant& accountant, const Stretch& stretch, const Thread* sender,
                     Blockers& blockers) {
    explain(accountant, stretch, {stretch.pid, sender, sender != nullptr, {stretch.span}}, blockers);
}

}  // namespace rpcscope::correlate::blockers
