#include "source/live/budget.h"

#include <algorithm>
#include <cmath>

namespace rpcscope::source {
namespace {

// No meter sees the caches that the tracer and its probes take from the server.
constexpr double share_of_budget_spent = 0.7;
constexpr double seconds_of_credit = 1;
constexpr double longest_gap_seconds = 60;
// A window holds enough calls to stand for the gap after it, and is long beside each of them.
constexpr double shortest_window_seconds = 0.05;
constexpr double longest_window_seconds = 2;
constexpr double fewest_calls = 32;
constexpr double calls_remembered = 4000;

double seconds(Duration time) {
    return std::chrono::duration<double>(time).count();
}

}  // namespace

Budget::Budget(double processors, const Usage& now) : latest_(now), sample_start_(now), rate_checked_(now) {
    set_processors(processors);
    credit_ = rate_ * seconds_of_credit;
}

void Budget::set_processors(double processors) {
    rate_ = processors * share_of_budget_spent;
}

Budget::Traffic Budget::traffic_between(const Usage& from, const Usage& to) {
    // The counter of packets goes when a namespace or a device does.
    return {seconds(to.time - from.time), static_cast<double>(to.counted_calls - from.counted_calls),
            static_cast<double>(to.packets - std::min(to.packets, from.packets))};
}

void Budget::account(const Usage& now) {
    credit_ += rate_ * seconds(now.time - latest_.time) - seconds(now.cost - latest_.cost);
    credit_ = std::clamp(credit_, -rate_ * longest_gap_seconds, rate_ * seconds_of_credit);
    latest_ = now;
}

void Budget::spend(const Usage& now, bool is_stalled) {
    const double before = credit_;
    account(now);
    if (is_stalled) credit_ = std::max(credit_, before);
    is_paid_for_ = is_paid_for_ || credit_ >= 0;
    const double length = seconds(now.time - sample_start_.time);
    const bool fits = seconds(now.cost - sample_start_.cost) <= rate_ * length;
    if (length >= shortest_window_seconds && (fits || is_stalled)) sample_start_ = now;
}

bool Budget::is_overspent() const {
    const Traffic sample = traffic_between(sample_start_, latest_);
    const bool needs_more_calls = is_paid_for_ && sample.calls < fewest_calls;
    return credit_ < 0 &&
           sample.seconds >= (needs_more_calls ? longest_window_seconds : shortest_window_seconds);
}

void Budget::close_window(const Usage& now) {
    account(now);
    const Traffic sample = traffic_between(sample_start_, now);
    const double kept = std::min(1.0, calls_remembered / std::max(in_windows_.calls, 1.0));
    in_windows_ = {in_windows_.seconds * kept + sample.seconds, in_windows_.calls * kept + sample.calls,
                   in_windows_.packets * kept + sample.packets};
    rate_checked_ = now;
    has_gone_quiet_ = false;
}

// Time alone would not do: a saturated server is faster while it is not traced.
std::uint64_t Budget::pass_gap(const Usage& now) {
    // The packets may be another program's, so they can raise the estimate only so far.
    constexpr double most_speed_up = 3;
    constexpr double quiet_share = 0.25;
    const Traffic gap = traffic_between(latest_, now);
    account(now);
    if (in_windows_.seconds <= 0) return 0;
    const double by_time = gap.seconds / in_windows_.seconds;
    const double by_packets = in_windows_.packets > 0 ? gap.packets / in_windows_.packets : by_time;
    fraction_of_call_ += in_windows_.calls * std::min(by_packets, most_speed_up * by_time);

    // Whether the load has gone or the server has stopped, tracing now costs little.
    if (const Traffic lately = traffic_between(rate_checked_, now);
        lately.seconds >= 2 * shortest_window_seconds) {
        has_gone_quiet_ =
            lately.packets * in_windows_.seconds < quiet_share * in_windows_.packets * lately.seconds;
        rate_checked_ = now;
    }
    const double calls = std::floor(fraction_of_call_);
    fraction_of_call_ -= calls;
    return static_cast<std::uint64_t>(calls);
}

void Budget::open_window(const Usage& now) {
    account(now);
    sample_start_ = now;
    is_paid_for_ = credit_ >= 0;
}

}  // namespace rpcscope::source
