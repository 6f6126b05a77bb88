#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "base/background_thread.h"
#include "base/mailbox.h"
#include "source/live/quota_watch.h"
#include "source/live/socket_watch.h"

namespace rpcscope::source {

/// The thread that reads what only /proc and /sys know of the targets: their sockets and their CPU quotas.
class ProcWatch {
  public:
    explicit ProcWatch(Probes& probes);

    void set_targets(std::vector<std::uint32_t> pids);
    [[nodiscard]] std::vector<std::uint32_t> targets() const;
    /// On the caller's thread, for the start and the end of a trace. Its events have that time.
    void look_now(Time now, SocketWatch::Occasion occasion);
    /// It takes at most one part in `thrift` of a processor.
    void start(int thrift);
    void stop() { thread_.reset(); }
    /// Throws what stopped the thread.
    std::vector<Event> take_events();

    /// How many the targets may use, by their affinity and their quotas.
    [[nodiscard]] double processors() const { return processors_; }
    /// A running count, over the targets' network namespaces.
    [[nodiscard]] std::uint64_t packets_received() const;

  private:
    /// Without `time`, its events have that at which it read the sockets.
    void look(std::optional<Time> time, SocketWatch::Occasion occasion);

    std::mutex look_mutex_;
    SocketWatch sockets_;
    QuotaWatch quotas_;

    mutable std::mutex targets_mutex_;
    std::vector<std::uint32_t> pids_;
    std::vector<std::uint32_t> one_in_each_network_;

    std::atomic<double> processors_ = 1;
    Mailbox<Event> events_;
    std::optional<BackgroundThread> thread_;
};

}  // namespace rpcscope::source
