#include "report/aggregate/lock_table.h"

#include <algorithm>

namespace rpcscope::report {
namespace {

bool is_for(const correlate::Wait& wait, const correlate::Lock& lock) {
    return wait.lock && wait.lock->pid == lock.pid && wait.lock->address == lock.address;
}

/// An expression names the lock itself, so it is the name that depends least on who happened to wait.
bool has_expression(const correlate::Lock& lock) {
    return lock.named_by == correlate::NameSource::expression;
}

bool is_better_named(const correlate::Lock& lock, const correlate::Lock& known) {
    if (!known.name) return true;
    if (!lock.is_global || !known.is_global || !has_expression(known)) return lock.is_global;
    return has_expression(lock) && *lock.name < *known.name;
}

}  // namespace

void LockSites::add_waiter(const correlate::Wait& wait, const std::optional<correlate::CallRef>& call) {
    sites_[Place::of(wait.stack, call ? &*call : nullptr)].merge(
        {wait.count, wait.duration, wait.lock.value_or(correlate::Lock{})});
}

void LockSites::add_holder(const correlate::Wait& wait, const correlate::Holder& holder) {
    const correlate::CallRef* call = holder.call();
    sites_[Place::of(holder.stack, call)].merge(
        {wait.count,
         wait.duration,
         {},
         {{holder.thread, call != nullptr ? std::optional(*call) : std::nullopt, wait.count,
           wait.duration}}});
}

void LockSites::Waiting::merge(const Waiting& other) {
    constexpr std::size_t most_culprits = 8;
    absorb(other);
    if (!lock.name) lock = other.lock;
    const auto id_of = [](const Culprit& culprit) {
        return culprit.call ? culprit.call->serial : culprit.thread.tid;
    };
    for (const Culprit& culprit : other.culprits) {
        if (const auto known = std::ranges::find(culprits, id_of(culprit), id_of); known != culprits.end()) {
            known->waits += culprit.waits;
            known->time += culprit.time;
        } else if (culprits.size() < most_culprits) {
            culprits.push_back(culprit);
        } else if (Culprit& least = *std::ranges::min_element(culprits, {}, &Culprit::time);
                   least.time < culprit.time) {
            least = culprit;
        }
    }
}

const correlate::Lock* LockSites::costliest_name() const {
    const correlate::Lock* lock = nullptr;
    std::pair best(false, Duration::min());
    for (const auto& entry : sites_.entries()) {
        if (!entry.row.lock.name) continue;
        const std::pair merit(has_expression(entry.row.lock), entry.row.time);
        if (merit <= best) continue;
        lock = &entry.row.lock;
        best = merit;
    }
    return lock;
}

std::vector<LockSite> LockSites::rows(Describer& describer) const {
    std::vector<LockSite> rows;
    for (const auto& entry : sites_.entries()) {
        const auto& [stack, procedure] = entry.key;
        rows.push_back({.stack = describer.describe_stack(stack),
                        .procedure = procedure ? std::optional(describe(*procedure).action()) : std::nullopt,
                        .waits = entry.row.waits,
                        .wait = entry.row.time});
        std::vector<Culprit> culprits = entry.row.culprits;
        if (culprits.empty()) continue;
        sort_costliest_first(culprits, [](const Culprit& culprit) { return culprit.time; });
        const Culprit& worst = culprits.front();
        rows.back().thread = describe(worst.thread);
        if (!worst.call) continue;
        // A row that names a call has only the waiting which that call caused.
        LockSite rest = rows.back();
        rows.back().call = describer.describe_link(*worst.call);
        rest.waits -= rows.back().waits = worst.waits;
        rest.wait -= rows.back().wait = worst.time;
        if (culprits.size() == 1) continue;
        rest.thread = describe(culprits[1].thread);
        rows.push_back(std::move(rest));
    }
    sort_costliest_first(rows, [](const LockSite& site) { return site.wait; });
    if (sites_.evictions() != 0) {
        rows.push_back({.procedure = other_name, .waits = sites_.other().waits, .wait = sites_.other().time});
    }
    return rows;
}

void LockTable::add_wait(const correlate::LockWait& lock_wait) {
    const correlate::Wait& wait = lock_wait.wait;
    if (!wait.lock) return;
    Contention& contention = contention_for(*wait.lock);
    // Of several waits added together, the longest is only known to be at least their mean.
    contention.figures.absorb({.waits = wait.count,
                               .wait = wait.duration,
                               .max_wait = wait.duration / std::max(wait.count, 1U),
                               .still_waiting = lock_wait.still_waiting ? 1U : 0U});
    contention.waiters.add_waiter(wait, lock_wait.call);
    if (wait.holder) contention.holders.add_holder(wait, *wait.holder);
}

void LockTable::add_delays_of(const correlate::Call& call) {
    for (auto wait = call.waits.begin(); wait != call.waits.end(); ++wait) {
        if (!wait->lock) continue;
        const correlate::Lock& lock = *wait->lock;
        const bool counted = std::any_of(
            call.waits.begin(), wait, [&](const correlate::Wait& earlier) { return is_for(earlier, lock); });
        contention_for(lock).figures.absorb(
            {.call_wait = wait->duration, .calls_delayed = counted ? 0U : 1U});
    }
}

LockTable::Contention& LockTable::contention_for(const correlate::Lock& lock) {
    Contention& contention = locks_[{lock.part, lock.pid, lock.address}];
    if (is_better_named(lock, contention.lock)) contention.lock = lock;
    return contention;
}

void LockTable::Contention::merge(const Contention& other) {
    absorb(other);
    if (is_better_named(other.lock, lock)) lock = other.lock;
    waiters.merge(other.waiters);
    holders.merge(other.holders);
}

/// A lock on the heap is named after the code that takes it, so it can have several names.
const correlate::Lock& LockTable::Contention::best_named() const {
    const correlate::Lock* costliest = lock.is_global ? nullptr : waiters.costliest_name();
    return costliest != nullptr ? *costliest : lock;
}

std::vector<LockRow> LockTable::rows(Describer& describer) const {
    std::vector<LockRow> rows;
    for (const auto& entry : locks_.entries()) {
        rows.push_back({.lock = describe(entry.row.best_named()),
                        .figures = entry.row.figures,
                        .waiters = entry.row.waiters.rows(describer),
                        .holders = entry.row.holders.rows(describer)});
    }
    sort_costliest_first(
        rows, [](const LockRow& row) { return std::pair(row.figures.call_wait, row.figures.wait); });
    if (locks_.evictions() != 0) rows.push_back({.figures = locks_.other().figures});
    return rows;
}

std::uint64_t LockTable::overflows() const {
    std::uint64_t overflows = locks_.evictions();
    for (const auto& entry : locks_.entries()) {
        overflows += entry.row.waiters.overflows() + entry.row.holders.overflows();
    }
    return overflows;
}

}  // namespace rpcscope::report
