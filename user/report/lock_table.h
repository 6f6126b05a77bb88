#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "report/describer.h"
#include "report/heavy_hitters.h"
#include "report/place.h"
#include "report/report.h"

namespace rpcscope {

/// The places in the code that account for most of one lock's waiting.
class LockSites {
  public:
    static constexpr std::size_t capacity = 32;

    void add_waiter(const Wait& wait, const std::optional<CallRef>& call);
    void add_holder(const Wait& wait, const Holder& holder);

    [[nodiscard]] std::vector<LockSite> rows(Describer& describer) const;
    /// The lock as the costliest site that has a name for it calls it, or null.
    [[nodiscard]] const Lock* costliest_name() const;
    [[nodiscard]] std::uint64_t overflows() const { return sites_.evictions(); }

  private:
    struct Waiting {
        std::uint64_t waits = 0;
        Duration time{};
        std::optional<Lock> lock;
        // The longest wait blamed on a holder here, and who that was.
        Duration longest{};
        std::optional<ThreadRef> thread;
        std::optional<CallRef> call;

        [[nodiscard]] Duration cost() const { return time; }
        void absorb(const Waiting& other) {
            waits += other.waits;
            time += other.time;
        }
    };

    HeavyHitters<Place, Waiting, capacity> sites_;
};

/// Joins the waits for each lock to the calls that they delayed. Either may come first.
class LockTable {
  public:
    static constexpr std::size_t capacity = 512;

    void add_wait(const LockWait& wait);
    void add_delays_of(const Call& call);

    [[nodiscard]] std::vector<LockRow> rows(Describer& describer) const;
    [[nodiscard]] std::uint64_t overflows() const;

  private:
    struct Contention {
        Lock lock;
        LockFigures figures;
        LockSites waiters;
        LockSites holders;

        [[nodiscard]] const Lock& best_named() const;
        [[nodiscard]] Duration cost() const { return figures.wait + figures.call_wait; }
        void absorb(const Contention& other) { figures.absorb(other.figures); }
    };

    Contention& contention_for(const Lock& lock);

    HeavyHitters<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>, Contention, capacity> locks_;
};

}  // namespace rpcscope
