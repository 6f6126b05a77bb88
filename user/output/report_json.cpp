#include "output/report_json.h"

#include <nlohmann/json.hpp>

#include "output/record_json.h"
#include "report/units.h"

namespace rpcscope {
namespace {

using Json = nlohmann::ordered_json;

/// Records have one writer, so a call looks the same here as in --calls.
template <typename Record>
Json record_json(const Record& record) {
    std::string text;
    append_json(text, record);
    return Json::parse(text);
}

template <typename Row, typename Convert>
Json array_of(const std::vector<Row>& rows, Convert convert) {
    Json array = Json::array();
    for (const Row& row : rows) array.push_back(convert(row));
    return array;
}

Json text_or_null(const std::optional<std::string>& text) {
    return text ? Json(*text) : Json();
}

Json process_json(const TracedProcess& process) {
    return {{"pid", process.pid}, {"name", process.name}, {"thread_model", name_of(process.model)}};
}

Json part_json(const TracePart& part) {
    return {{"files", part.files},
            {"kind", name_of(part.start.kind)},
            {"host", part.start.host},
            {"kernel", part.start.kernel},
            {"start", timestamp_text(part.start.wall_time)},
            {"duration_ns", part.duration.count()},
            {"first_id", part.first_serial},
            {"last_id", part.last_serial},
            {"processes", array_of(part.processes, process_json)}};
}

Json source_json(const ReportSource& source) {
    return {{"kind", name_of(source.kind)},
            {"host", source.host},
            {"kernel", source.kernel},
            {"start", timestamp_text(source.start)},
            {"min_wait_ns", source.min_wait.count()},
            {"processes", array_of(source.processes, process_json)},
            {"parts", array_of(source.parts, part_json)}};
}

Json filters_json(const Report& report) {
    const Filters& filters = report.filters;
    return {{"peers", array_of(filters.peers, [](const Network& peer) { return to_string(peer); })},
            {"procedures", filters.procedures},
            {"slower_than_ns", filters.slower_than ? Json(filters.slower_than->count()) : Json()},
            {"excluded_calls", report.excluded_calls}};
}

Json latency_json(const Histogram& latency) {
    return {{"min", latency.min().count()},         {"mean", latency.mean().count()},
            {"p50", latency.quantile(500).count()}, {"p90", latency.quantile(900).count()},
            {"p99", latency.quantile(990).count()}, {"p999", latency.quantile(999).count()},
            {"max", latency.max().count()}};
}

Json histogram_json(const Histogram& histogram) {
    const auto pair = [](const Histogram::Bucket& bucket) {
        return Json::array({bucket.lowest.count(), bucket.count});
    };
    return {{"sum_ns", histogram.sum().count()}, {"buckets", array_of(histogram.buckets(), pair)}};
}

Json with_figures(Json row, const Figures& figures) {
    row.update({{"calls", figures.calls},
                {"answered", figures.answered},
                {"aborted", figures.aborted},
                {"unanswered", figures.unanswered},
                {"open", figures.open},
                {"errors", figures.errors},
                {"resends", figures.resends},
                {"request_bytes", figures.request_bytes},
                {"reply_bytes", figures.reply_bytes},
                {"total_ns", figures.time().count()},
                {"latency_ns", latency_json(figures.latency)},
                {"phases_ns", record_json(figures.phases)},
                {"statuses", figures.statuses}});
    return row;
}

Json procedure_json(const ProcedureRow& row) {
    Json json = with_figures({{"role", name_of(row.role)},
                              {"program", row.name.program},
                              {"version", row.name.version},
                              {"procedure", row.name.procedure},
                              {"operation", text_or_null(row.name.operation)}},
                             row.figures);
    json["histogram"] = histogram_json(row.figures.latency);
    return json;
}

Json transport_json(const TransportCounts& counts) {
    return {{"tcp_retransmits", counts.tcp_retransmits}, {"rx_sent", counts.rx_sent},
            {"rx_received", counts.rx_received},         {"rx_spurious", counts.rx_spurious},
            {"busy_packets", counts.busy_packets},       {"throttled_aborts", counts.throttled_aborts}};
}

Json peer_json(const PeerRow& row) {
    Json json = with_figures({{"address", row.address}}, row.figures);
    json.update({{"max_in_flight", row.max_in_flight},
                 {"rtt_ns", row.round_trips.samples == 0 ? Json() : record_json(row.round_trips)}});
    json.update(transport_json(row.transport));
    return json;
}

Json object_json(const ObjectRow& row) {
    const ObjectFigures& figures = row.figures;
    return {{"object", row.object},
            {"calls", figures.calls},
            {"errors", figures.errors},
            {"request_bytes", figures.request_bytes},
            {"reply_bytes", figures.reply_bytes},
            {"total_ns", figures.cost().count()},
            {"max_ns", figures.max.count()},
            {"phases_ns", record_json(figures.phases)}};
}

Json site_json(const LockSite& site) {
    return {{"stack", site.stack},
            {"procedure", text_or_null(site.procedure)},
            {"waits", site.waits},
            {"wait_ns", site.wait.count()}};
}

Json holder_site_json(const LockSite& site) {
    Json json = site_json(site);
    json.update({{"thread", site.thread ? record_json(*site.thread) : Json()},
                 {"call", site.call ? record_json(*site.call) : Json()}});
    return json;
}

Json lock_json(const LockRow& row) {
    const auto& lock = row.lock;
    return {{"name", lock ? lock->name : other_name},
            {"pid", lock ? Json(lock->pid) : Json()},
            {"address", lock ? Json(address_text(lock->address)) : Json()},
            {"kind", lock ? Json(name_of(lock->kind)) : Json()},
            {"global", lock && lock->is_global},
            {"part", lock ? Json(lock->part) : Json()},
            {"waits", row.figures.waits},
            {"wait_ns", row.figures.wait.count()},
            {"call_wait_ns", row.figures.call_wait.count()},
            {"max_wait_ns", row.figures.max_wait.count()},
            {"calls_delayed", row.figures.calls_delayed},
            {"still_waiting", row.figures.still_waiting},
            {"waiters", array_of(row.waiters, site_json)},
            {"holders", array_of(row.holders, holder_site_json)}};
}

Json deadlock_json(const DeadlockRecord& deadlock) {
    return {{"threads", array_of(deadlock.threads, record_json<BlockedThreadRecord>)}};
}

Json concurrency_json(const ConcurrencyRow& row) {
    return {{"min_in_flight", row.min_in_flight},
            {"max_in_flight", row.max_in_flight},
            {"calls", row.calls},
            {"calls_per_second", row.calls_per_second()},
            {"latency_ns", latency_json(row.latency)},
            {"phases_ns", record_json(row.phases)}};
}

Json profile_row_json(const ProfileRow& row) {
    return {{"program", row.procedure ? Json(row.procedure->program) : Json()},
            {"procedure", row.procedure ? Json(row.procedure->action()) : Json()},
            {"pid", row.pid},
            {"stack", row.stack},
            {"samples", row.samples}};
}

Json profile_json(const Profile& profile) {
    return {{"period_ns", profile.period.count()},
            {"samples", profile.samples},
            {"stacks", array_of(profile.stacks, profile_row_json)}};
}

Json finding_json(const Finding& finding) {
    Json evidence{{"time_ns", finding.time.count()}};
    if (finding.calls != 0) evidence["calls"] = finding.calls;
    if (!finding.examples.empty()) evidence["examples"] = array_of(finding.examples, record_json<CallLink>);
    if (!finding.peers.empty()) evidence["peers"] = finding.peers;
    if (!finding.locks.empty()) evidence["locks"] = finding.locks;
    return {{"id", finding.id}, {"summary", finding.summary}, {"evidence", evidence}};
}

Json resends_json(const Resends& resends) {
    Json json{{"duplicate_calls", resends.duplicate_calls},
              {"duplicate_replies", resends.duplicate_replies},
              {"socket_drops", resends.socket_drops}};
    json.update(transport_json(resends.transport));
    return json;
}

Json flow_json(std::uint32_t pid, const Flow& flow) {
    return {{"pid", pid},
            {"transport", name_of(flow.transport)},
            {"local", to_string(flow.local)},
            {"peer", flow.peer.port == 0 ? Json() : Json(to_string(flow.peer))}};
}

Json socket_json(const SocketState& socket) {
    Json json = flow_json(socket.pid, socket.flow);
    json.update({{"listening", socket.listening},
                 {"unread_bytes", socket.unread_bytes},
                 {"unsent_bytes", socket.unsent_bytes},
                 {"drops", socket.drops}});
    return json;
}

Json undecoded_json(const SocketUndecoded& socket) {
    Json json = flow_json(socket.pid, socket.flow);
    json.update({{"bytes", socket.bytes}, {"looks_like_tls", socket.looks_like_tls}});
    return json;
}

Json module_json(const Module& module) {
    return {{"path", module.path}, {"build_id", module.build_id}};
}

Json quality_json(const Quality& quality) {
    Json json;
    for (std::size_t index = 0; index < miss_descriptions.size(); ++index) {
        json[std::string(miss_descriptions[index].key)] = quality.missed[static_cast<Miss>(index)];
    }
    json["undecoded_sockets"] = array_of(quality.undecoded_sockets, undecoded_json);
    json["modules_without_symbols"] = array_of(quality.modules_without_symbols, module_json);
    return json;
}

}  // namespace

std::string report_json(const Report& report) {
    const Json json{{"schema", "rpcscope.report/1"},
                    {"source", source_json(report.source)},
                    {"duration_ns", report.duration.count()},
                    {"filters", filters_json(report)},
                    {"findings", array_of(report.findings, finding_json)},
                    {"totals", with_figures({{"role", name_of(report.role)}}, report.totals)},
                    {"procedures", array_of(report.procedures, procedure_json)},
                    {"peers", array_of(report.peers, peer_json)},
                    {"objects", array_of(report.objects, object_json)},
                    {"locks", array_of(report.locks, lock_json)},
                    {"resends", resends_json(report.resends)},
                    {"concurrency", array_of(report.concurrency, concurrency_json)},
                    {"profile", report.profile ? profile_json(*report.profile) : Json()},
                    {"slowest", array_of(report.slowest, record_json<CallRecord>)},
                    {"in_flight", array_of(report.in_flight, record_json<CallRecord>)},
                    {"blocked_threads", array_of(report.blocked_threads, record_json<BlockedThreadRecord>)},
                    {"deadlocks", array_of(report.deadlocks, deadlock_json)},
                    {"sockets", array_of(report.sockets, socket_json)},
                    {"quality", quality_json(report.quality)}};
    return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + '\n';
}

}  // namespace rpcscope
