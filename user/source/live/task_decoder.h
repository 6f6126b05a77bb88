#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "bpf/records.h"
#include "source/live/mapping_watch.h"
#include "source/live/stack_decoder.h"
#include "source/live/stall_watch.h"
#include "source/live/wait_targets.h"
#include "source/reorder_buffer.h"

namespace rpcscope::source {

/// Turns the probes' records about processes and threads into events.
class TaskDecoder {
  public:
    TaskDecoder(const symbols::SymbolSettings& symbols, SharedPlaces::Describe describe,
                ReorderBuffer& events);

    StackDecoder& stacks() { return stacks_; }

    /// Until it ends. A guest's memory is never read from here, since it can make the reader wait for good.
    void take_as_guest(std::uint32_t pid);
    [[nodiscard]] bool is_guest(std::uint32_t pid) const { return guests_.contains(pid); }
    void add_process(std::uint32_t pid, bool follow_children, Time now);
    /// A lock can change hands while a thread waits for it, so its owner is read again.
    void look_at_owner(std::uint32_t pid, std::uint32_t tid, Time time);
    /// Tells of the threads that the process has now.
    void snapshot(std::uint32_t pid, Time now);
    void end_process(std::uint32_t pid, Time time);

    [[nodiscard]] bool is_running(std::uint32_t pid) const { return running_.contains(pid); }
    [[nodiscard]] std::vector<std::uint32_t> running_processes() const {
        return {running_.begin(), running_.end()};
    }

    [[nodiscard]] symbols::SymbolOverflows symbol_overflows() const { return symbolizer_.overflows(); }

    void on_preempted(const record_header& header);
    void on_wait_target(const wait_target_record& record);
    void on_stack(const stack_record& record);
    void on_resumed(const resume_record& record);
    void on_task(const task_record& record);
    void on_sleeper(const Sleeper& sleeper);

  private:
    void on_blocked(const stack_record& record);

    ReorderBuffer& events_;
    symbols::Symbolizer symbolizer_;
    StackDecoder stacks_;
    WaitTargets targets_;
    /// By thread id: the target of the wait whose own record comes next, and its time.
    BoundedCache<std::uint32_t, std::pair<std::uint64_t, WaitTarget>> next_targets_{1024};
    std::set<std::uint32_t> running_;
    std::set<std::uint32_t> guests_;
    std::optional<MappingWatch> mappings_;
};

}  // namespace rpcscope::source
