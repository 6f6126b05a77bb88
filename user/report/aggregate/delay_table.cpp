#include "report/aggregate/delay_table.h"

#include "report/report.h"

namespace rpcscope::report {

void DelayTable::add(const correlate::Call& call) {
    const Duration total = call.total();
    if (total < least_delays.front()) return;
    const CallDelays delays(call);
    workers_.add(call, delays.lost_to(Cause::unread));
    for (std::size_t index = 0; index < cause_count; ++index) {
        const auto cause = static_cast<Cause>(index);
        const std::optional<Severity> severity = delays.severity(cause);
        if (!severity) continue;
        const correlate::Wait* wait = delays.longest_wait(cause);
        const Duration lost = delays.lost_to(cause);
        const correlate::Lock lock =
            wait != nullptr ? wait->lock.value_or(correlate::Lock{}) : correlate::Lock{};
        groups_[{cause, *severity, call.id.procedure, delays.remote_culprit(cause).value_or(Address{}),
                 call.id.pid, lock.part, lock.address}]
            .merge(
                {1, lost, {{call.id, lost, total}}, wait != nullptr ? std::optional(*wait) : std::nullopt});
    }
}

void DelayTable::Group::merge(const Group& other) {
    absorb(other);
    if (worst.empty() || worst.front().lost < other.worst.front().lost) wait = other.wait;
    for (const Example& example : other.worst) {
        worst.insert(std::ranges::upper_bound(worst, example.lost, std::greater(), &Example::lost), example);
        if (worst.size() > max_worst) worst.pop_back();
    }
}

std::vector<DelayRow> DelayTable::rows(Describer& describer) const {
    std::vector<DelayRow> rows;
    for (const auto& entry : groups_.entries()) {
        const Group& group = entry.row;
        DelayRow row{.cause = std::get<Cause>(entry.key),
                     .severity = std::get<Severity>(entry.key),
                     .calls = group.calls,
                     .lost = group.lost};
        if (const auto& peer = std::get<Address>(entry.key); peer != Address{}) row.peer = to_string(peer);
        for (const Example& example : group.worst) {
            row.worst.push_back({describer.describe_link(example.call), example.lost, example.total});
        }
        if (group.wait) {
            row.wait = describer.describe_wait(*group.wait);
            row.lock = row.wait->lock;
        }
        rows.push_back(std::move(row));
    }
    sort_costliest_first(rows, [](const DelayRow& row) { return row.lost; });
    return rows;
}

}  // namespace rpcscope::report
