#include "report/aggregate/place_table.h"

#include <map>

namespace rpcscope::report {

void PlaceTable::add(const correlate::Call& call) {
    for (const correlate::Wait& wait : call.waits) {
        if (wait.phase != correlate::Phase::io && wait.phase != correlate::Phase::wait) continue;
        const bool is_file = wait.target.device != nullptr;
        places_[{wait.phase, wait.system_call, is_file ? wait.target.name : nullptr,
                 is_file ? nullptr : wait.target.name, wait.stack}]
            .absorb({wait.count, wait.duration});
    }
}

std::vector<PlaceRow> PlaceTable::rows(Describer& describer) const {
    using Text = std::optional<std::string>;
    // Equal texts and stacks need not be one object.
    std::map<std::tuple<correlate::Phase, Text, Text, Text, StackNames>, Waits> alike;
    for (const auto& entry : places_.entries()) {
        const auto& [phase, system_call, mount_point, peer, stack] = entry.key;
        alike[{phase, text_if_any(system_call), text_if_any(mount_point), text_if_any(peer),
               describer.describe_stack(stack)}]
            .absorb(entry.row);
    }
    std::vector<PlaceRow> rows;
    rows.reserve(alike.size());
    for (const auto& [key, waits] : alike) {
        const auto& [phase, system_call, mount_point, peer, stack] = key;
        rows.push_back({phase, system_call, mount_point, peer, stack, waits.count, waits.time});
    }
    sort_costliest_first(rows, [](const PlaceRow& row) { return row.time; });
    rows.resize(std::min(rows.size(), max_rows));
    return rows;
}

}  // namespace rpcscope::report
