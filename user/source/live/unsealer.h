#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/background_thread.h"
#include "source/live/dispatcher_probes.h"

namespace rpcscope::source {

/// Attaches the probes that name encrypted Rx calls: the one on system calls while such calls come, and the
/// uprobes if they are allowed. That takes too long for the main thread, so it has one of its own.
class Unsealer {
  public:
    Unsealer(Probes& probes, bool allows_uprobes) : probes_(probes), allows_uprobes_(allows_uprobes) {}

    /// These processes have their uprobes when it returns.
    void start(const std::vector<std::uint32_t>& pids);
    /// The process has begun, executed a program or ended.
    void note_change(std::uint32_t pid);
    /// Wakes the thread if there is work for it. Throws what stopped it.
    void keep_up();
    std::vector<std::string> take_warnings() { return warnings_.take_all(); }

    /// For the gaps of a budget. Any thread may call them, and they wait for the kernel.
    void pause();
    void resume();

  private:
    [[nodiscard]] bool has_sealed_calls() const;
    Duration step();
    void follow_sealed_calls();

    Probes& probes_;
    bool allows_uprobes_;
    Mailbox<std::string> warnings_;
    Mailbox<std::uint32_t> changed_;
    std::atomic<bool> had_sealed_calls_ = false;

    std::mutex mutex_;  ///< For the next four.
    bool is_paused_ = false;
    bool was_refused_ = false;
    ProbeLink on_system_calls_;
    DispatcherProbes dispatchers_{probes_, warnings_};

    std::optional<BackgroundThread> thread_;
};

}  // namespace rpcscope::source
