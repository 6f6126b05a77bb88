#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "report/aggregate/heavy_hitters.h"
#include "report/describer.h"
#include "report/diagnose/walk.h"

namespace rpcscope::report {

/// True for an open call that is going nowhere. A long transfer that is under way is not.
bool is_stuck(const correlate::Call& call);

/// Adds up lost time by where its chain ends. A quick call costs it one comparison.
class DelayTable {
  public:
    static constexpr std::size_t capacity = 1024;
    static constexpr std::size_t max_worst = 3;

    void add(const correlate::Call& call);
    void add(const correlate::BlockedThread& thread);
    void add(const correlate::UnreadInput& input);
    void merge(const DelayTable& other) {
        groups_.merge(other.groups_, &Group::merge);
        clients_.merge(other.clients_, &VictimCounts::absorb);
    }

    /// Costliest first.
    [[nodiscard]] std::vector<DelayRow> rows(Describer& describer) const;
    [[nodiscard]] std::vector<ClientDelay> client_rows() const;
    /// The worst victims, and the calls in their chains: all that a finding can cite from these rows.
    void list_calls(std::vector<std::uint64_t>& serials) const;
    [[nodiscard]] std::uint64_t overflows() const { return groups_.evictions(); }

  private:
    /// See Victim.
    struct Example {
        std::optional<correlate::CallRef> call;
        std::optional<correlate::ThreadRef> thread;
        std::optional<SocketState> socket;
        Duration lost{};
        Duration total{};
        bool began_before_trace = false;
    };

    struct Part {
        VictimCounts counts;
        std::vector<Example> worst;
        std::vector<Link> chain;

        void add(Example example, Duration lost, const Chain& longest);
        void offer(const Example& example);
        void merge(const Part& other);
        void list_calls(std::vector<std::uint64_t>& serials) const;
        [[nodiscard]] DelayPart describe(Describer& describer) const;
    };

    struct Group {
        Part whole;
        std::array<Part, effect_causes.size()> by_way_of;
        Part stuck;

        void merge(const Group& other);
        [[nodiscard]] Duration cost() const { return whole.counts.lost; }
        void absorb(const Group& other) { whole.counts.absorb(other.whole.counts); }
    };

    /// `bytes` is the data that the victim moved.
    void add(const Example& victim, const std::vector<Chain>& chains, std::uint64_t bytes, bool stuck);

    /// After the cause comes its culprit.
    HeavyHitters<std::tuple<Cause, std::uint64_t, Severity, Procedure>, Group, capacity> groups_;
    HeavyHitters<std::tuple<Cause, std::uint64_t, Address>, VictimCounts, capacity> clients_;
};

}  // namespace rpcscope::report
