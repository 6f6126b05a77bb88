#include "output/json/report_json.h"

#include "base/units.h"
#include "output/json/record_json.h"
#include "output/json/subjects_json.h"

namespace rpcscope::output {
namespace {

void add_flow(JsonWriter& json, std::uint32_t pid, const Flow& flow) {
    json.add("pid", pid);
    json.add("transport", flow.transport);
    json.add("local", to_string(flow.local));
    json.add("peer", only_if(flow.peer.port != 0, to_string(flow.peer)));
}

void add_filters(JsonWriter& json, const report::Report& report) {
    const report::Filters& filters = report.filters;
    json.add("peers", filters.values_of(report::Filter::peer));
    json.add("procedures", filters.procedures);
    json.add("statuses", filters.statuses);
    json.add("uids", filters.uids);
    json.add("exports", filters.exports);
    json.add("volumes", filters.volumes);
    json.add("objects", filters.objects);
    json.add("slower_than_ns", filters.slower_than);
    json.add("excluded_calls", report.excluded_calls);
}

}  // namespace

void add_members(JsonWriter& json, const correlate::TracedProcess& process) {
    json.add("pid", process.pid);
    json.add("name", process.name);
    json.add("thread_model", process.model);
}

void add_members(JsonWriter& json, const correlate::TracePart& part) {
    json.add("files", part.files);
    json.add("kind", part.start.kind);
    json.add("host", part.start.host);
    json.add("kernel", part.start.kernel);
    json.add("start", timestamp_text(part.start.wall_time));
    json.add("duration_ns", part.duration);
    json.add("first_id", part.first_serial);
    json.add("last_id", part.last_serial);
    json.add("processes", part.processes);
}

void add_members(JsonWriter& json, const report::ReportSource& source) {
    json.add("kind", source.kind);
    json.add("host", source.host);
    json.add("kernel", source.kernel);
    json.add("start", timestamp_text(source.start));
    json.add("min_wait_ns", source.min_wait);
    json.add("processes", source.processes);
    json.add("parts", source.parts);
}

void add_members(JsonWriter& json, const report::Figures& figures) {
    json.add("calls", figures.calls);
    json.add("answered", figures.answered);
    json.add("aborted", figures.aborted);
    json.add("unanswered", figures.unanswered);
    json.add("open", figures.open);
    json.add("errors", figures.errors);
    json.add("resends", figures.resends);
    json.add("request_bytes", figures.request_bytes);
    json.add("reply_bytes", figures.reply_bytes);
    json.add("total_ns", figures.time());
    json.add("latency_ns", figures.latency);
    json.add("phases_ns", figures.phases);
    add_statuses(json, figures.statuses);
}

void add_members(JsonWriter& json, const report::ProcedureRow& row) {
    json.add("role", row.role);
    json.add("program", row.name.program);
    json.add("version", row.name.version);
    json.add("procedure", row.name.procedure);
    json.add("operation", row.name.operation);
    add_members(json, row.figures);
    std::vector<std::array<std::uint64_t, 2>> buckets;
    for (const auto& [lowest, count] : row.figures.latency.buckets())
        buckets.push_back({static_cast<std::uint64_t>(lowest.count()), count});
    json.add("histogram", [&] {
        json.add("sum_ns", row.figures.latency.sum());
        json.add("buckets", buckets);
    });
}

void add_members(JsonWriter& json, const report::TransportCounts& counts) {
    json.add("tcp_retransmits", counts.tcp_retransmits);
    json.add("rx_sent", counts.rx_sent);
    json.add("rx_received", counts.rx_received);
    json.add("rx_spurious", counts.rx_spurious);
    json.add("busy_packets", counts.busy_packets);
    json.add("throttled_aborts", counts.throttled_aborts);
}

void add_members(JsonWriter& json, const report::RxPackets& packets) {
    json.add("sent", packets.sent);
    json.add("received", packets.received);
}

void add_members(JsonWriter& json, const report::PeerRow& row) {
    json.add("address", row.address);
    add_members(json, row.figures);
    json.add("max_in_flight", row.max_in_flight);
    json.add("rtt_ns", only_if(row.round_trips.samples != 0, row.round_trips));
    json.add("rx_packets", row.rx_packets);
    add_members(json, row.transport);
}

void add_members(JsonWriter& json, const report::PlaceRow& row) {
    json.add("phase", row.phase);
    json.add_if("system_call", row.system_call);
    json.add_if("mount_point", row.mount_point);
    json.add_if("socket_peer", row.socket_peer);
    json.add("stack", row.stack);
    json.add("waits", row.waits);
    json.add("wait_ns", row.time);
}

void add_members(JsonWriter& json, const report::LockSite& site) {
    json.add("stack", site.stack);
    json.add("procedure", site.procedure);
    json.add("waits", site.waits);
    json.add("wait_ns", site.wait);
}

void add_members(JsonWriter& json, const report::LockRow& row) {
    const bool is_one = row.lock.has_value();
    const report::LockRecord lock = row.lock.value_or(report::LockRecord{report::other_name});
    json.add("name", lock.name);
    json.add("pid", only_if(is_one, lock.pid));
    json.add("address", only_if(is_one, address_text(lock.address)));
    json.add("kind", only_if(is_one, lock.kind));
    json.add("global", lock.is_global);
    add_inference(json, lock);
    json.add("part", only_if(is_one, lock.part));
    json.add("waits", row.figures.waits);
    json.add("wait_ns", row.figures.wait);
    json.add("call_wait_ns", row.figures.call_wait);
    json.add("max_wait_ns", row.figures.max_wait);
    json.add("calls_delayed", row.figures.calls_delayed);
    json.add("still_waiting", row.figures.still_waiting);
    json.add("waiters", row.waiters);
    json.add_each("holders", row.holders, [&](const report::LockSite& site) {
        add_members(json, site);
        json.add("thread", site.thread);
        json.add("call", site.call);
    });
}

void add_members(JsonWriter& json, const report::DeadlockRecord& deadlock) {
    json.add("threads", deadlock.threads);
}

void add_members(JsonWriter& json, const report::ConcurrencyRow& row) {
    json.add("min_in_flight", row.min_in_flight);
    json.add("max_in_flight", row.max_in_flight);
    json.add("calls", row.calls);
    json.add("calls_per_second", row.calls_per_second());
    json.add("time_at_level_ns", row.time_at_level);
    json.add("latency_ns", row.latency);
    json.add("phases_ns", row.phases);
}

void add_members(JsonWriter& json, const report::SessionRow& row) {
    json.add("peer", row.client);
    json.add("slots", row.slots);
    json.add("calls", row.calls);
    json.add("full_ns", row.full);
}

void add_members(JsonWriter& json, const report::ProfileRow& row) {
    const report::ProcedureName name = row.procedure.value_or(report::ProcedureName{});
    json.add("program", only_if(row.procedure.has_value(), name.program));
    json.add("procedure", only_if(row.procedure.has_value(), name.action()));
    json.add("pid", row.pid);
    json.add("stack", row.stack);
    json.add("samples", row.samples);
}

void add_members(JsonWriter& json, const report::Profile& profile) {
    json.add("period_ns", profile.period);
    json.add("samples", profile.samples);
    json.add("stacks", profile.stacks);
}

void add_members(JsonWriter& json, const report::ChainLink& link) {
    json.add("kind", link.kind);
    json.add("name", link.name);
    json.add("time_ns", link.time);
}

void add_members(JsonWriter& json, const report::Finding& finding) {
    json.add("id", finding.id);
    json.add("summary", finding.summary);
    json.add_if("caused_by", finding.caused_by);
    if (!finding.advice.empty()) json.add("advice", finding.advice);
    json.add("evidence", [&] {
        json.add("time_ns", finding.time);
        if (finding.calls != 0) json.add("calls", finding.calls);
        if (!finding.examples.empty()) json.add("examples", finding.examples);
        if (!finding.peers.empty()) json.add("peers", finding.peers);
        if (!finding.locks.empty()) json.add("locks", finding.locks);
        if (!finding.chain.empty()) json.add("chain", finding.chain);
    });
}

void add_members(JsonWriter& json, const report::Resends& resends) {
    json.add("duplicate_calls", resends.duplicate_calls);
    json.add("duplicate_replies", resends.duplicate_replies);
    json.add("socket_drops", resends.socket_drops);
    add_members(json, resends.transport);
}

void add_members(JsonWriter& json, const SocketState& socket) {
    add_flow(json, socket.pid, socket.flow);
    json.add("listening", socket.listening);
    json.add("unread_bytes", socket.unread_bytes);
    json.add("unsent_bytes", socket.unsent_bytes);
    json.add("drops", socket.drops);
    if (socket.buffer_bytes != 0) json.add("buffer_bytes", socket.buffer_bytes);
}

void add_members(JsonWriter& json, const SocketUndecoded& socket) {
    add_flow(json, socket.pid, socket.flow);
    json.add("bytes", socket.bytes);
    json.add("looks_like_tls", socket.looks_like_tls);
    if (socket.is_multipath) json.add("multipath", true);
}

void add_members(JsonWriter& json, const Module& module) {
    json.add("path", module.path);
    json.add("build_id", module.build_id);
}

void add_members(JsonWriter& json, const report::Quality& quality) {
    for (const auto& [miss, count] : quality.missed.described()) json.add(miss.key, count);
    json.add("undecoded_sockets", quality.undecoded_sockets);
    json.add("modules_without_symbols", quality.modules_without_symbols);
    json.add_each("inferred_names", quality.inferred_names, [&](const report::InferredName& inferred) {
        json.add("name", inferred.name);
        json.add("offset", inferred.offset);
    });
}

std::string report_json(const report::Report& report) {
    return json_document([&](JsonWriter& json) {
        json.add("schema", report_schema);
        json.add("source", report.source);
        json.add("duration_ns", report.duration);
        json.add("filters", [&] { add_filters(json, report); });
        json.add("warnings", report.warnings);
        json.add("findings", report.findings);
        json.add("totals", [&] {
            json.add("role", report.role);
            add_members(json, report.totals);
            if (report.estimate) json.add("estimated_calls", report.estimate->calls);
        });
        json.add("procedures", report.procedures);
        json.add("peers", report.peers);
        add_subjects(json, report);
        json.add("places", report.places);
        json.add("sessions", report.sessions);
        json.add("locks", report.locks);
        json.add("rx_packets", report.rx_packets);
        json.add("resends", report.resends);
        json.add("concurrency", report.concurrency);
        json.add("profile", report.profile);
        json.add("slowest", report.slowest);
        json.add("in_flight", report.in_flight);
        json.add("blocked_threads", report.blocked_threads);
        json.add("deadlocks", report.deadlocks);
        json.add("sockets", report.sockets);
        json.add("quality", [&] {
            add_members(json, report.quality);
            if (report.estimate) json.add("coverage", share_of(report.estimate->coverage));
        });
    });
}

}  // namespace rpcscope::output
