#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "report/aggregate/heavy_hitters.h"
#include "report/aggregate/place.h"
#include "report/describer.h"
#include "report/report.h"

namespace rpcscope::report {

/// The places in the code that account for most of one lock's waiting.
class LockSites {
  public:
    static constexpr std::size_t capacity = 32;

    void add_waiter(const correlate::Wait& wait, const std::optional<correlate::CallRef>& call);
    void add_holder(const correlate::Wait& wait, const correlate::Holder& holder);
    void merge(const LockSites& other) { sites_.merge(other.sites_, &Waiting::merge); }

    [[nodiscard]] std::vector<LockSite> rows(Describer& describer) const;
    /// The lock as the costliest site that has a name for it calls it, or null.
    [[nodiscard]] const correlate::Lock* costliest_name() const;
    [[nodiscard]] std::uint64_t overflows() const { return sites_.evictions(); }

  private:
    /// One call, or one thread outside calls.
    struct Culprit {
        correlate::ThreadRef thread;
        std::optional<correlate::CallRef> call;
        std::uint64_t waits = 0;
        Duration time{};
    };

    struct Waiting {
        std::uint64_t waits = 0;
        Duration time{};
        correlate::Lock lock;  ///< As it is named here. Its name is null for a holder, or if it has none.
        std::vector<Culprit> culprits;  ///< For a holder's site: the few that cost most.

        [[nodiscard]] Duration cost() const { return time; }
        void absorb(const Waiting& other) {
            waits += other.waits;
            time += other.time;
        }
        void merge(const Waiting& other);
    };

    HeavyHitters<Place, Waiting, capacity> sites_;
};

/// Joins the waits for each lock to the calls that they delayed. Either may come first.
class LockTable {
  public:
    static constexpr std::size_t capacity = 512;

    void add_wait(const correlate::LockWait& wait);
    void add_delays_of(const correlate::Call& call);
    void merge(const LockTable& other) { locks_.merge(other.locks_, &Contention::merge); }

    [[nodiscard]] std::vector<LockRow> rows(Describer& describer) const;
    [[nodiscard]] std::uint64_t overflows() const;

  private:
    struct Contention {
        correlate::Lock lock;
        LockFigures figures;
        LockSites waiters;
        LockSites holders;

        [[nodiscard]] const correlate::Lock& best_named() const;
        [[nodiscard]] Duration cost() const { return figures.wait + figures.call_wait; }
        void absorb(const Contention& other) { figures.absorb(other.figures); }
        void merge(const Contention& other);
    };

    Contention& contention_for(const correlate::Lock& lock);

    HeavyHitters<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>, Contention, capacity> locks_;
};

}  // namespace rpcscope::report
