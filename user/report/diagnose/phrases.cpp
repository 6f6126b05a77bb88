#include "report/diagnose/phrases.h"

#include <fmt/core.h>

#include "report/frames.h"

namespace rpcscope::report::findings {
namespace {

LockRecord as_listed(const Report& report, const LockRecord& lock) {
    for (const LockRow& row : report.locks) {
        if (row.lock && row.lock->is_same_as(lock)) return *row.lock;
    }
    return lock;
}

std::string holder_name(const HolderRecord& holder) {
    const std::optional<std::string> function = own_function(holder.stack);
    const bool has_function = function && is_named(*function);
    // A holder that is blocked in a system call has that call as its innermost frame.
    const bool is_telling = has_function && (holder.released || holder.doing != correlate::Phase::io);
    if (holder.call) return call_text(*holder.call) + (is_telling ? " in " + *function : "");
    return is_telling ? *function : thread_text(holder.thread);
}

std::string holder_text(const Report& report, const HolderRecord& holder) {
    std::string text = ", held by " + holder_name(holder);
    switch (holder.doing) {
        case correlate::Phase::io:
        case correlate::Phase::downstream:
        case correlate::Phase::lock:
        case correlate::Phase::run_queue:
            return text + " while it waited " +
                   waited_text(report, holder.doing, holder.blocked_in ? &*holder.blocked_in : nullptr);
        default: return text;
    }
}

}  // namespace

std::string noun_of(const ProcedureName& name) {
    // "(encrypted)", a bare number and their like are no nouns.
    const std::string& action = name.action();
    if (action.find_first_not_of("0123456789") == std::string::npos) return "procedure-" + action + " call";
    return action.starts_with('(') ? name.program + " call" : action;
}

std::string call_text(const CallLink& call) {
    return call.xid ? fmt::format("{} (xid {:#010x})", noun_of(call.name), *call.xid) : noun_of(call.name);
}

std::string thread_text(const ThreadRecord& thread) {
    return fmt::format("thread {}{}", thread.tid, thread.name ? " (" + *thread.name + ")" : "");
}

std::string lock_name(const Report& report, const LockRecord& lock) {
    return as_listed(report, lock).name;
}

std::string lock_text(const Report& report, const LockRecord& lock) {
    const LockRecord listed = as_listed(report, lock);
    if (listed.is_global) return listed.name;
    const bool is_plain =
        listed.kind == correlate::LockKind::mutex || listed.kind == correlate::LockKind::rwlock;
    const std::string_view kind = is_plain ? name_of(listed.kind) : "lock";
    if (listed.name == address_text(listed.address)) return fmt::format("the {} at {}", kind, listed.name);
    return fmt::format("a {} in {}", kind, listed.name);
}

std::string waited_text(const Report& report, correlate::Phase phase, const WaitRecord* wait) {
    if (wait != nullptr && wait->lock) {
        return "for " + lock_text(report, *wait->lock) +
               (wait->holder ? holder_text(report, *wait->holder) : "");
    }
    if (wait != nullptr && wait->awaited) {
        return fmt::format("for {} to answer {}", wait->awaited->peer, call_text(*wait->awaited));
    }
    const std::string where = wait != nullptr && wait->system_call ? " in " + *wait->system_call : "";
    switch (phase) {
        case correlate::Phase::io: return "for storage" + where;
        case correlate::Phase::downstream: return "for another server" + where;
        case correlate::Phase::lock: return "for a lock";
        case correlate::Phase::run_queue: return "for a processor";
        default: return fmt::format("in the {} phase", name_of(phase));
    }
}

}  // namespace rpcscope::report::findings
