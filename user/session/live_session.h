#pragma once

#include <string>
#include <vector>

#include "session/live_options.h"
#include "source/file_handles.h"
#include "source/live/live_source.h"
#include "source/live/targets.h"

namespace rpcscope::session {

/// Throws Failure if the options ask for what is not installed.
source::LiveSettings live_settings(const LiveOptions& options);

/// The probes on the targets, until a signal or the targets end it. What trace, top and serve share.
class LiveSession {
  public:
    /// Attaches the probes, takes over SIGINT, SIGTERM and SIGHUP, and prints the warnings. Throws Failure.
    /// watch_for_sigterm() must have been called.
    /// `latest_stall` asks the correlator behind `sink`. `file_handles` is filled, if it is given.
    LiveSession(const LiveOptions& options, const source::Targets& targets, EventSink& sink,
                std::function<std::optional<Time>()> latest_stall,
                source::FileHandles* file_handles = nullptr);

    /// Traces a process of the tracer's own that has yet to run, and its children.
    void add_command(std::uint32_t pid);
    /// "ganesha.nfsd (812), ptserver (77)", or the names that are waited for if none runs.
    [[nodiscard]] std::string describe_targets() const;
    [[nodiscard]] std::vector<std::uint32_t> traced_processes() const { return source_->traced_processes(); }
    /// What the trace cannot see or will lack.
    [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
    /// Those of the targets that have started since. They join warnings(), and are not printed.
    std::vector<std::string> take_new_warnings();

    /// False after a signal, and once the last target that was given by its pid has exited.
    [[nodiscard]] bool should_go_on() const;
    [[nodiscard]] static bool was_signalled();
    /// Passes on the events that are due. If no more are waiting it then sleeps briefly, and not past
    /// `until`.
    void step(Time until = Time::max());
    /// Ends the trace now, and passes on every event up to this moment.
    void finish() { source_->finish(); }

  private:
    source::Targets targets_;
    std::unique_ptr<source::LiveSource> source_;
    std::vector<std::string> warnings_;
};

}  // namespace rpcscope::session
