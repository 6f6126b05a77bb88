#include "cli/trace_command.h"

#include <fmt/format.h>

#include <csignal>

#include "cli/child_command.h"
#include "cli/clock_watch.h"
#include "cli/live_session.h"
#include "cli/pipeline.h"
#include "cli/recorder.h"
#include "cli/warning.h"
#include "output/progress.h"
#include "output/safe_text.h"
#include "report/period.h"
#include "source/live/clock.h"
#include "top/metronome.h"

namespace rpcscope {
namespace {

std::string describe_end(const TraceOptions& options) {
    if (options.duration)
        return fmt::format("for {:g} s", std::chrono::duration<double>(*options.duration).count());
    return options.command.empty() ? "until Ctrl-C" : "until the command ends";
}

AnalysisOptions leaving_room_for(const std::optional<Destination>& recording, AnalysisOptions options) {
    if (recording) options.taken.push_back({"the recording", *recording});
    return options;
}

/// Writes the outputs first, which a recording that waits for its disk must not delay.
void finish_outputs(Analysis& analysis, const TraceFacts& facts, std::optional<Recorder>& recorder) {
    if (recorder) recorder->end();
    std::optional<Failure> failure;
    try {
        analysis.finish(facts);
    } catch (const Failure& caught) {
        failure = caught;
    }
    try {
        if (recorder) recorder->finish();
    } catch (const Failure& caught) {
        failure = failure ? Failure(fmt::format("{}; {}", failure->what(), caught.what()), failure->hint())
                          : caught;
    }
    if (!failure) return;
    // The message may wait for the same blocked pipe, and then a signal has to end the program.
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_DFL);
    throw Failure(*failure);
}

}  // namespace

int run_trace(const TraceOptions& options) {
    const bool traces_command = !options.command.empty() && options.pids.empty() && options.comms.empty();
    const Targets targets = traces_command ? Targets() : find_targets({options.pids, options.comms});
    // Forked first, so that it inherits neither the probes nor the priority.
    std::optional<ChildCommand> command;
    if (!options.command.empty()) command.emplace(options.command);
    const auto recording = options.record ? std::optional(Destination::find(*options.record)) : std::nullopt;
    Analysis analysis(leaving_room_for(recording, options.analysis));
    const Operator user{LiveSession::signals_received, warn_if_heard};
    analysis.write_in_background(user);
    Pipeline pipeline(analysis, [&](const TraceStarted& started) { analysis.start(started); });
    std::optional<Recorder> recorder;
    if (recording) recorder.emplace(*recording, pipeline);

    EventSink& events = recorder ? static_cast<EventSink&>(*recorder) : pipeline;
    // Ahead of the recorder, so that a replay has its ticks too.
    Metronome metronome(events, options.interval,
                        [&] { analysis.end_interval(pipeline.glance(most_calls_glanced)); });

    const ClockWatch clock;
    std::optional<LiveSession> session;
    session.emplace(options, targets, options.analysis.prints_intervals ? metronome : events);
    if (traces_command) session->add_command(command->pid());
    if (recorder) recorder->start(user);
    const std::string traced =
        traces_command ? printable(options.command.front()) : session->describe_targets();
    std::fputs(fmt::format("Tracing {} {}\n", traced, describe_end(options)).c_str(), stderr);
    using enum ChildCommand::Prints;
    if (command) command->run(analysis.prints_summary() ? as_usual : to_standard_error);

    const Time began = monotonic_now();
    const Time deadline = options.duration ? began + *options.duration : Time::max();
    // A command has the terminal to itself.
    std::optional<Progress> progress(std::in_place, !command && !analysis.may_print_early());
    while (session->should_go_on() && monotonic_now() < deadline && !(command && command->exit_status())) {
        session->step(deadline);
        analysis.flush();
        if (progress->is_due()) {
            const Glance glance = pipeline.glance(0);
            progress->show(tracing_text(monotonic_now() - began, options.duration, analysis.calls_so_far(),
                                        glance.open_calls_total, glance.facts.missed[Miss::lost_events]));
        }
        if (!analysis.has_audience() && !recorder && !command) break;
    }
    // What is still held for sorting joins the last interval, and does not make a sliver of its own.
    metronome.stop();
    // A command that the trace's end cuts short has not failed.
    const int status = command && !LiveSession::was_signalled() ? command->exit_status().value_or(0) : 0;
    session->finish();
    session.reset();
    progress.reset();
    clock.warn_if_stepped();
    finish_outputs(analysis, pipeline.finish(), recorder);
    return status;
}

}  // namespace rpcscope
