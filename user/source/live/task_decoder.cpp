#include "source/live/task_decoder.h"

#include "protocol/rx/afs_services.h"
#include "source/live/clock.h"
#include "source/live/procfs.h"
#include "source/live/thread_snapshot.h"

namespace rpcscope::source {
namespace {

symbols::SymbolSettings with_rx_services(symbols::SymbolSettings settings) {
    for (const protocol::afs::ServiceInfo& service : protocol::afs::all_services()) {
        symbols::RxService& names = settings.rx_services.emplace_back();
        for (const protocol::afs::OpcodeInfo& opcode : service.opcodes) names[opcode.number] = opcode.name;
    }
    return settings;
}

}  // namespace

TaskDecoder::TaskDecoder(const symbols::SymbolSettings& symbols, SharedPlaces::Describe describe,
                         ReorderBuffer& events)
    : events_(events), symbolizer_(with_rx_services(symbols)), stacks_(symbolizer_, std::move(describe)) {}

void TaskDecoder::take_as_guest(std::uint32_t pid) {
    guests_.insert(pid);
    symbolizer_.forget_process(pid);
    symbolizer_.set_guest(pid, true);
}

void TaskDecoder::look_at_owner(std::uint32_t pid, std::uint32_t tid, Time time) {
    if (is_guest(pid)) return;
    const std::optional<ThreadBlocked> blocked = snapshot_wait(pid, tid, time, stacks_);
    if (blocked && (blocked->kind == WaitKind::mutex || blocked->kind == WaitKind::rwlock)) {
        events_.add(LockOwnerSeen{time, tid, blocked->address, blocked->owner_tid, blocked->owner_exited});
    }
}

void TaskDecoder::add_process(std::uint32_t pid, bool follow_children, Time now) {
    if (follow_children) mappings_.emplace(pid);
    running_.insert(pid);
    symbolizer_.load_process(pid);
    events_.add(ProcessNamed{now, pid, procfs::name_of(procfs::process_directory(pid))});
}

void TaskDecoder::snapshot(std::uint32_t pid, Time now) {
    if (!is_guest(pid)) snapshot_threads(pid, now, stacks_, targets_, events_);
}

void TaskDecoder::end_process(std::uint32_t pid, Time time) {
    running_.erase(pid);
    guests_.erase(pid);
    symbolizer_.set_guest(pid, false);
    if (mappings_) mappings_->apply_until(time, symbolizer_);
    symbolizer_.forget_process(pid);
    stacks_.forget_process(pid);
    events_.add(ProcessExited{time, pid});
}

void TaskDecoder::on_preempted(const record_header& header) {
    events_.add(
        ThreadChanged{probe_time(header.time), header.pid, header.tid, ThreadChanged::Kind::preempted});
}

void TaskDecoder::on_wait_target(const wait_target_record& record) {
    next_targets_.touch(record.header.tid) = {record.header.time, targets_.of_record(record)};
}

void TaskDecoder::on_blocked(const stack_record& record) {
    ThreadBlocked blocked = stacks_.blocked(record);
    auto* target = has_target(record.system_call) ? next_targets_.find(blocked.tid) : nullptr;
    if (target != nullptr && target->first == record.header.time) blocked.target = std::move(target->second);
    tell_lease_from_disk(blocked, record.uninterruptible != 0);
    events_.add(std::move(blocked));
}

void TaskDecoder::on_stack(const stack_record& record) {
    const record_header& header = record.header;
    const Time time = probe_time(header.time);
    if (mappings_) mappings_->apply_until(time, symbolizer_);
    if (header.kind == RECORD_BLOCKED) return on_blocked(record);
    if (header.kind == RECORD_SAMPLE)
        return events_.add(ThreadSampled{time, header.pid, header.tid, stacks_.whole_stack_of(record)});
    const bool has_stack =
        record.site != 0 || (header.size > BRIEF_STACK_RECORD_BYTES && record.stack_length > 0);
    events_.add(FutexWake{time, header.pid, header.tid, record.woken_tid,
                          has_stack ? stacks_.stack_of(record) : nullptr});
}

void TaskDecoder::on_resumed(const resume_record& record) {
    const record_header& header = record.header;
    const Time time = probe_time(header.time);
    if (record.switch_missed != 0) events_.add(Missed{time, Miss::missed_switches});
    ThreadResumed resumed{time,
                          header.pid,
                          header.tid,
                          probe_time_if_known(record.woken_at),
                          record.waker_tid,
                          record.switch_missed != 0};
    if (const back_end_stamp& stamp = record.stamp; header.size == sizeof record) {
        resumed.back_end = targets_.label_of(Endpoint{Address::from_ipv6(stamp.address), stamp.port});
        resumed.back_end_read_at = probe_time(stamp.read_at);
    }
    events_.add(std::move(resumed));
}

void TaskDecoder::on_sleeper(const Sleeper& sleeper) {
    if (is_guest(sleeper.clock.pid) || !is_running(sleeper.clock.pid)) return;
    if (std::optional<ThreadBlocked> blocked = snapshot_sleeper(sleeper, stacks_, targets_))
        events_.add(std::move(*blocked));
}

void TaskDecoder::on_task(const task_record& record) {
    const Time time = probe_time(record.header.time);
    const std::uint32_t pid = record.header.pid;
    const std::uint32_t tid = record.header.tid;
    std::string name(record.name, strnlen(record.name, sizeof record.name));
    switch (record.header.kind) {
        case RECORD_THREAD_NAMED:
            stacks_.add_thread(pid, tid, record.inner_tid);
            return events_.add(
                ThreadNamed{time, pid, tid, std::make_shared<const std::string>(std::move(name))});
        case RECORD_THREAD_EXITED:
            stacks_.remove_thread(pid, record.inner_tid);
            return events_.add(ThreadChanged{time, pid, tid, ThreadChanged::Kind::exited});
        case RECORD_PROCESS_FORKED:
        case RECORD_PROCESS_EXECUTED:
            running_.insert(pid);
            stacks_.forget_process(pid);
            if (!mappings_ || !mappings_->is_active()) {
                symbolizer_.forget_process(pid);
                symbolizer_.load_process(pid);
            }
            return events_.add(ProcessNamed{time, pid, std::move(name)});
        default: return end_process(pid, time);
    }
}

}  // namespace rpcscope::source
