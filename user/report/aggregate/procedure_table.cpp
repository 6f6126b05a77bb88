#include "report/aggregate/procedure_table.h"

#include <algorithm>
#include <bit>

namespace rpcscope::report {
namespace {

/// Keeps five significant bits: 16 buckets for each power of two.
Duration bucket_of(Duration latency) {
    const auto value = static_cast<std::uint64_t>(latency.count());
    const int dropped = std::max(static_cast<int>(std::bit_width(value)) - 5, 0);
    return Duration(value >> dropped << dropped);
}

}  // namespace

ProcedureTotals& ProcedureTable::totals_for(correlate::Role role, ProcedureId id) {
    std::vector<ProcedureTotals>& of_role = totals_.at(static_cast<std::size_t>(role));
    if (id >= of_role.size()) of_role.resize(id + 1);
    return of_role[id];
}

void ProcedureTable::add(const correlate::Call& call) {
    const ProcedureId id = ids_.intern(call.id.procedure);
    if (!ids_[id].name) ++overflows_;
    ProcedureTotals& totals = totals_for(call.id.role, id);
    totals.tally.add(call);
    if (detail_ == Detail::pictures && call.outcome != correlate::Outcome::replayed) add_sites(totals, call);
    if (!call.has_latency()) return;
    const Duration total = call.total();
    ++totals.by_bound[std::ranges::lower_bound(duration_bounds, total) - duration_bounds.begin()];
    if (detail_ == Detail::pictures) totals.by_latency[bucket_of(total)] += {1, call.phases};
}

void ProcedureTable::add_sites(ProcedureTotals& totals, const correlate::Call& call) {
    correlate::PhaseTimes left = call.phases;
    for (const correlate::Wait& wait : call.waits) {
        const Duration time = std::min(wait.duration, left[wait.phase]);
        if (time <= Duration{} || (!wait.lock && !wait.stack)) continue;
        WaitSite site{.phase = wait.phase, .stack = wait.stack};
        if (wait.lock) site.lock_name = wait.lock->name;
        if (wait.lock && !wait.lock->name) site.nameless_lock = wait.lock->address;
        if (add_to_site(totals, site, time)) left[wait.phase] -= time;
    }
}

bool ProcedureTable::add_to_site(ProcedureTotals& totals, const WaitSite& site, Duration time) {
    if (sites_ == max_sites && !totals.by_site.contains(site)) {
        ++overflows_;
        return false;
    }
    const auto [entry, is_new] = totals.by_site.try_emplace(site);
    entry->second += time;
    sites_ += is_new ? 1 : 0;
    return true;
}

void ProcedureTable::merge(const ProcedureTable& other) {
    overflows_ += other.overflows_;
    for (const auto& [role, procedure, more] : other.entries()) {
        const ProcedureId id = ids_.intern(procedure);
        if (procedure.name && !ids_[id].name) overflows_ += more.tally.counts().calls;
        ProcedureTotals& totals = totals_for(role, id);
        totals.tally.merge(more.tally);
        std::ranges::transform(totals.by_bound, more.by_bound, totals.by_bound.begin(), std::plus());
        for (const auto& [latency, group] : more.by_latency) totals.by_latency[latency] += group;
        for (const auto& [site, time] : more.by_site) add_to_site(totals, site, time);
    }
}

std::vector<ProcedureTable::Entry> ProcedureTable::entries() const {
    std::vector<Entry> entries;
    for (std::size_t role = 0; role < totals_.size(); ++role) {
        for (ProcedureId id = 0; id < totals_[role].size(); ++id) {
            const ProcedureTotals& totals = totals_[role][id];
            if (!totals.tally.counts().is_empty())
                entries.push_back({static_cast<correlate::Role>(role), ids_[id], totals});
        }
    }
    return entries;
}

std::vector<ProcedureRow> ProcedureTable::rows() const {
    std::map<std::pair<correlate::Role, ProcedureName>, Figures> by_name;
    for (const Entry& entry : entries())
        by_name[{entry.role, entry.name()}].merge(entry.totals.tally.figures());
    std::vector<ProcedureRow> rows;
    rows.reserve(by_name.size());
    for (auto& [key, figures] : by_name) rows.push_back({key.first, key.second, std::move(figures)});
    // The `other` rows come last, in order of role.
    sort_costliest_first(rows, [](const ProcedureRow& row) {
        return row.name.program == other_name ? Duration::min() : row.figures.time();
    });
    return rows;
}

}  // namespace rpcscope::report
