#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>
#include <tuple>
#include <vector>

#include "report/aggregate/heavy_hitters.h"
#include "report/aggregate/worker_watch.h"
#include "report/describer.h"
#include "report/diagnose/call_delays.h"

namespace rpcscope::report {

/// Adds up the calls that lost noticeable time, by cause. A quick call costs it one comparison.
class DelayTable {
  public:
    static constexpr std::size_t capacity = 1024;
    static constexpr std::size_t max_worst = 3;

    void add(const correlate::Call& call);
    void merge(const DelayTable& other) {
        groups_.merge(other.groups_, &Group::merge);
        workers_.merge(other.workers_);
    }

    /// Costliest first.
    [[nodiscard]] std::vector<DelayRow> rows(Describer& describer) const;
    [[nodiscard]] StuckWorkers stuck_workers() const { return workers_.stuck_workers(); }
    [[nodiscard]] std::uint64_t overflows() const { return groups_.evictions(); }

  private:
    struct Example {
        correlate::CallRef call;
        Duration lost{};
        Duration total{};
    };

    struct Group {
        std::uint64_t calls = 0;
        Duration lost{};
        absl::InlinedVector<Example, 1> worst;
        std::optional<correlate::Wait> wait;

        void merge(const Group& other);
        [[nodiscard]] Duration cost() const { return lost; }
        void absorb(const Group& other) {
            calls += other.calls;
            lost += other.lost;
        }
    };

    /// After the procedure: the peer to blame, the pid, and the part and address of the lock; zeros where
    /// there is none.
    using Key = std::tuple<Cause, Severity, Procedure, Address, std::uint32_t, std::uint32_t, std::uint64_t>;

    HeavyHitters<Key, Group, capacity> groups_;
    WorkerWatch workers_;
};

}  // namespace rpcscope::report
