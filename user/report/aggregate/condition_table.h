#pragma once

#include <tuple>

#include "report/aggregate/heavy_hitters.h"
#include "report/conditions.h"
#include "report/describer.h"

namespace rpcscope::report {

/// Adds up the Conditions. A call that succeeds costs it a few comparisons.
class ConditionTable {
  public:
    static constexpr std::size_t capacity = 1024;

    void add(const correlate::Call& call);
    /// For a call that the filters leave out, but that may still be what keeps a volume busy.
    void add_volume_operation(const correlate::Call& call);
    void add(const CpuThrottled& throttled);
    void add(const ConnectionsDropped& dropped);
    void merge(const ConditionTable& other);

    [[nodiscard]] Conditions conditions(Describer& describer) const;

  private:
    /// From the start of the first call to the end of the last.
    struct Span {
        Time first = Time::max();
        Time last = Time::min();

        void absorb(const Span& other) {
            first = std::min(first, other.first);
            last = std::max(last, other.last);
        }
    };

    struct Troubles {
        std::uint64_t calls = 0;
        std::uint64_t throttled = 0;
        Span span;
        correlate::CallRef example;

        [[nodiscard]] Duration cost() const { return Duration(calls); }
        void absorb(const Troubles& other);
    };

    struct Operation {
        correlate::CallRef call;
        Duration time{};

        [[nodiscard]] Duration cost() const { return time; }
        void absorb(const Operation& other) {
            if (other.time > time) *this = other;
        }
    };

    struct Quota {
        CpuThrottled total;

        [[nodiscard]] Duration cost() const { return total.throttled; }
        void absorb(const Quota& other);
    };

    /// With the volume, or else the export.
    HeavyHitters<std::tuple<Status, Address, std::optional<std::uint32_t>, Procedure>, Troubles, capacity>
        troubles_;
    /// By volume, which is 0 where there is none.
    HeavyHitters<std::uint32_t, Operation, 64> operations_;
    /// By the vos that began it: the volume of the latest transaction, whose number encryption may hide.
    BoundedCache<Endpoint, std::uint32_t> transactions_{256};
    HeavyHitters<std::string, Quota, 16> quotas_;
    DroppedConnections dropped_;
};

}  // namespace rpcscope::report
