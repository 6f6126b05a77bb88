#include "correlate/threads/thread_table.h"

namespace rpcscope::correlate {

const ThreadHandle& ThreadTable::find_or_add(std::uint32_t pid, std::uint32_t tid, Time time) {
    ThreadHandle& thread = threads_[tid];
    if (!thread || thread->ref.pid != pid) thread = std::make_shared<Thread>(pid, tid, time);
    return thread;
}

const ThreadHandle& ThreadTable::running(std::uint32_t pid, std::uint32_t tid, Time time) {
    const ThreadHandle& thread = find_or_add(pid, tid, time);
    thread->seen_running(time);
    return thread;
}

ThreadHandle ThreadTable::find(std::uint32_t tid) const {
    const auto found = threads_.find(tid);
    return found == threads_.end() ? nullptr : found->second;
}

std::vector<Thread*> ThreadTable::in_order() const {
    std::vector<Thread*> threads;
    for (const auto& [tid, thread] : threads_) threads.push_back(thread.get());
    std::ranges::sort(threads, {}, [](const Thread* thread) { return thread->ref.tid; });
    return threads;
}

bool ThreadTable::add_process(std::uint32_t pid, const std::string& name) {
    constexpr std::size_t most_processes = 4096;
    std::erase(exited_, pid);
    const bool has_room = processes_.size() < most_processes || processes_.contains(pid);
    if (!has_room) {
        if (exited_.empty()) return false;
        processes_.erase(exited_.front());
        exited_.erase(exited_.begin());
    }
    processes_[pid] = {pid, name};
    return has_room;
}

void ThreadTable::end_process(std::uint32_t pid) {
    servers_.erase(pid);
    if (processes_.contains(pid) && !has_exited(pid)) exited_.push_back(pid);
}

std::vector<TracedProcess> ThreadTable::processes() const {
    std::vector<TracedProcess> listed;
    listed.reserve(processes_.size());
    for (const auto& [pid, process] : processes_) listed.push_back(process);
    return listed;
}

void ThreadTable::note_reply(Thread& thread, ThreadModel fits) {
    thread.has_replied = true;
    const auto process = processes_.find(thread.ref.pid);
    if (process == processes_.end() || process->second.model == ThreadModel::inline_calls) return;
    process->second.model = fits;
}

ThreadModel ThreadTable::model_of(std::uint32_t pid) const {
    const auto process = processes_.find(pid);
    return process == processes_.end() ? ThreadModel::unknown : process->second.model;
}

}  // namespace rpcscope::correlate
