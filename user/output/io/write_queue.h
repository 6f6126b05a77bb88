#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "base/time.h"

namespace rpcscope::output {

/// Writes from a thread of its own, so that a slow reader or disk holds up nothing else.
class WriteQueue {
  public:
    enum class Content : std::uint8_t {
        bytes,
        /// A pipe gets whole lines, even if the queue is abandoned, as far as they fit in PIPE_BUF.
        lines,
    };

    /// Keeps a duplicate of the descriptor.
    WriteQueue(int descriptor, Content content);
    /// Abandons what is waiting.
    ~WriteQueue();
    WriteQueue(const WriteQueue&) = delete;
    WriteQueue& operator=(const WriteQueue&) = delete;

    /// Never waits. The caller keeps `waiting_bytes` within a bound.
    void push(std::string bytes);
    [[nodiscard]] std::size_t waiting_bytes() const;
    /// An errno value, or 0. Nothing is written after an error.
    [[nodiscard]] int error() const;

    /// Waits until all is written or has failed, or returns false as soon as `gives_up` says so. That is told
    /// for how long nothing has moved.
    [[nodiscard]] bool drain(const std::function<bool(Duration stalled)>& gives_up);
    /// Stops writing, and returns the number of lines left unwritten.
    std::uint64_t abandon();

  private:
    struct Shared;

    /// The thread can outlive this object, since nothing interrupts a write that is blocked.
    std::shared_ptr<Shared> shared_;
    std::thread thread_;
};

}  // namespace rpcscope::output
