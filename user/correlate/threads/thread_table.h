#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <utility>
#include <vector>

#include "correlate/results.h"
#include "correlate/threads/thread.h"

namespace rpcscope::correlate {

/// The targets' threads and processes.
class ThreadTable {
  public:
    const ThreadHandle& find_or_add(std::uint32_t pid, std::uint32_t tid, Time time);
    /// The same for a thread that is running at `time`.
    const ThreadHandle& running(std::uint32_t pid, std::uint32_t tid, Time time);
    /// Null if it is not known.
    [[nodiscard]] ThreadHandle find(std::uint32_t tid) const;
    /// By thread id, so that every run sees them in the same order.
    [[nodiscard]] std::vector<Thread*> in_order() const;
    /// In no fixed order.
    template <typename Visit>
    void for_each_of(std::uint32_t pid, Visit visit) const {
        for (const auto& [tid, thread] : threads_) {
            if (thread->ref.pid == pid) visit(std::as_const(*thread));
        }
    }
    template <typename Visit>
    void for_each(Visit visit) const {
        for (const auto& [tid, thread] : threads_) visit(*thread);
    }
    [[nodiscard]] std::size_t size() const { return threads_.size(); }
    /// True for one that has answered a call, or has been given one.
    [[nodiscard]] bool is_worker(const Thread& thread) const {
        if (thread.has_replied || thread.was_woken_for_call) return true;
        return thread.has_read_call && thread.last_read == WakeCause::unknown &&
               model_of(thread.ref.pid) != ThreadModel::hand_off;
    }
    void remove(std::uint32_t tid) { threads_.erase(tid); }

    /// False if the table was full, so that this or an exited process is not listed.
    bool add_process(std::uint32_t pid, const std::string& name);
    /// It stays listed until its room is needed.
    void end_process(std::uint32_t pid);
    [[nodiscard]] bool has_exited(std::uint32_t pid) const { return std::ranges::count(exited_, pid) != 0; }
    [[nodiscard]] std::vector<TracedProcess> processes() const;

    void note_server(std::uint32_t pid) { servers_.insert(pid); }
    /// True for a running process that has read a call.
    [[nodiscard]] bool is_server(std::uint32_t pid) const { return servers_.contains(pid); }
    /// Notes a reply by this thread. One reply that fits the inline model settles its process's.
    void note_reply(Thread& thread, ThreadModel fits);
    [[nodiscard]] ThreadModel model_of(std::uint32_t pid) const;

  private:
    absl::flat_hash_map<std::uint32_t, ThreadHandle> threads_;
    std::map<std::uint32_t, TracedProcess> processes_;
    std::vector<std::uint32_t> exited_;  ///< Oldest first.
    absl::flat_hash_set<std::uint32_t> servers_;
};

}  // namespace rpcscope::correlate
