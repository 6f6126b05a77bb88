#include "source/live/unsealer.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>

#include "source/live/clock.h"

namespace rpcscope::source {

void Unsealer::start(const std::vector<std::uint32_t>& pids) {
    for (const std::uint32_t pid : pids) note_change(pid);
    step();
}

void Unsealer::note_change(std::uint32_t pid) {
    if (allows_uprobes_) changed_.post(pid);
}

bool Unsealer::has_sealed_calls() const {
    // Every process of the machine pays for a probe on system calls.
    constexpr Duration longest_lull = std::chrono::minutes(1);
    const std::optional<Time> latest = probes_.latest_sealed_request();
    return latest && monotonic_now() - *latest < longest_lull;
}

void Unsealer::keep_up() {
    if (thread_) thread_->check();
    if (changed_.empty() && has_sealed_calls() == had_sealed_calls_) return;
    if (!thread_) thread_.emplace("rpcscope-unseal", [this] { return step(); });
    thread_->wake();
}

Duration Unsealer::step() {
    const std::vector<std::uint32_t> changed = changed_.take_all();
    const std::lock_guard lock(mutex_);
    follow_sealed_calls();
    for (const std::uint32_t pid : std::set(changed.begin(), changed.end())) dispatchers_.update(pid);
    return std::chrono::hours(1);
}

void Unsealer::follow_sealed_calls() {
    had_sealed_calls_ = has_sealed_calls();
    if (is_paused_ || !had_sealed_calls_) return on_system_calls_.reset();
    if (on_system_calls_ || was_refused_) return;
    on_system_calls_ = probes_.attach_unsealing_probe();
    was_refused_ = !on_system_calls_;
    if (was_refused_) {
        warnings_.post(fmt::format("most encrypted calls will not be named: cannot attach to sys_enter: {}",
                                   std::strerror(errno)));
    }
}

void Unsealer::pause() {
    const std::lock_guard lock(mutex_);
    is_paused_ = true;
    follow_sealed_calls();
    dispatchers_.pause();
}

void Unsealer::resume() {
    const std::lock_guard lock(mutex_);
    is_paused_ = false;
    follow_sealed_calls();
    dispatchers_.resume();
}

}  // namespace rpcscope::source
