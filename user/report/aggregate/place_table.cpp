#include "report/aggregate/place_table.h"

#include <map>

#include "report/frames.h"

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
    std::vector<const decltype(places_)::Entry*> entries;
    entries.reserve(places_.entries().size());
    for (const auto& entry : places_.entries()) entries.push_back(&entry);
    sort_costliest_first(entries, [](const auto* entry) { return entry->row.time; });
    // Many stacks lead to one function. The costliest stands for them all.
    std::map<std::tuple<correlate::Phase, Text, Text, Text, Text>, PlaceRow> alike;
    for (const auto* entry : entries) {
        const auto& [phase, system_call, mount_point, peer, stack] = entry->key;
        const PlaceRow place{phase, text_if_any(system_call), text_if_any(mount_point), text_if_any(peer),
                             describer.describe_stack(stack)};
        PlaceRow& row = alike
                            .try_emplace({phase, place.system_call, place.mount_point, place.socket_peer,
                                          own_function(place.stack)},
                                         place)
                            .first->second;
        row.waits += entry->row.count;
        row.time += entry->row.time;
    }
    std::vector<PlaceRow> rows;
    rows.reserve(alike.size());
    for (auto& place : alike) rows.push_back(std::move(place.second));
    sort_costliest_first(rows, [](const PlaceRow& row) { return row.time; });
    rows.resize(std::min(rows.size(), max_rows));
    return rows;
}

}  // namespace rpcscope::report
