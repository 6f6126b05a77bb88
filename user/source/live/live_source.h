#pragma once

#include <cstdint>
#include <memory>

#include "events/event.h"
#include "source/live/targets.h"
#include "symbols/symbolizer.h"

namespace rpcscope {

struct LiveSettings {
    Duration min_wait{};
    std::size_t buffer_bytes = 0;  ///< A power of two.
    std::uint32_t max_connections = 0;
    bool profile = false;
    SymbolSettings symbols;
};

/// Events from running processes, decoded and in order.
class LiveSource {
  public:
    /// How often poll() should be called.
    static constexpr Duration poll_interval = std::chrono::milliseconds(10);

    /// Attaches the probes and emits TraceStarted. Throws Failure with the cause.
    LiveSource(const LiveSettings& settings, EventSink& sink);
    ~LiveSource();
    LiveSource(const LiveSource&) = delete;
    LiveSource& operator=(const LiveSource&) = delete;

    void add_targets(const Targets& targets);
    /// Traces a child of this process that has yet to run its program, and the children that it will have.
    void add_command(std::uint32_t pid);
    [[nodiscard]] std::vector<std::uint32_t> traced_processes() const;
    [[nodiscard]] bool is_tracing(std::uint32_t pid) const;

    /// Passes on the events that are old enough to be in order. False if more are already waiting.
    bool poll();
    /// Ends the trace now, and passes on every event up to this moment.
    void finish();

  private:
    class Implementation;
    std::unique_ptr<Implementation> implementation_;
};

}  // namespace rpcscope
