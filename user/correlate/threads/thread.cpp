#include "correlate/threads/thread.h"

#include <algorithm>
#include <utility>

namespace rpcscope::correlate {
namespace {

constexpr std::size_t most_samples = 64;

}  // namespace

std::size_t Thread::first_pause_after(Time time) const {
    auto pause = pauses.end();
    while (pause != pauses.begin() && pause[-1].end > time) --pause;
    return static_cast<std::size_t>(pause - pauses.begin());
}

std::shared_ptr<const CallRef> Thread::await(const CallRef& call) {
    // A pipelining client has thousands open, and the oldest few say enough about what it waits for.
    // A callback break calls every holder at once, and the one that never answers may be any of them.
    const std::size_t most_awaited = call.procedure.protocol == Protocol::rx ? 1024 : 16;
    if (awaited.size() >= most_awaited) return nullptr;
    return awaited.emplace_back(std::make_shared<const CallRef>(call));
}

const LongPause* Thread::long_pause_at(Time time) const {
    const auto* const found = std::ranges::find_if(
        long_spans_, [&](const auto& span) { return span.first <= time && time < span.second; });
    return found == long_spans_.end() ? nullptr : &long_pauses_[found - long_spans_.begin()];
}

std::optional<WaitKind> Thread::idle_wait_at(Time time) const {
    const auto* const found = std::ranges::find_if(
        idle_waits_, [&](const ThreadIdled& wait) { return wait.time <= time && time < wait.woken_at; });
    return found == idle_waits_.end() ? std::nullopt : std::optional(found->kind);
}

// The older a pause is, the longer it must be to stay, since only calls that waited that long can ask for it.
void Thread::keep(LongPause pause) {
    const Time now = pause.pause.end;
    const auto worth = [&](const auto& span) {
        return std::chrono::duration<double>(span.second - span.first) / (now - span.first);
    };
    std::size_t index = long_pauses_.size();
    if (index < most_long_pauses) {
        long_pauses_.emplace_back();
    } else {
        index = std::ranges::min_element(long_spans_, {}, worth) - long_spans_.begin();
    }
    long_spans_.at(index) = {pause.pause.begin, pause.pause.end};
    long_pauses_[index] = std::move(pause);
}

void Thread::keep(const ThreadSampled& sample) {
    if (samples_.size() == most_samples) samples_.pop_front();
    samples_.emplace_back(sample.time, sample.stack);
}

StackRef Thread::running_in(Time from, Time to, Duration cpu) const {
    // Samples are fewer on a machine with many busy processors. Time that a hypervisor took has none.
    constexpr int most_periods_per_sample = 8;
    constexpr std::size_t always_enough = 8;
    std::vector<StackRef> stacks;
    for (const auto& [time, stack] : samples_) {
        if (time >= from && time <= to) stacks.push_back(stack);
    }
    const bool is_covered =
        stacks.size() >= always_enough || sample_period * most_periods_per_sample * std::ssize(stacks) >= cpu;
    return is_covered ? common_frames(stacks) : nullptr;
}

StackRef Thread::running_at(Time instant) const {
    constexpr std::size_t fewest_samples = 3;
    constexpr std::size_t nearby_frames = 2;
    constexpr Duration reach = 3 * sample_period;
    // A long run has pushed its own first samples out.
    if (samples_.size() == most_samples) instant = std::max(instant, samples_[0].first + reach);
    std::vector<StackRef> stacks;
    for (const auto& [time, stack] : samples_) {
        if (stack && time >= instant - reach && time <= instant + reach) stacks.push_back(stack);
    }
    StackRef common = stacks.size() >= fewest_samples ? common_frames(stacks) : nullptr;
    if (!common) return nullptr;
    const auto is_near = [&](const StackRef& stack) {
        return stack->frames.size() <= common->frames.size() + nearby_frames;
    };
    return 2 * std::ranges::count_if(stacks, is_near) > std::ssize(stacks) ? common : nullptr;
}

void Thread::seen_running(Time time) {
    // A late event can be older than the pause, and then says nothing about it.
    if (Pause* pause = open_pause(); pause != nullptr && time > pause->begin) {
        pause->kind = Pause::Kind::unknown;
        pause->woken = pause->end = time;
    }
    last_seen_ = std::max(last_seen_, time);
    bound_pending_work();
}

Pause& Thread::begin_pause(Pause::Kind kind, Time time) {
    seen_running(time);
    if (open_pause() != nullptr) pauses.pop_back();
    Pause& pause = pauses.emplace_back();
    pause.kind = kind;
    pause.begin = last_seen_;
    if (kind == Pause::Kind::preempted) pause.woken = pause.begin;
    return pause;
}

Pause* Thread::end_pause(const ThreadResumed& resumed) {
    Pause* pause = open_pause();
    if (pause == nullptr) {
        lose_track(resumed.time);
        return nullptr;
    }
    last_seen_ = pause->end = std::max(resumed.time, pause->begin);
    pause->switch_missed = resumed.switch_missed;
    pause->waker_tid = resumed.waker_tid;
    if (pause->kind == Pause::Kind::unknown) pause->woken = pause->end;
    if (pause->kind == Pause::Kind::blocked) {
        // A thread can be woken on its way to sleep, just before the switch.
        pause->woken = std::clamp(resumed.woken_at.value_or(pause->end), pause->begin, pause->end);
        if (resumed.switch_missed && !resumed.woken_at) pause->kind = Pause::Kind::unknown;
    }
    return pause;
}

void Thread::skip_to(Time until) {
    if (until <= last_seen_) return;
    if (open_pause() == nullptr) begin_pause(Pause::Kind::unknown, last_seen_);
    seen_running(until);
}

void Thread::lose_track(Time until) {
    if (until > last_seen_) last_unknown_end_ = until;
    skip_to(until);
}

void Thread::cut(Time time) {
    serve(nullptr, time);
    awaited.clear();
    last_answer = nullptr;
    // What they lay between is not known any more.
    for (Pause& pause : pauses) pause.voted = true;
    if (Pause* pause = open_pause(); pause != nullptr && pause->is_watched) {
        pause->spans_gap = true;
        pause->awaited = nullptr;
        return;
    }
    lose_track(time);
    begin_pause(Pause::Kind::unknown, time);
}

void Thread::vote_on_pauses(Time from, Time to, bool idle) {
    for (std::size_t index = first_pause_after(from); index < pauses.size(); ++index) {
        Pause& pause = pauses[index];
        if (pause.begin < to && (idle || pause.begin >= from)) pause.vote(idle);
    }
}

void Thread::trim_history(Time time) {
    // A lock wait among these may yet turn out to have kept the thread from reading a call.
    constexpr std::size_t kept = 24;
    while (pauses.size() > kept && pauses.front().end <= time) {
        known_since_ = pauses.front().end;
        pauses.pop_front();
    }
}

void Thread::serve(const CallRef* call, Time since) {
    serving_ = call;
    serving_since_ = since;
    if (pending_.use_count() == 1 && !older_pending_) return;
    *pending_ = {call != nullptr ? std::optional(*call) : std::nullopt, since, true};
    if (const auto older = std::exchange(older_pending_, nullptr)) *older = *pending_;
    pending_ = std::make_shared<Assignment>();
}

// A background thread never replies, and its results must not push those of workers out of the ResultQueue.
void Thread::bound_pending_work() {
    constexpr long most_users = 256;
    if (pending_.use_count() <= most_users || has_replied || was_woken_for_call) return;
    if (older_pending_) older_pending_->settled = true;
    older_pending_ = std::exchange(pending_, std::make_shared<Assignment>());
}

}  // namespace rpcscope::correlate
