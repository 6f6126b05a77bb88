#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "correlate/call_ref.h"
#include "serve/flight/capture_store.h"
#include "serve/flight/history.h"
#include "serve/metrics.h"

namespace rpcscope::serve {

/// The call that a capture is about. For a stall that began between windows, only the thread is known.
struct Subject {
    correlate::CallRef id;
    Time start{};
    Duration took{};  ///< So far, if it is stuck.
    CaptureKind kind = CaptureKind::slow;
    std::uint32_t tid = 0;  ///< In place of `id`.
};

struct Capture {
    Subject subject;
    TraceStarted start;
    Segments segments;
};

/// Takes a line for the operator. It is called from the writer's thread.
struct CaptureLog {
    std::function<void(const std::string&)> saved;
    std::function<void(const std::string&)> failed;
};

/// Saves one capture at a time from a thread of its own, so that no disk holds up tracing.
class CaptureWriter {
  public:
    CaptureWriter(CaptureStore store, CaptureLog log);
    /// Waits for the capture in hand.
    ~CaptureWriter();

    /// Never waits. False if the capture before it is still being saved.
    bool offer(Capture capture);
    void wait_until_idle();
    [[nodiscard]] CaptureCounts counts() const;

  private:
    void run();
    void save(Capture& capture, CaptureCounts& counts) const;

    CaptureStore store_;
    CaptureLog log_;
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::optional<Capture> current_;
    bool closed_ = false;
    CaptureCounts counts_;
    std::thread thread_;
};

}  // namespace rpcscope::serve
