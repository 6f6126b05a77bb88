#include "output/json/record_json.h"

#include "base/units.h"

namespace rpcscope::output {
namespace {

void add_name(JsonWriter& json, const report::ProcedureName& name) {
    json.add("program", name.program);
    json.add("version", name.version);
    json.add("procedure", name.procedure);
    json.add_if("operation", name.operation);
}

void add_wait(JsonWriter& json, const report::WaitRecord& wait) {
    json.add("phase", wait.phase);
    json.add("wait_ns", wait.duration);
    json.add_if("system_call", wait.system_call);
    json.add_if("lock", wait.lock);
    json.add("stack", wait.stack);
    json.add_if("awaited", wait.awaited);
    json.add_if("back_end", wait.back_end);
    if (wait.target.name) json.add(wait.target.device ? "mount_point" : "socket_peer", *wait.target.name);
    if (wait.target.device) json.add("device", *wait.target.device);
    json.add_if("holder", wait.holder);
}

void add_request(JsonWriter& json, const report::CallRecord& call) {
    json.add("id", call.id);
    json.add("role", call.role);
    json.add("pid", call.pid);
    json.add("protocol", call.protocol);
    json.add("transport", call.transport);
    json.add("local", call.local);
    json.add("peer", call.peer);
    json.add_if("xid", call.xid);
    json.add_if("rx", call.rx);
    json.add_if("parent", call.parent);
    json.add_if("uid", call.uid);
    add_name(json, call.name);
    json.add("program_number", call.program_number);
    json.add("procedure_number", call.procedure_number);
    json.add_if("minor_version", call.minor_version);
    if (call.name.operation) json.add("operations", call.operations);
    if (call.operations_left_out != 0) json.add("operations_left_out", call.operations_left_out);
    json.add_if("object", call.object);
    if (call.file) add_members(json, *call.file);
}

}  // namespace

void add_members(JsonWriter& json, const report::FileId& file) {
    json.add("file", to_string(file));
    json.add_if("export", file.export_id());
    json.add_if("inode", file.inode());
    if (file.kind != report::FileId::Kind::afs) return;
    json.add("volume", file.fid.volume);
    json.add("vnode", file.fid.vnode);
}

void add_statuses(JsonWriter& json, const report::StatusCounts& statuses) {
    json.add("statuses", [&] {
        for (const auto& [status, calls] : statuses) json.add(status, calls);
    });
}

void add_members(JsonWriter& json, const report::LockRecord& lock) {
    json.add("name", lock.name);
    json.add("address", address_text(lock.address));
    json.add("kind", lock.kind);
}

void add_members(JsonWriter& json, const report::WaitRecord& wait) {
    json.add("tid", wait.tid);
    json.add("count", wait.count);
    add_wait(json, wait);
}

void add_members(JsonWriter& json, const correlate::RxDetails& rx) {
    json.add("epoch", rx.epoch);
    json.add("cid", rx.cid);
    json.add("call", rx.call_number);
    json.add("resends_sent", rx.resends_sent);
    json.add("resends_received", rx.resends_received);
    json.add("resends_spurious", rx.resends_spurious);
    json.add("busy_packets", rx.busy_packets);
    json.add("abort_throttled", rx.abort_throttled);
    json.add_if("owed_by", rx.owed_by);
}

void add_members(JsonWriter& json, const report::HolderRecord& holder) {
    add_members(json, holder.thread);
    json.add("stack", holder.stack);
    json.add("released", holder.released);
    json.add_if("call", holder.call);
    json.add("doing", holder.doing);
    json.add_if("blocked_in", holder.blocked_in);
}

void add_members(JsonWriter& json, const report::ThreadRecord& thread) {
    json.add("pid", thread.pid);
    json.add("tid", thread.tid);
    json.add_if("name", thread.name);
}

void add_members(JsonWriter& json, const report::CallLink& call) {
    json.add("id", call.id);
    json.add_if("xid", call.xid);
    json.add("peer", call.peer);
    add_name(json, call.name);
}

void add_members(JsonWriter& json, const correlate::RoundTrips& trips) {
    json.add("min", trips.min);
    json.add("mean", trips.mean());
    json.add("max", trips.max);
}

void add_members(JsonWriter& json, const correlate::PhaseTimes& phases) {
    for (const correlate::Phase phase : correlate::all_phases) {
        if (phases[phase] != Duration{}) json.add(name_of(phase), phases[phase]);
    }
}

void add_members(JsonWriter& json, const report::CallRecord& call) {
    add_request(json, call);
    json.add("outcome", call.outcome);
    json.add_if("status", call.status);
    json.add("start", timestamp_text(call.start));
    if (!call.arrival_seen) json.add("arrival_seen", false);
    json.add("total_ns", call.phases.total());
    json.add("phases_ns", call.phases);
    json.add("request_bytes", call.request_bytes);
    json.add("reply_bytes", call.reply_bytes);
    json.add("resends", call.resends);
    // TCP's estimate belongs to the connection, and is in its peer's row.
    if (call.rx && call.round_trips.samples > 0) json.add("rtt_ns", call.round_trips);
    if (!call.waits.empty()) json.add("waits", call.waits);
    if (call.open) {
        json.add("phase", call.open->phase);
        json.add_if("thread", call.open->thread);
        json.add_if("blocked_in", call.open->wait);
    }
}

void add_members(JsonWriter& json, const report::BlockedThreadRecord& blocked) {
    add_members(json, blocked.thread);
    add_wait(json, blocked.wait);
    json.add("began_before_trace", blocked.began_before_trace);
    json.add_if("call", blocked.call);
}

void add_members(JsonWriter& json, const report::Histogram& latency) {
    json.add("min", latency.min());
    json.add("mean", latency.mean());
    json.add("p50", latency.quantile(500));
    json.add("p90", latency.quantile(900));
    json.add("p99", latency.quantile(990));
    json.add("p999", latency.quantile(999));
    json.add("max", latency.max());
}

}  // namespace rpcscope::output
