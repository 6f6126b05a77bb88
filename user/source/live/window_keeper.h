#pragma once

#include <atomic>
#include <optional>

#include "base/background_thread.h"
#include "base/mailbox.h"
#include "source/live/budget.h"
#include "source/live/proc_watch.h"
#include "source/live/record_pump.h"
#include "source/live/stall_watch.h"
#include "source/live/unsealer.h"

namespace rpcscope::source {

/// The thread that opens the window again after a full ring, closes it for a budget, and meanwhile watches
/// for stalls. Until there is a gap or a budget it only sleeps.
class WindowKeeper {
  public:
    /// A segment stands for input that was already waiting when the window opened.
    using News = std::variant<Sleeper, ThreadResumed, Missed, segment_record>;

    /// `share` is the budget, as a part of the processors that the targets may use.
    WindowKeeper(Probes& probes, RecordPump& pump, const ProcWatch& proc, Unsealer& unsealer,
                 std::optional<double> share)
        : probes_(probes), pump_(pump), proc_(proc), unsealer_(unsealer), share_(share) {}

    void start();
    /// The window stays as it is, and the calls of a gap that is going on are estimated up to now.
    void stop();
    void wake();
    /// When the latest wait began that holds a call up. Only the correlator can tell it from idleness.
    void note_stall(std::optional<Time> began) { stall_began_ = began.value_or(Time::min()); }
    /// Throws what stopped the thread.
    std::vector<News> take_news();

  private:
    Duration step();
    [[nodiscard]] Usage read_usage() const;
    [[nodiscard]] bool is_stalled(Time now) const;
    void look(bool tells_of_input = false);
    void close_for_budget();
    void pass_gap();
    void open_window();

    Probes& probes_;
    RecordPump& pump_;
    const ProcWatch& proc_;
    Unsealer& unsealer_;
    std::optional<double> share_;

    std::optional<Budget> budget_;
    bool is_detached_ = false;
    std::uint64_t untraced_before_window_ = 0;
    ThreadClocks clocks_;
    StallWatch watch_;
    bool was_traced_ = false;  ///< Since the latest look.
    Time next_look_{};
    Time watch_until_{};

    std::atomic<Time> stall_began_ = Time::min();
    Mailbox<News> news_;
    std::mutex thread_mutex_;
    std::optional<BackgroundThread> thread_;
};

}  // namespace rpcscope::source
