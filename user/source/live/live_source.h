#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "events/event.h"
#include "source/file_handles.h"
#include "source/live/probe_trial.h"
#include "source/live/targets.h"
#include "symbols/symbolizer.h"

namespace rpcscope::source {

struct LiveSettings {
    ProbeSettings probes;
    symbols::SymbolSettings symbols;
    /// The share of the targets' processors that tracing may cost.
    std::optional<double> budget;
    /// Under a budget: when the latest stall began that the events so far show to be going on.
    std::function<std::optional<Time>()> latest_stall;
    FileHandles* file_handles = nullptr;  ///< Filled with the calls' handles, if it is given.
};

/// Events from running processes, decoded and in order.
class LiveSource {
  public:
    /// How often poll() should be called.
    static constexpr Duration poll_interval = std::chrono::milliseconds(10);

    /// Attaches the probes and emits TraceStarted. Throws Failure with the cause.
    static std::unique_ptr<LiveSource> attach(const LiveSettings& settings, EventSink& sink);
    virtual ~LiveSource() = default;

    /// Starts the source's threads, which take the caller's priority, and traces the first targets.
    virtual void start(const Targets& targets) = 0;
    /// Traces a child of this process that has yet to run its program, and the children that it will have.
    virtual void add_command(std::uint32_t pid) = 0;
    [[nodiscard]] virtual std::vector<std::uint32_t> traced_processes() const = 0;
    /// Those of them that are no guests.
    [[nodiscard]] virtual std::vector<std::uint32_t> trusted_processes() const = 0;
    [[nodiscard]] virtual bool is_tracing(std::uint32_t pid) const = 0;
    /// What the operator should be told, since this was last asked.
    virtual std::vector<std::string> take_warnings() = 0;

    /// Passes on the events that are old enough to be in order. False if more are already waiting.
    virtual bool poll() = 0;
    /// Ends the trace now, and passes on every event up to this moment.
    virtual void finish() = 0;
};

}  // namespace rpcscope::source
