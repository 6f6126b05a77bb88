#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "base/time.h"

namespace rpcscope::inline base {

/// `name` has at most 15 characters.
std::thread thread_without_signals(const char* name, std::function<void()> work);

/// Repeats a step on a thread of its own, which takes no signals, until it is destroyed or the step throws.
class BackgroundThread {
  public:
    /// Returns how long to wait before the next.
    using Step = std::function<Duration()>;

    /// `name` has at most 15 characters.
    BackgroundThread(const char* name, Step step);
    ~BackgroundThread();
    BackgroundThread(const BackgroundThread&) = delete;
    BackgroundThread& operator=(const BackgroundThread&) = delete;

    /// Cuts the present wait short, or else the next.
    void wake();
    /// Throws what the step threw, if it did.
    void check() const;

  private:
    void run();

    Step step_;
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    bool is_woken_ = false;
    bool is_stopping_ = false;
    std::exception_ptr failure_;
    std::thread thread_;
};

}  // namespace rpcscope::inline base
