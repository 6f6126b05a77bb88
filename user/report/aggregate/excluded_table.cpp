#include "report/aggregate/excluded_table.h"

#include "report/describer.h"

namespace rpcscope::report {
namespace {

template <typename Table>
void add_if_room(Table& table, const typename Table::key_type& key, const Traffic& traffic) {
    if (table.size() < ExcludedTable::capacity || table.contains(key)) table[key] += traffic;
}

}  // namespace

void ExcludedTable::add(const correlate::Call& call) {
    const Traffic traffic{1, call.request_bytes + call.reply_bytes};
    ++calls_;
    add_if_room(peers_, {call.id.role, call.id.flow.peer.address}, traffic);
    add_if_room(procedures_, {call.id.role, call.id.procedure}, traffic);
}

void ExcludedTable::merge(const ExcludedTable& other) {
    calls_ += other.calls_;
    for (const auto& [key, traffic] : other.peers_) add_if_room(peers_, key, traffic);
    for (const auto& [key, traffic] : other.procedures_) add_if_room(procedures_, key, traffic);
}

void ExcludedTable::write_to(Report& report) const {
    report.excluded_calls = calls_;
    for (const auto& [key, traffic] : peers_) {
        if (key.first == report.role) report.excluded_by_peer[to_string(key.second)] += traffic;
    }
    for (const auto& [key, traffic] : procedures_) {
        if (key.first == report.role) report.excluded_by_procedure[describe(key.second)] += traffic;
    }
}

}  // namespace rpcscope::report
