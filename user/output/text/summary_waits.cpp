// The summary's account of waiting: where calls slept, contended locks, and what was still stuck at the end.
#include <fmt/core.h>

#include "base/units.h"
#include "output/text/summary_sections.h"
#include "report/diagnose/phrases.h"
#include "report/frames.h"

namespace rpcscope::output::summary {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_locks = 5;
constexpr std::size_t max_groups = 5;

// Every threaded server waits a little for its locks. It is contention if it cost the calls this much...
constexpr Duration min_call_wait = 1ms;
constexpr int min_call_wait_percent = 1;
// ...or if one wait was longer than a preempted holder explains.
constexpr Duration long_wait = 100ms;

bool is_contended(const report::LockRow& row, Duration call_time) {
    const report::LockFigures& figures = row.figures;
    return figures.max_wait >= long_wait ||
           figures.call_wait >= std::max(min_call_wait, call_time / 100 * min_call_wait_percent);
}

/// Calls or threads that are stuck in the same way. A hung server has hundreds, in a few such groups.
class Groups {
  public:
    /// Members come longest first, so a group's first one stands for it.
    void add(const std::string& label, const std::string& longest, const std::vector<std::string>& notes) {
        auto group = std::find_if(groups_.begin(), groups_.end(),
                                  [&](const Group& known) { return known.label == label; });
        if (group == groups_.end()) group = groups_.insert(group, {label, longest, notes});
        ++group->members;
    }

    void add_to(TextPage& page, std::vector<std::string> headings, std::size_t all_members) const {
        TextTable table{std::move(headings)};
        std::size_t shown = 0;
        for (const Group& group : first(groups_, max_groups)) {
            table.rows.push_back(
                {{group.label, count_text(group.members), group.longest}, std::nullopt, group.notes});
            shown += group.members;
        }
        page.table(table);
        add_remainder(page, shown, all_members);
    }

  private:
    struct Group {
        std::string label;
        std::string longest;
        std::vector<std::string> notes;
        std::size_t members = 0;
    };

    std::vector<Group> groups_;
};

std::string open_call_detail(const report::CallRecord& call) {
    std::string detail =
        fmt::format("Oldest: {} {}", call.role == correlate::Role::client ? "to" : "from", call.peer);
    if (call.xid) detail += fmt::format(", xid {:#010x}", *call.xid);
    if (call.open && call.open->thread) detail += fmt::format(", thread {}", call.open->thread->tid);
    if (call.rx && call.rx->owed_by)
        detail += fmt::format(", the {} owes a packet", name_of(*call.rx->owed_by));
    return detail;
}

}  // namespace

std::string frames_text(const report::StackNames& stack) {
    const auto frames = report::own_frames(stack);
    if (frames.empty()) return "";
    std::string text = frames.back();
    for (auto frame = std::next(frames.rbegin()); frame != frames.rend();) {
        const auto named = std::find_if(frame, frames.rend(), report::is_named);
        text += " < " + (named == frame ? *frame : fmt::format("({} unnamed)", named - frame));
        frame = named == frame ? std::next(frame) : named;
    }
    return text;
}

std::string holder_note(const std::optional<report::CallLink>& call, const report::ThreadRecord& thread,
                        const report::StackNames& stack) {
    return fmt::format("Held by {}{}{}",
                       call ? report::findings::call_text(*call) : report::findings::thread_text(thread),
                       stack.empty() ? "" : " in ", frames_text(stack));
}

std::vector<std::string> notes_on(const report::LockRow& row) {
    std::vector<std::string> notes;
    if (!row.waiters.empty()) {
        const report::LockSite& top = row.waiters.front();
        const std::string who = top.procedure ? *top.procedure + " waited" : "Waited outside calls";
        if (!top.stack.empty()) notes.push_back(fmt::format("{} in {}", who, frames_text(top.stack)));
    }
    if (!row.holders.empty()) {
        const report::LockSite& top = row.holders.front();
        if (top.procedure && !top.call && top.thread) {
            notes.push_back(fmt::format("Held by {} in {}", report::findings::plural_of(*top.procedure),
                                        frames_text(top.stack)));
        } else if (top.thread) {
            notes.push_back(holder_note(top.call, *top.thread, top.stack));
        }
    }
    return notes;
}

std::string state_text(const report::WaitRecord& wait) {
    if (wait.lock) return fmt::format("{} {}", name_of(wait.lock->kind), wait.lock->name);
    if (wait.awaited) return fmt::format("{} to {}", wait.awaited->name.action(), wait.awaited->peer);
    if (wait.back_end) return "downstream to " + *wait.back_end;
    if (wait.system_call) return fmt::format("{} in {}", name_of(wait.phase), *wait.system_call);
    return std::string(name_of(wait.phase));
}

std::string open_call_label(const report::CallRecord& call) {
    if (!call.open) return label_of(call.name);
    const report::OpenRecord& open = *call.open;
    return fmt::format("{}: {}", label_of(call.name),
                       open.wait ? state_text(*open.wait) : std::string(name_of(open.phase)));
}

std::vector<std::string> blocked_thread_notes(const report::BlockedThreadRecord& blocked) {
    std::string detail = fmt::format("Thread {}", blocked.thread.tid);
    if (blocked.thread.name) detail += fmt::format(" ({})", *blocked.thread.name);
    if (!blocked.wait.stack.empty()) detail += " in " + frames_text(blocked.wait.stack);
    const auto& holder = blocked.wait.holder;
    if (!holder) return {detail};
    return {detail, holder_note(holder->call, holder->thread, holder->stack)};
}

std::string label_of(const report::LockRow& row) {
    return row.lock ? fmt::format("{} {}", name_of(row.lock->kind), row.lock->name) : report::other_name;
}

std::string label_of(const report::BlockedThreadRecord& blocked) {
    return fmt::format("{}: {}", blocked.call ? label_of(blocked.call->name) : "no call known",
                       state_text(blocked.wait));
}

std::string blocked_time_text(const report::BlockedThreadRecord& blocked) {
    return (blocked.began_before_trace ? ">" : "") + duration_text(blocked.wait.duration);
}

void add_places(TextPage& page, const report::Report& report) {
    constexpr std::size_t max_places = 4;
    const Duration least =
        std::max<Duration>(min_call_wait, report.totals.time() / 100 * min_call_wait_percent);
    TextTable table{{"IO AND OTHER WAITS", "WAITS", "WAITED", "TIME"}};
    for (const report::PlaceRow& row : first(report.places, max_places)) {
        if (row.time < least) break;
        std::string place(name_of(row.phase));
        if (row.system_call) place += " in " + *row.system_call;
        if (row.mount_point) place += " on " + *row.mount_point;
        if (row.socket_peer) place += " with " + *row.socket_peer;
        table.rows.push_back({{place, count_text(row.waits), duration_text(row.time),
                               share_text(row.time, report.totals.time())}});
        if (!row.stack.empty()) table.rows.back().notes.push_back("In " + frames_text(row.stack));
    }
    page.table(table);
}

void add_locks(TextPage& page, const report::Report& report) {
    std::vector<const report::LockRow*> contended;
    for (const report::LockRow& row : report.locks) {
        if (is_contended(row, report.totals.time())) contended.push_back(&row);
    }
    TextTable table{{"CONTENDED LOCK", "WAITS", "WAITED", "MAX", "CALLS", "DELAY"}};
    for (const report::LockRow* row : first(contended, max_locks)) {
        const report::LockFigures& figures = row->figures;
        table.rows.push_back(
            {.cells = {label_of(*row), count_text(figures.waits), duration_text(figures.wait),
                       duration_text(figures.max_wait), count_text(figures.calls_delayed),
                       figures.calls_delayed == 0 ? "-" : duration_text(figures.call_wait)},
             .notes = notes_on(*row)});
        if (figures.still_waiting == 0) continue;
        table.rows.back().notes.push_back(counted(figures.still_waiting, "thread") +
                                          " still waiting at the end");
    }
    page.table(table);
    add_remainder(page, table.rows.size(), contended.size());
}

void add_open_calls(TextPage& page, const report::Report& report) {
    Groups groups;
    for (const report::CallRecord& call : report.in_flight) {
        groups.add(open_call_label(call), duration_text(call.phases.total()), {open_call_detail(call)});
    }
    groups.add_to(page, {"OPEN AT THE END", "CALLS", "OLDEST"},
                  std::max<std::size_t>(report.in_flight.size(), report.totals.open));
}

void add_blocked_threads(TextPage& page, const report::Report& report) {
    Groups groups;
    for (const report::BlockedThreadRecord& blocked : report.blocked_threads) {
        groups.add(label_of(blocked), blocked_time_text(blocked), blocked_thread_notes(blocked));
    }
    groups.add_to(page, {"BLOCKED AT THE END", "THREADS", "LONGEST"}, report.blocked_threads.size());
}

}  // namespace rpcscope::output::summary
