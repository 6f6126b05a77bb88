#include "source/live/target_keeper.h"

#include <algorithm>

#include "base/clock.h"
#include "base/failure.h"
#include "base/stop_signals.h"

namespace rpcscope::source {
namespace {

constexpr Duration longest_snapshot_when_stopping = std::chrono::seconds(1);

}  // namespace

void TargetKeeper::start(const Targets& targets) {
    // The names first, so that no process can start between the search and the watch.
    for (const std::string& name : targets.names) probes_.follow_name(name);
    std::vector<NewTarget> all;
    all.reserve(targets.by_pid.size());
    for (const ProcessIdentity& process : targets.by_pid) all.push_back({process, {}});
    add_targets(std::move(all));
    if (!targets.names.empty()) {
        wanted_ = targets;
        names_.emplace(probes_, targets);
        review_names();
        names_->start();
    }
}

void TargetKeeper::add_command(std::uint32_t pid) {
    add_targets({{ProcessIdentity::of(pid), {.follow_children = true}}});
}

void TargetKeeper::add_targets(std::vector<NewTarget> all) {
    std::erase_if(all, [](const NewTarget& added) { return !added.process.is_running(); });
    const Time began = monotonic_now();
    for (const auto& [process, kind, is_guest] : all) {
        if (is_guest) tasks_.take_as_guest(process.pid);
        tasks_.add_process(process.pid, kind.follow_children && !kind.by_name, began);
    }
    // The ports first, so that a call whose read is seen has had its arrival seen too.
    proc_.set_targets(tasks_.running_processes());
    if (!all.empty()) proc_.look_now(began, SocketWatch::Occasion::new_target);
    const Time now = monotonic_now();
    for (const NewTarget& added : all) add_to_probes(added);
    std::vector<std::uint32_t> gone;
    for (const NewTarget& added : all) {
        const std::uint32_t pid = added.process.pid;
        // The probes forget a target as it exits, but only one that they knew by then.
        if (!added.process.is_running() || !probes_.has_target(pid)) {
            gone.push_back(pid);
        } else if (!is_time_running_out() || monotonic_now() < now + longest_snapshot_when_stopping) {
            // Threads are taken for blocked since `now`; the probes correct that for any that wake.
            tasks_.snapshot(pid, now);
        }
    }
    drop_targets(std::move(gone));
}

void TargetKeeper::add_to_probes(const NewTarget& added) {
    try {
        probes_.add_target(added.process.pid, added.kind);
    } catch (const Failure&) {
        // The probes have just given the last slot to another.
        if (!added.kind.by_name) throw;
        events_.add(Missed{monotonic_now(), Miss::passed_over_processes});
    }
}

// Each ends once its last records have been taken.
void TargetKeeper::drop_targets(std::vector<std::uint32_t> pids) {
    if (pids.empty()) return;
    std::ranges::sort(pids);
    probes_.remove_targets(pids);
    for (const std::uint32_t pid : pids) dropped_at_[pid] = monotonic_now();
}

void TargetKeeper::end_dropped(Time complete_until) {
    std::erase_if(dropped_at_, [&](const auto& entry) {
        const auto& [pid, time] = entry;
        if (time >= complete_until) return false;
        if (!tasks_.is_running(pid) || probes_.has_target(pid)) return true;
        tasks_.end_process(pid, time);
        unsealer_.note_change(pid);
        return true;
    });
}

void TargetKeeper::review_names() {
    if (!names_) return;
    std::vector<std::uint32_t> traced = tasks_.running_processes();
    std::erase_if(traced, [&](std::uint32_t pid) { return dropped_at_.contains(pid); });
    NameWatch::Changes changes = names_->review(traced, monotonic_now());
    if (changes.passed_over != 0)
        events_.add(Missed{monotonic_now(), Miss::passed_over_processes, changes.passed_over});
    drop_targets(std::move(changes.to_drop));
    std::vector<NewTarget> all;
    for (const Candidate& named : changes.to_add) {
        const std::optional<ProcessIdentity> process = wanted_.identify_named(named.pid);
        if (!process || dropped_at_.contains(named.pid)) continue;
        // The children of the others wait for a search, so that they stay within their user's share.
        const target kind{.follow_children = named.standing == Standing::root, .by_name = true};
        all.push_back({*process, kind, named.standing == Standing::guest});
    }
    if (all.empty()) return;
    add_targets(all);
    for (const NewTarget& added : all) note_new_program(added.process.pid);
}

// The search for a uprobe's place reads the program, outside the limits that hold for guests.
void TargetKeeper::note_new_program(std::uint32_t pid) {
    if (!tasks_.is_guest(pid)) unsealer_.note_change(pid);
}

// The record of a process's start or exit may have been among those lost, but the probes' own list is
// right.
void TargetKeeper::reconcile(Time now) {
    if (!has_lost_records_ || now < next_reconciliation_) return;
    has_lost_records_ = false;
    next_reconciliation_ = now + std::chrono::seconds(1);
    for (const std::uint32_t pid : tasks_.running_processes()) {
        if (probes_.has_target(pid) || dropped_at_.contains(pid)) continue;
        tasks_.end_process(pid, now);
        unsealer_.note_change(pid);
    }
    for (const std::uint32_t pid : probes_.targets()) {
        if (tasks_.is_running(pid)) continue;
        tasks_.add_process(pid, false, now);
        unsealer_.note_change(pid);
    }
}

}  // namespace rpcscope::source
