#include "source/live/window_keeper.h"

#include <algorithm>

#include "source/live/clock.h"

namespace rpcscope::source {
namespace {

using namespace std::chrono_literals;

// What it takes to enter a probe that does nothing, which the probe cannot time. See docs/performance.md.
constexpr Duration probe_entry_cost = 170ns;
// The same for a uprobe's breakpoint. See docs/encryption.md.
constexpr Duration breakpoint_cost = 4us;
constexpr Duration shortest_look_interval = 100ms;
constexpr Duration longest_look_interval = 250ms;
constexpr int look_interval_per_look_time = 200;
// A shorter wait is told of by the watch alone, so that a slow disk does not cancel the budget.
constexpr Duration shortest_traced_wait = 400ms;
// A thread can be stuck for good, and this is ample to say why.
constexpr Duration longest_traced_stall = 10s;
// A stall that began in a gap is found only by looks after it.
constexpr Duration watch_after_gap = 10s;

}  // namespace

void WindowKeeper::start() {
    if (share_) budget_.emplace(*share_ * proc_.processors(), read_usage());
    const std::lock_guard lock(thread_mutex_);
    thread_.emplace("rpcscope-window", [this] { return step(); });
}

void WindowKeeper::stop() {
    {
        const std::lock_guard lock(thread_mutex_);
        thread_.reset();
    }
    if (is_detached_) pass_gap();
    if (monotonic_now() < watch_until_) look();
}

void WindowKeeper::wake() {
    const std::lock_guard lock(thread_mutex_);
    if (thread_) thread_->wake();
}

std::vector<WindowKeeper::News> WindowKeeper::take_news() {
    if (thread_) thread_->check();
    return news_.take_all();
}

Usage WindowKeeper::read_usage() const {
    const meter probes = probes_.read_meter();
    const Duration in_probes =
        Duration(probes.timed_ns * METERED_ONE_IN) +
        probe_entry_cost * static_cast<Duration::rep>(probes.runs + probes.spare_runs) +
        breakpoint_cost * static_cast<Duration::rep>(probes.breakpoints);
    return {monotonic_now(), processor_time(CLOCK_PROCESS_CPUTIME_ID) + in_probes,
            probes.traced_calls + probes.untraced_calls, proc_.packets_received()};
}

bool WindowKeeper::is_stalled(Time now) const {
    const Time wait = stall_began_;
    return (wait > now - longest_traced_stall && wait <= now - shortest_traced_wait) ||
           watch_.latest_stall().value_or(Time::min()) > now - longest_traced_stall;
}

Duration WindowKeeper::step() {
    const Time now = monotonic_now();
    const bool is_closed = probes_.window_closed_at().has_value();
    if (is_closed) {
        watch_until_ = now + watch_after_gap;
        was_traced_ = false;
    }
    if (now >= next_look_ && now < watch_until_) {
        look();
    } else if (now >= watch_until_) {
        watch_.rest();
        clocks_ = {};
    }
    if (budget_) budget_->set_processors(*share_ * proc_.processors());

    if (is_closed) {
        // A full ring under a budget is one more gap of the same kind.
        if (budget_ && !is_detached_) close_for_budget();
        if (budget_) pass_gap();
        if ((!budget_ || budget_->allows_window() || is_stalled(now)) && pump_.is_ready_for_window())
            open_window();
    } else if (budget_) {
        budget_->spend(read_usage(), is_stalled(now));
        if (budget_->is_overspent() && !is_stalled(now)) {
            look();
            if (!is_stalled(monotonic_now())) close_for_budget();
        }
    }
    if (budget_ && !is_detached_) return budget_->has_credit() ? 50ms : 17ms;
    return monotonic_now() < watch_until_ ? std::max(next_look_ - monotonic_now(), Duration(1ms))
                                          : Duration(1h);
}

void WindowKeeper::look(bool tells_of_input) {
    const Time began = monotonic_now();
    const Duration cost_before = thread_processor_time();
    std::optional<std::vector<thread>> states;
    const auto transfers_of = [&](std::uint32_t tid) {
        if (!states) states = probes_.threads();
        const auto state = std::ranges::find(*states, tid, &thread::tid);
        return state != states->end() ? state->transfers : 0;
    };
    const StallWatch::Look seen{began, std::exchange(was_traced_, true), clocks_.read(proc_.targets()),
                                probes_.find_neglected_input(), transfers_of};
    for (const StallWatch::News& item : watch_.take(seen))
        std::visit([&](const auto& news) { news_.post(news); }, item);
    if (tells_of_input) {
        for (const segment_record& input : seen.neglected_input) news_.post(input);
    }
    next_look_ = began + std::clamp((thread_processor_time() - cost_before) * look_interval_per_look_time,
                                    shortest_look_interval, longest_look_interval);
}

void WindowKeeper::close_for_budget() {
    probes_.close_window(monotonic_now());
    budget_->close_window(read_usage());
    // A full ring may have closed it a while ago.
    if (const std::uint64_t calls = probes_.read_meter().untraced_calls - untraced_before_window_)
        news_.post(Missed{monotonic_now(), Miss::untraced_calls, calls});
    probes_.detach_busy_probes();
    unsealer_.pause();
    is_detached_ = true;
    was_traced_ = false;
    watch_until_ = monotonic_now() + watch_after_gap;
}

void WindowKeeper::pass_gap() {
    const Usage usage = read_usage();
    if (const std::uint64_t calls = budget_->pass_gap(usage))
        news_.post(Missed{usage.time, Miss::untraced_calls, calls});
}

void WindowKeeper::open_window() {
    if (is_detached_) {
        unsealer_.resume();
        probes_.attach_busy_probes();
    }
    probes_.add_spares_after_skip();
    // So that no wait which ended in the gap is taken to go on in the window.
    look(is_detached_);
    if (budget_) pass_gap();
    pump_.open_window();
    untraced_before_window_ = probes_.read_meter().untraced_calls;
    if (budget_) budget_->open_window(read_usage());
    is_detached_ = false;
}

}  // namespace rpcscope::source
