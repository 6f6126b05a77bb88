#pragma once

#include <chrono>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>

#include "correlate/results.h"
#include "unit/layers.h"

// Results as the correlator would give them, for the tests of the layers after it.
namespace rpcscope::samples {

using namespace std::chrono_literals;

inline constexpr std::uint32_t server_pid = 812;
/// 2026-01-05T09:30:00.123456789Z
inline constexpr WallTime wall_start{1767605400123456789ns};

inline constexpr Procedure getattr3{.program = 100003, .version = 3, .number = 1};
inline constexpr Procedure lookup3{.program = 100003, .version = 3, .number = 3};
inline constexpr Procedure rename3{.program = 100003, .version = 3, .number = 14};
inline constexpr Procedure write4{.program = 100003, .version = 4, .number = 1, .operation = 38};
inline constexpr Procedure fetch_data{.protocol = Protocol::rx, .program = 1, .number = 65537};

inline Label label(const std::string& text) {
    return std::make_shared<const std::string>(text);
}

inline Flow flow_from(const std::string& peer) {
    return {.local = {Address::parse("192.0.2.1").value(), 2049},
            .peer = {Address::parse(peer).value(), 914}};
}

/// A served call that succeeded.
inline Call call(const Procedure& procedure, std::initializer_list<std::pair<Phase, Duration>> phases,
                 const std::string& peer = "192.0.2.7") {
    Call call{
        .id = {.serial = 1, .pid = server_pid, .flow = flow_from(peer), .procedure = procedure, .xid = 77},
        .outcome = Outcome::answered,
        .status = {procedure.version == 4 ? Status::Table::nfs4 : Status::Table::nfs3, 0},
        .wall_start = wall_start,
        .request_bytes = 100,
        .reply_bytes = 40};
    for (const auto& [phase, time] : phases) call.phases[phase] = time;
    return call;
}

inline Call call(const Procedure& procedure, Duration cpu, const std::string& peer = "192.0.2.7") {
    return call(procedure, {{Phase::cpu, cpu}}, peer);
}

/// Its frames are in a module without symbols.
inline StackRef stack(std::initializer_list<std::string> names) {
    const auto module = std::make_shared<const Module>(Module{"/usr/lib/libganesha_nfsd.so.4.3", "ab12"});
    Stack stack;
    for (const std::string& name : names) stack.frames.push_back({.name = name, .module = module});
    return std::make_shared<const Stack>(stack);
}

inline Wait lock_wait(std::uint64_t address, Duration duration, const StackRef& place = nullptr) {
    return {.phase = Phase::lock,
            .duration = duration,
            .tid = 820,
            .stack = place,
            .lock = Lock{.pid = server_pid, .address = address, .kind = LockKind::rwlock}};
}

inline Wait io_wait(const std::string& system_call, Duration duration) {
    return {.phase = Phase::io, .duration = duration, .tid = 819, .system_call = label(system_call)};
}

/// Thread 819, which released the lock at `place` and was serving `served`, if that is not null.
inline Holder holder(const StackRef& place, const Call* served = nullptr) {
    Holder holder{
        .thread = {server_pid, 819, label("svc_1")}, .stack = place, .released = true, .doing = Phase::cpu};
    if (served != nullptr) holder.work = Work(served->id);
    return holder;
}

inline Holder blocked(Holder holder, const Wait& wait) {
    holder.doing = wait.phase;
    holder.blocked_in = std::make_shared<const Wait>(wait);
    return holder;
}

inline Wait held_by(Wait wait, const Holder& holder) {
    wait.holder = std::make_shared<const Holder>(holder);
    return wait;
}

inline Wait named(Wait wait, const std::string& name, bool is_global = true) {
    wait.lock = Lock{server_pid, wait.lock.value().address, LockKind::mutex, label(name), is_global};
    return wait;
}

inline TraceFacts facts() {
    return {.start = {.wall_time = wall_start, .host = "nfs1", .kernel = "6.1.0"},
            .duration = 10s,
            .processes = {{server_pid, "ganesha.nfsd", ThreadModel::inline_calls}}};
}

}  // namespace rpcscope::samples
