#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/background_thread.h"
#include "events/event.h"
#include "source/live/journal_sweep.h"
#include "source/live/probes.h"

struct ring_buffer;

namespace rpcscope::source {

/// The thread that empties the rings and the journals. It only copies, so nothing slow can hold it up.
class RecordPump {
  public:
    static constexpr Duration round_interval = std::chrono::milliseconds(10);

    struct Batch {
        std::vector<Event> notes;  ///< Of the window, and of what the probes missed.
        RecordBytes records;       ///< Each thread's are in order.
        Time complete_until{};     ///< No record from before this is still to come.
        Time read_until{};  ///< The same for the rings alone, which is later while the tracer is behind.
    };

    /// Throws Failure. `on_gap` is called from its thread when the window has closed, and could open again.
    RecordPump(Probes& probes, bool counts_untraced_calls, std::function<void()> on_gap);

    void start();
    void stop() { thread_.reset(); }
    /// Has it go round at once.
    void hurry() { thread_->wake(); }
    /// The oldest, or nothing. Throws what stopped the thread.
    std::optional<Batch> take();
    /// Lets the room of a batch's records be used again.
    void give_back(RecordBytes records);

    /// True once the window has closed and the tracer has caught up, so that the next can be a long one.
    [[nodiscard]] bool is_ready_for_window() const;
    void open_window();

  private:
    struct Ring {
        RecordPump* pump = nullptr;
        std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> buffer;
        RecordBytes waiting;  ///< With several rings: what is not yet merged.
    };

    static int on_record(void* ring, void* record, std::size_t size) noexcept;

    void go_round();
    /// Returns the time up to which every ring is empty.
    Time drain(Time now);
    void merge_until(Time time);
    void unpack(const record_header& header);
    /// Needs the lock.
    void post();
    void note_counters(Time now);
    void note_growth(Miss what, std::uint64_t total, Time time);

    Probes& probes_;
    bool counts_untraced_calls_;
    std::function<void()> on_gap_;

    // For its own thread alone.
    std::deque<Ring> rings_;
    JournalSweep journals_;
    Batch filling_;
    std::size_t room_in_ring_ = 0;
    Time drain_until_{};
    Time latest_record_{};
    Time previous_sweep_{};
    Time counted_at_{};
    Time swept_until_{};  ///< What the journals held by then has been taken, or is in a ring.
    Time complete_until_{};
    Time read_until_{};
    bool is_behind_ = false;
    MissCounts reported_;

    mutable std::mutex mutex_;
    std::deque<Batch> batches_;
    std::size_t queued_bytes_ = 0;
    RecordBytes spare_;
    std::vector<Event> window_notes_;
    Time opened_at_{};
    bool is_gap_noted_ = false;
    bool has_caught_up_ = false;

    std::optional<BackgroundThread> thread_;
};

}  // namespace rpcscope::source
