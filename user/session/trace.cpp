#include "session/trace.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/stop_signals.h"
#include "base/text.h"
#include "correlate/correlator.h"
#include "output/text/progress.h"
#include "output/text/warning.h"
#include "report/aggregate/period.h"
#include "session/child_command.h"
#include "session/interval_timer.h"
#include "session/live_session.h"
#include "session/name_finder.h"
#include "session/recorder.h"
#include "session/volume_filter.h"

namespace rpcscope::session {
namespace {

std::string describe_end(const TraceOptions& options) {
    if (options.duration)
        return fmt::format("for {:g} s", std::chrono::duration<double>(*options.duration).count());
    return options.command.empty() ? "until Ctrl-C" : "until the command ends";
}

AnalysisOptions leaving_room_for(const std::optional<output::Destination>& recording,
                                 AnalysisOptions options) {
    if (recording) options.taken.push_back({"the recording", *recording});
    return options;
}

/// A trace reads the wall clock once, so after a step its times no longer match the server's logs.
std::optional<std::string> clock_warning(Duration step) {
    if (std::chrono::abs(step) < std::chrono::seconds(1)) return std::nullopt;
    return fmt::format(
        "the wall clock was stepped by {:+.0f} s during the trace; durations are right, and "
        "times of day follow the clock as it was at the start",
        std::chrono::duration<double>(step).count());
}

/// Names and warnings that are known only once the correlator has finished. A replay must have them too.
void add_afterwards(const Event& event, correlate::TraceFacts& facts, std::optional<Recorder>& recorder) {
    if (recorder) recorder->append(event);
    add_name(facts.names, event);
    if (const auto* warning = std::get_if<TraceWarning>(&event)) {
        output::warn_without_waiting(warning->text);
        facts.warnings.push_back(warning->text);
    }
}

/// Writes the outputs first, which a recording that waits for its disk must not delay.
void finish_outputs(Analysis& analysis, const correlate::TraceFacts& facts,
                    std::optional<Recorder>& recorder) {
    if (recorder) recorder->end();
    Failures failures;
    failures.attempt([&] { analysis.finish(facts); });
    if (recorder) failures.attempt([&] { recorder->finish(); });
    if (failures.empty()) return;
    // The message may wait for the same blocked pipe, and then a signal has to end the program.
    die_on_stop_signals();
    failures.throw_if_any();
}

}  // namespace

int run_trace(const TraceOptions& options) {
    const bool traces_command = !options.command.empty() && options.pids.empty() && options.comms.empty();
    const source::Targets targets =
        traces_command ? source::Targets() : source::find_targets(options.selection());
    // Forked first, so that it inherits neither the probes nor the priority.
    std::optional<ChildCommand> command;
    if (!options.command.empty()) command.emplace(options.command);
    watch_for_sigterm();
    const auto recording =
        options.record ? std::optional(output::Destination::find(*options.record)) : std::nullopt;
    AnalysisOptions chosen = leaving_room_for(recording, options.analysis);
    chosen.filters = with_volumes_of_host(chosen.filters, targets);
    Analysis analysis(chosen);
    const output::Controls user{stop_requests, output::warn_without_waiting};
    analysis.write_in_background(user);
    correlate::Correlator correlator(analysis);
    std::optional<Recorder> recorder;
    if (recording) recorder.emplace(*recording, correlator);

    EventSink& events = recorder ? static_cast<EventSink&>(*recorder) : correlator;
    // Ahead of the recorder, so that a replay has its ticks too.
    IntervalTimer timer(events, options.interval,
                        [&] { analysis.end_interval(correlator.snapshot(report::most_calls_in_snapshot)); });

    const Duration offset_at_start = wall_offset();
    NameFinder names(options.finds_paths);
    std::optional<LiveSession> session;
    session.emplace(
        options, targets, options.analysis.prints_intervals ? timer : events,
        [&] { return correlator.latest_stall(); }, names.file_handles());
    const auto record_warning = [&](const std::string& text) {
        events.on_event(TraceWarning{correlator.snapshot(0).now, text});
    };
    std::ranges::for_each(session->warnings(), record_warning);
    if (traces_command) session->add_command(command->pid());
    const std::string traced =
        traces_command ? printable(options.command.front()) : session->describe_targets();
    using enum ChildCommand::Prints;
    if (command) command->run(analysis.outputs().has_summary ? as_usual : to_standard_error);
    // Only now, so that a command that cannot be executed replaces no file.
    analysis.put_in_place();
    if (recorder) recorder->start(user);
    std::fputs(fmt::format("Tracing {} {}\n", traced, describe_end(options)).c_str(), stderr);

    const Time began = monotonic_now();
    const Time deadline = options.duration ? began + *options.duration : Time::max();
    // A command has the terminal to itself.
    std::optional<output::Progress> progress(std::in_place, !command && !analysis.outputs().may_print_early);
    while (session->should_go_on() && monotonic_now() < deadline && !(command && command->exit_status())) {
        session->step(deadline);
        for (const std::string& warning : session->take_new_warnings()) {
            output::warn_without_waiting(warning);
            record_warning(warning);
        }
        analysis.flush();
        if (progress->is_due()) {
            const correlate::Snapshot snapshot = correlator.snapshot(0);
            progress->show(output::tracing_text(monotonic_now() - began, options.duration,
                                                analysis.calls_so_far(), snapshot.open_calls_total,
                                                snapshot.facts.missed[Miss::lost_events]));
        }
        if (!analysis.has_working_output() && !recorder && !command) break;
    }
    // What is still held for sorting joins the last interval, and does not make a short one of its own.
    timer.stop();
    // A command that the trace's end cuts short has not failed.
    const int status = command && !LiveSession::was_signalled() ? command->exit_status().value_or(0) : 0;
    session->finish();
    const std::vector<std::uint32_t> pids = session->traced_processes();
    session.reset();
    progress.reset();
    correlate::TraceFacts facts = correlator.finish();
    const Time end = facts.start.time + facts.duration;
    if (const auto warning = clock_warning(wall_offset() - offset_at_start))
        add_afterwards(TraceWarning{end, *warning}, facts, recorder);
    for (const Event& event : names.find(analysis.report(facts), pids, end))
        add_afterwards(event, facts, recorder);
    finish_outputs(analysis, facts, recorder);
    return status;
}

}  // namespace rpcscope::session
