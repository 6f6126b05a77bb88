#include "report/diagnose/phrases.h"

#include <fmt/core.h>

#include "correlate/threads/lock_names.h"
#include "report/frames.h"

namespace rpcscope::report::findings {
namespace {

LockRecord as_listed(const Report& report, const LockRecord& lock) {
    for (const LockRow& row : report.locks) {
        if (row.lock && row.lock->is_same_as(lock)) return *row.lock;
    }
    return lock;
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

std::string lock_text(const Report& report, const LockRecord& lock, const CodePlace& place) {
    const LockRecord listed = as_listed(report, lock);
    if (listed.kind == correlate::LockKind::allocator)
        return "the allocator's lock" + (place.lock_place.empty() ? "" : " " + place.lock_place);
    const bool is_inferred = listed.name.starts_with(inferred_mark);
    const bool is_offset = correlate::is_offset_name(listed.name, place.library);
    if (listed.is_global && !is_inferred && !is_offset) return listed.name;
    if (!place.lock_expression.empty()) return place.lock_expression;
    if (listed.is_global && (is_inferred || place.lock_place.empty())) return listed.name;
    const bool is_plain =
        listed.kind == correlate::LockKind::mutex || listed.kind == correlate::LockKind::rwlock;
    const std::string_view kind = is_plain ? name_of(listed.kind) : "lock";
    if ((is_inferred || is_offset) && !place.lock_place.empty())
        return fmt::format("a {} {}", kind, place.lock_place);
    if (is_inferred) return fmt::format("a {} ({})", kind, listed.name);
    if (listed.name == address_text(listed.address)) return fmt::format("the {} at {}", kind, listed.name);
    return fmt::format("a {} in {}", kind, listed.name);
}

std::string plural_of(const std::string& noun) {
    const bool takes_s = !noun.empty() && noun.back() >= 'A' && noun.back() <= 'Z' && noun.back() != 'S';
    return noun + (takes_s || noun.ends_with(" call") ? "s" : " calls");
}

std::string address_of(const std::string& endpoint) {
    const std::string host = endpoint.substr(0, endpoint.rfind(':'));
    return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

std::string list_text(const std::vector<std::string>& items) {
    std::string text;
    for (const std::string& item : items)
        text += (text.empty() ? "" : &item == &items.back() ? " and " : ", ") + item;
    return text;
}

std::string holder_text(const HolderRecord& holder) {
    const std::optional<std::string> function = own_function(holder.stack);
    // A holder that is still blocked can have a system call as its innermost frame.
    const std::optional<std::string> system_call =
        holder.blocked_in ? holder.blocked_in->system_call : std::nullopt;
    const bool is_telling = function && is_named(*function) && function != system_call &&
                            (holder.released || holder.doing != correlate::Phase::io);
    if (holder.call) return call_text(*holder.call) + (is_telling ? " in " + *function : "");
    return is_telling ? *function : thread_text(holder.thread);
}

std::string place_text(const CodePlace& place) {
    if (place.library.empty() || place.function.starts_with(place.library)) return place.function;
    return fmt::format("{} ({})", place.function, place.library);
}

}  // namespace rpcscope::report::findings
