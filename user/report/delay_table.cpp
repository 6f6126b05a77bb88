#include "report/delay_table.h"

#include "report/report.h"

namespace rpcscope {

void DelayTable::add(const Call& call) {
    const Duration total = call.total();
    if (total < least_delays.front()) return;
    const CallDelays delays(call);
    workers_.add(call, delays.lost_to(Cause::unread));
    for (std::size_t index = 0; index < cause_count; ++index) {
        const auto cause = static_cast<Cause>(index);
        const std::optional<Severity> severity = delays.severity(cause);
        if (!severity) continue;
        const Wait* wait = delays.longest_wait(cause);
        const Lock lock = wait != nullptr ? wait->lock.value_or(Lock{}) : Lock{};
        groups_[{cause, *severity, call.id.procedure, delays.remote_culprit(cause).value_or(Address{}),
                 call.id.pid, lock.part, lock.address}]
            .add({call.id, delays.lost_to(cause), total}, wait);
    }
}

void DelayTable::Group::add(const Example& example, const Wait* longest_wait) {
    ++calls;
    lost += example.lost;
    const auto place = std::find_if(worst.begin(), worst.end(),
                                    [&](const Example& known) { return known.lost < example.lost; });
    if (place == worst.begin()) wait = longest_wait != nullptr ? std::optional(*longest_wait) : std::nullopt;
    worst.insert(place, example);
    if (worst.size() > max_worst) worst.pop_back();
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

}  // namespace rpcscope
