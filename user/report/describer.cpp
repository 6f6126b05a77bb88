#include "report/describer.h"

#include <fmt/core.h>

#include <algorithm>

#include "protocol/names.h"

namespace rpcscope::report {
namespace {

constexpr std::size_t max_stripped_modules = 1024;

std::optional<std::uint32_t> xid_of(const correlate::CallRef& call) {
    return call.procedure.protocol == Protocol::oncrpc ? std::optional(call.xid) : std::nullopt;
}

void describe_request(const correlate::Call& call, CallRecord& record) {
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
        record.operations.push_back(protocol::operation_name(procedure, operation));
    }
    record.operations_left_out = call.operations.left_out;
    record.file = file_of(call);
    record.object = call.object ? std::optional(object_name(procedure.protocol, *call.object)) : std::nullopt;
}

}  // namespace

ProcedureName describe(const Procedure& procedure) {
    return {protocol::program_name(procedure), procedure.version, protocol::procedure_name(procedure),
            protocol::operation_name(procedure)};
}

std::string program_label(const ProcedureName& name) {
    if (name.version == 0) return name.program;
    const bool ends_in_digit = name.program.find_last_of("0123456789") + 1 == name.program.size();
    return fmt::format("{}{}{}", name.program, ends_in_digit ? "v" : "", name.version);
}

LockRecord describe(const correlate::Lock& lock) {
    return {.name = lock.name ? *lock.name : address_text(lock.address),
            .pid = lock.pid,
            .address = lock.address,
            .kind = lock.kind,
            .is_global = lock.is_global,
            .part = lock.part};
}

ThreadRecord describe(const correlate::ThreadRef& thread) {
    return {.pid = thread.pid, .tid = thread.tid, .name = text_if_any(thread.name)};
}

std::string object_name(Protocol protocol, std::uint32_t object) {
    return protocol == Protocol::rx ? std::to_string(object) : fmt::format("{:08x}", object);
}

std::vector<const correlate::Wait*> main_waits_of(const correlate::Call& call) {
    std::vector<const correlate::Wait*> waits;
    waits.reserve(call.waits.size());
    for (const correlate::Wait& wait : call.waits) waits.push_back(&wait);
    std::ranges::stable_sort(waits, std::greater(), &correlate::Wait::duration);
    waits.resize(std::min(waits.size(), Describer::max_waits_per_call));
    return waits;
}

void Describer::describe_call(const correlate::Call& call, CallRecord& record) {
    record.id = call.id.serial;
    record.role = call.id.role;
    record.pid = call.id.pid;
    record.transport = call.id.flow.transport;
    record.local = text_of(call.id.flow.local);
    record.peer = text_of(call.id.flow.peer);
    describe_request(call, record);

    record.outcome = call.outcome;
    record.status = protocol::status_name(call.status);
    record.start = call.wall_start;
    record.phases = call.phases;
    record.arrival_seen = call.arrival_seen;
    record.request_bytes = call.request_bytes;
    record.reply_bytes = call.reply_bytes;
    record.resends = call.resends;
    record.round_trips = call.round_trips;
    record.rx = call.rx;
    const correlate::CallRef* parent = call.parent.call();
    record.parent = parent != nullptr ? std::optional(parent->serial) : std::nullopt;
    record.waits.clear();
    for (const correlate::Wait* wait : main_waits_of(call)) {
        if (wait->duration >= min_wait_) record.waits.push_back(describe_wait(*wait));
    }
    record.open.reset();
    if (call.open_state) record.open = describe_open(*call.open_state);
}

BlockedThreadRecord Describer::describe_blocked(const correlate::BlockedThread& blocked) {
    BlockedThreadRecord record{.thread = describe(blocked.thread),
                               .wait = describe_wait(blocked.wait),
                               .began_before_trace = blocked.began_before_trace};
    if (blocked.call) record.call = describe_link(*blocked.call);
    return record;
}

CallLink Describer::describe_link(const correlate::CallRef& call) {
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

WaitRecord Describer::describe_wait(const correlate::Wait& wait) {
    return {.phase = wait.phase,
            .duration = wait.duration,
            .count = wait.count,
            .tid = wait.tid,
            .system_call = text_if_any(wait.system_call),
            .lock = wait.lock ? std::optional(describe(*wait.lock)) : std::nullopt,
            .stack = describe_stack(wait.stack),
            .awaited = wait.awaited ? std::optional(describe_link(*wait.awaited)) : std::nullopt,
            .holder = wait.holder ? describe_holder(*wait.holder) : nullptr,
            .target = wait.target,
            .back_end = text_if_any(wait.back_end),
            .leak = wait.leak};
}

std::shared_ptr<const HolderRecord> Describer::describe_holder(const correlate::Holder& holder) {
    HolderRecord record{.thread = describe(holder.thread),
                        .stack = describe_stack(holder.stack),
                        .released = holder.released,
                        .doing = holder.doing};
    if (const correlate::CallRef* call = holder.call()) record.call = describe_link(*call);
    if (holder.blocked_in) record.blocked_in = describe_wait(*holder.blocked_in);
    return std::make_shared<const HolderRecord>(std::move(record));
}

OpenRecord Describer::describe_open(const correlate::OpenState& state) {
    OpenRecord record{.phase = state.phase, .since_progress = state.since_progress};
    if (state.thread) record.thread = describe(*state.thread);
    if (state.wait) record.wait = describe_wait(*state.wait);
    return record;
}

const std::string& Describer::text_of(const Endpoint& endpoint) {
    if (const std::string* known = endpoint_texts_.find(endpoint)) return *known;
    return endpoint_texts_.insert(endpoint, to_string(endpoint));
}

}  // namespace rpcscope::report
