#include "base/background_thread.h"

#include <pthread.h>

#include <csignal>
#include <memory>
#include <utility>

namespace rpcscope::inline base {

std::thread thread_without_signals(const char* name, std::function<void()> work) {
    // A new thread inherits the mask, so no signal can reach it before it has run.
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
    const std::unique_ptr<sigset_t, decltype(restore)> restorer(&usual, restore);
    std::thread thread(std::move(work));
    pthread_setname_np(thread.native_handle(), name);
    return thread;
}

BackgroundThread::BackgroundThread(const char* name, Step step)
    : step_(std::move(step)), thread_(thread_without_signals(name, [this] { run(); })) {}

BackgroundThread::~BackgroundThread() {
    {
        const std::lock_guard lock(mutex_);
        is_stopping_ = true;
    }
    changed_.notify_one();
    thread_.join();
}

void BackgroundThread::wake() {
    {
        const std::lock_guard lock(mutex_);
        is_woken_ = true;
    }
    changed_.notify_one();
}

void BackgroundThread::check() const {
    const std::lock_guard lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
}

void BackgroundThread::run() {
    try {
        for (;;) {
            const Duration wait = step_();
            std::unique_lock lock(mutex_);
            changed_.wait_for(lock, wait, [this] { return is_woken_ || is_stopping_; });
            if (is_stopping_) return;
            is_woken_ = false;
        }
    } catch (...) {
        const std::lock_guard lock(mutex_);
        failure_ = std::current_exception();
    }
}

}  // namespace rpcscope::inline base
