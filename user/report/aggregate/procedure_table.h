#pragma once

#include <absl/container/flat_hash_map.h>

#include "report/aggregate/call_group.h"
#include "report/aggregate/procedure_ids.h"
#include "report/report.h"

namespace rpcscope::report {

/// A place where calls waited, as a flame graph shows it.
struct WaitSite {
    correlate::Phase phase = correlate::Phase::wait;
    Label lock_name;  ///< Locks of one name share a frame.
    std::optional<std::uint64_t> nameless_lock;
    StackRef stack;

    bool operator==(const WaitSite&) const = default;

    template <typename Hash>
    friend Hash AbslHashValue(Hash hash, const WaitSite& site) {
        return Hash::combine(std::move(hash), site.phase, site.lock_name, site.nameless_lock.value_or(0),
                             site.stack);
    }
};

/// Fixed bounds, for counts that can be added up across servers. Each is inclusive.
inline constexpr auto duration_bounds = [] {
    using namespace std::chrono_literals;
    return std::to_array<Duration>({50us, 100us, 250us, 500us, 1ms, 2500us, 5ms, 10ms, 25ms, 50ms, 100ms,
                                    250ms, 500ms, 1s, 2500ms, 5s, 10s, 30s, 60s});
}();
/// A call is in one bucket only. The last is for those above every bound.
using CountsByBound = std::array<std::uint64_t, duration_bounds.size() + 1>;

/// All that is added up for one procedure in one role.
struct ProcedureTotals {
    Tally tally;
    CountsByBound by_bound{};
    // For pictures only.
    std::map<Duration, CallGroup> by_latency;  ///< By the least latency of each bucket, within 7%.
    absl::flat_hash_map<WaitSite, Duration> by_site;
};

/// Calls by role and procedure: the one table behind the report, the pictures and the metrics.
class ProcedureTable {
  public:
    enum class Detail : std::uint8_t { figures, pictures };

    static constexpr std::size_t max_nameless = ProcedureIds::max_nameless;
    /// Waits at further places stay in their phase alone.
    static constexpr std::size_t max_sites = 8192;

    struct Entry {
        correlate::Role role;
        const ProcedureIds::Entry& procedure;
        const ProcedureTotals& totals;

        /// "other" for one that has no id of its own.
        [[nodiscard]] ProcedureName name() const {
            return procedure.name.value_or(ProcedureName{.program = other_name, .procedure = other_name});
        }
    };

    explicit ProcedureTable(Detail detail = Detail::figures) : detail_(detail) {}

    void add(const correlate::Call& call);
    void merge(const ProcedureTable& other);

    /// They point into the table.
    [[nodiscard]] std::vector<Entry> entries() const;
    [[nodiscard]] std::vector<ProcedureRow> rows() const;
    /// Calls whose procedure, and waits whose site, has no entry of its own.
    [[nodiscard]] std::uint64_t overflows() const { return overflows_; }

  private:
    ProcedureTotals& totals_for(correlate::Role role, ProcedureId id);
    void add_sites(ProcedureTotals& totals, const correlate::Call& call);
    bool add_to_site(ProcedureTotals& totals, const WaitSite& site, Duration time);

    Detail detail_;
    ProcedureIds ids_;
    std::array<std::vector<ProcedureTotals>, 3> totals_;  ///< By role, and then by id.
    std::size_t sites_ = 0;
    std::uint64_t overflows_ = 0;
};

}  // namespace rpcscope::report
