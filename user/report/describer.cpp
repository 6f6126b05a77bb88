#include "report/describer.h"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/names.h"

namespace rpcscope {
namespace {

constexpr std::size_t max_endpoint_texts = 4096;
constexpr std::size_t max_stripped_modules = 1024;

std::optional<std::string> text_if_any(const Label& label) {
    return label ? std::optional(*label) : std::nullopt;
}

std::optional<std::uint32_t> xid_of(const CallRef& call) {
    return call.procedure.protocol == Protocol::oncrpc ? std::optional(call.xid) : std::nullopt;
}

void describe_request(const Call& call, CallRecord& record) {
    const Procedure& procedure = call.id.procedure;
    record.protocol = procedure.protocol;
    record.xid = xid_of(call.id);
    record.uid = call.uid;
    record.name = describe(procedure);
    record.program_number = procedure.program;
    record.procedure_number = procedure.number;
    record.minor_version = call.minor_version;
    record.operations.clear();
    for (const std::uint16_t operation : call.operations.seen()) {
        record.operations.push_back(operation_name(procedure, operation));
    }
    record.object = call.object ? std::optional(object_name(procedure.protocol, *call.object)) : std::nullopt;
}

}  // namespace

ProcedureName describe(const Procedure& procedure) {
    return {program_name(procedure), procedure.version, procedure_name(procedure), operation_name(procedure)};
}

LockRecord describe(const Lock& lock) {
    return {.name = lock.name ? *lock.name : address_text(lock.address),
            .pid = lock.pid,
            .address = lock.address,
            .kind = lock.kind,
            .is_global = lock.is_global,
            .part = lock.part};
}

ThreadRecord describe(const ThreadRef& thread) {
    return {.pid = thread.pid, .tid = thread.tid, .name = text_if_any(thread.name)};
}

std::string object_name(Protocol protocol, std::uint32_t object) {
    return protocol == Protocol::rx ? std::to_string(object) : fmt::format("{:08x}", object);
}

void Describer::describe_call(const Call& call, CallRecord& record) {
    record.id = call.id.serial;
    record.role = call.id.role;
    record.pid = call.id.pid;
    record.transport = call.id.flow.transport;
    record.local = text_of(call.id.flow.local);
    record.peer = text_of(call.id.flow.peer);
    describe_request(call, record);

    record.outcome = call.outcome;
    record.status = status_name(call.status);
    record.start = call.wall_start;
    record.phases = call.phases;
    record.arrival_seen = call.arrival_seen;
    record.request_bytes = call.request_bytes;
    record.reply_bytes = call.reply_bytes;
    record.resends = call.resends;
    record.round_trips = call.round_trips;
    record.rx = call.rx;
    record.parent =
        call.parent && call.parent->call ? std::optional(call.parent->call->serial) : std::nullopt;
    describe_longest_waits(call.waits, record.waits);
    record.open.reset();
    if (call.open_state) record.open = describe_open(*call.open_state);
}

BlockedThreadRecord Describer::describe_blocked(const BlockedThread& blocked) {
    BlockedThreadRecord record{.thread = describe(blocked.thread),
                               .wait = describe_wait(blocked.wait),
                               .began_before_trace = blocked.began_before_trace};
    if (blocked.call) record.call = describe_link(*blocked.call);
    return record;
}

CallLink Describer::describe_link(const CallRef& call) {
    return {call.serial, xid_of(call), text_of(call.flow.peer), describe(call.procedure)};
}

StackNames Describer::describe_stack(const StackRef& stack) {
    StackNames names;
    if (!stack) return names;
    names.reserve(stack->frames.size());
    for (const Frame& frame : stack->frames) {
        names.push_back(frame.name);
        if (frame.module && !frame.module->has_symbols && stripped_modules_.size() < max_stripped_modules) {
            stripped_modules_.try_emplace(frame.module->path, frame.module);
        }
    }
    return names;
}

std::vector<Module> Describer::modules_without_symbols() const {
    std::vector<Module> modules;
    modules.reserve(stripped_modules_.size());
    for (const auto& entry : stripped_modules_) modules.push_back(*entry.second);
    return modules;
}

WaitRecord Describer::describe_wait(const Wait& wait) {
    return {.phase = wait.phase,
            .duration = wait.duration,
            .count = wait.count,
            .tid = wait.tid,
            .system_call = text_if_any(wait.system_call),
            .lock = wait.lock ? std::optional(describe(*wait.lock)) : std::nullopt,
            .stack = describe_stack(wait.stack),
            .awaited = wait.awaited ? std::optional(describe_link(*wait.awaited)) : std::nullopt,
            .holder = wait.holder ? describe_holder(*wait.holder) : nullptr};
}

std::shared_ptr<const HolderRecord> Describer::describe_holder(const Holder& holder) {
    HolderRecord record{.thread = describe(holder.thread),
                        .stack = describe_stack(holder.stack),
                        .released = holder.released,
                        .doing = holder.doing};
    if (const CallRef* call = holder.call()) record.call = describe_link(*call);
    if (holder.blocked_in) record.blocked_in = describe_wait(*holder.blocked_in);
    return std::make_shared<const HolderRecord>(std::move(record));
}

OpenRecord Describer::describe_open(const OpenState& state) {
    OpenRecord record{.phase = state.phase, .since_progress = state.since_progress};
    if (state.thread) record.thread = describe(*state.thread);
    if (state.wait) record.wait = describe_wait(*state.wait);
    return record;
}

void Describer::describe_longest_waits(const std::vector<Wait>& waits, std::vector<WaitRecord>& records) {
    std::vector<const Wait*> longest;
    for (const Wait& wait : waits) {
        if (wait.duration >= min_wait_) longest.push_back(&wait);
    }
    std::stable_sort(longest.begin(), longest.end(),
                     [](const Wait* left, const Wait* right) { return left->duration > right->duration; });
    longest.resize(std::min(longest.size(), max_waits_per_call));
    records.clear();
    for (const Wait* wait : longest) records.push_back(describe_wait(*wait));
}

const std::string& Describer::text_of(const Endpoint& endpoint) {
    if (endpoint_texts_.size() == max_endpoint_texts) endpoint_texts_.clear();
    const auto [text, is_new] = endpoint_texts_.try_emplace(endpoint);
    if (is_new) text->second = to_string(endpoint);
    return text->second;
}

}  // namespace rpcscope
