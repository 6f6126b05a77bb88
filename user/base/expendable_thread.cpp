#include "base/expendable_thread.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/background_thread.h"
#include "base/clock.h"
#include "base/stop_signals.h"

namespace rpcscope::inline base {
namespace {

constexpr Duration job_look_interval = std::chrono::milliseconds(100);
constexpr ExpendableThread::Patience patience_when_stopping{std::chrono::seconds(1), std::chrono::seconds(3)};

}  // namespace

struct ExpendableThread::Shared {
    void work_until_dismissed() {
        std::unique_lock lock(mutex);
        for (;;) {
            changed.wait(lock, [this] { return is_busy || is_dismissed; });
            if (!is_busy) return;
            lock.unlock();
            std::exchange(job, nullptr)();
            lock.lock();
            is_busy = false;
            changed.notify_one();
        }
    }

    std::mutex mutex;
    std::condition_variable changed;
    std::function<void()> job;
    bool is_busy = false;
    bool is_dismissed = false;
};

ExpendableThread::~ExpendableThread() {
    if (!thread_.joinable()) return;
    {
        const std::lock_guard lock(shared_->mutex);
        shared_->is_dismissed = true;
    }
    shared_->changed.notify_one();
    thread_.join();
}

ExpendableThread::Outcome ExpendableThread::run(std::function<void()> job, Patience patience) {
    if (!thread_.joinable()) {
        shared_ = std::make_shared<Shared>();
        thread_ =
            thread_without_signals("rpcscope-files", [shared = shared_] { shared->work_until_dismissed(); });
    }
    clockid_t clock{};
    pthread_getcpuclockid(thread_.native_handle(), &clock);
    std::unique_lock lock(shared_->mutex);
    shared_->job = std::move(job);
    shared_->is_busy = true;
    shared_->changed.notify_one();

    Outcome outcome;
    for (Duration asleep{}, ran{}; asleep < patience.asleep && outcome.waited < patience.in_all;) {
        const Time began = monotonic_now();
        outcome.is_done =
            shared_->changed.wait_for(lock, job_look_interval, [this] { return !shared_->is_busy; });
        outcome.waited += std::min<Duration>(monotonic_now() - began, job_look_interval);
        if (outcome.is_done) return outcome;
        const Duration before = std::exchange(ran, processor_time(clock));
        asleep = ran == before ? asleep + job_look_interval : Duration{};
        if (is_time_running_out()) patience = patience_when_stopping;
    }
    shared_->is_dismissed = true;
    left_behind_.push_back(shared_);
    thread_.detach();
    lock.unlock();
    shared_.reset();
    return outcome;
}

std::size_t ExpendableThread::stuck_jobs() {
    std::erase_if(left_behind_, [](const auto& shared) { return shared.expired(); });
    return left_behind_.size();
}

}  // namespace rpcscope::inline base
