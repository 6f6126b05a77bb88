#pragma once

#include <cstdint>

#include "base/time.h"

namespace rpcscope::source {

/// Running totals, at one moment.
struct Usage {
    Time time{};
    Duration cost{};  ///< Processor time: the tracer's own and that of its probes.
    std::uint64_t counted_calls = 0;
    /// Received in the targets' network namespaces. The kernel counts them for nothing, traced or not.
    std::uint64_t packets = 0;
};

/// Decides when tracing fits a share of the processors, and estimates the calls of the time in which it did
/// not. It reads no clock. docs/performance.md has the rules.
class Budget {
  public:
    /// The window is open. `processors` is how much of one may be spent: 0.04 for 2% of two.
    Budget(double processors, const Usage& now);

    void set_processors(double processors);
    /// While the window is open. What a stall costs is not made up for afterwards.
    void spend(const Usage& now, bool is_stalled);
    [[nodiscard]] bool is_overspent() const;
    [[nodiscard]] bool has_credit() const { return credit_ > 0; }

    void close_window(const Usage& now);
    /// While it is closed. Returns the calls since the previous time.
    std::uint64_t pass_gap(const Usage& now);
    [[nodiscard]] bool allows_window() const { return credit_ >= 0 || has_gone_quiet_; }
    void open_window(const Usage& now);

  private:
    struct Traffic {
        double seconds = 0;
        double calls = 0;
        double packets = 0;
    };

    [[nodiscard]] static Traffic traffic_between(const Usage& from, const Usage& to);
    void account(const Usage& now);

    double rate_ = 0;
    double credit_ = 0;  ///< In seconds of one processor.
    Usage latest_;
    Usage sample_start_;  ///< Since then the window has been open, and has cost more than it may.
    Traffic in_windows_;  ///< Of the latest samples.
    Usage rate_checked_;
    double fraction_of_call_ = 0;
    bool has_gone_quiet_ = false;
    bool is_paid_for_ = true;  ///< False for a window that opened early, as for a stall.
};

}  // namespace rpcscope::source
