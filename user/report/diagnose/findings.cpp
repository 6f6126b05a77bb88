#include "report/diagnose/findings.h"

#include "report/diagnose/rules.h"

namespace rpcscope::report {
namespace {

using namespace findings;

/// Causes come before their effects, which settles the order of equal costs.
constexpr std::array rules{deadlock,       slow_storage,   slow_downstream, cpu_starved,
                           lock_convoy,    packet_loss,    slow_peer,       abort_throttled,
                           pool_exhausted, socket_backlog, stuck_call};
static_assert(rules.size() == all_finding_ids.size());

/// Its cost, but no more than that of a finding that says what kept the holder of its lock.
Duration rank_of(const Finding& finding, const std::vector<Finding>& all) {
    // A deadlock never ends, so it outweighs whatever was measured.
    if (finding.id == "deadlock") return Duration::max();
    Duration rank = finding.time;
    if (finding.id != "lock_convoy" || finding.locks.empty()) return rank;
    for (const Finding& other : all) {
        const bool is_cause = other.id == "slow_storage" || other.id == "slow_downstream";
        if (is_cause && std::ranges::count(other.locks, finding.locks.front()) != 0)
            rank = std::min(rank, other.time);
    }
    return rank;
}

}  // namespace

std::vector<Finding> findings_of(const Report& report) {
    std::vector<Finding> raised;
    for (const auto rule : rules) {
        if (std::optional<Finding> finding = rule(report)) raised.push_back(std::move(*finding));
    }
    std::vector<Finding> ranked = raised;
    sort_costliest_first(ranked, [&](const Finding& finding) { return rank_of(finding, raised); });
    return ranked;
}

}  // namespace rpcscope::report
