#include "top/top.h"

#include <unistd.h>

#include <cstdio>

#include "base/stop_signals.h"
#include "correlate/correlator.h"
#include "session/interval_timer.h"
#include "session/live_session.h"
#include "session/name_finder.h"
#include "session/volume_filter.h"
#include "top/controls.h"
#include "top/screen.h"

namespace rpcscope::top {

int run_top(const TopOptions& options) {
    watch_for_sigterm();
    top::Screen screen;
    const bool colour = output::Terminal::behind(STDOUT_FILENO).colour;
    const source::Targets targets = source::find_targets(options.selection());
    report::RecentWindow window(session::with_volumes_of_host(options.filters, targets), options.window);
    correlate::Correlator correlator(window);
    std::shared_ptr<const report::PeriodReport> fresh;
    session::NameFinder names(options.finds_paths);
    session::IntervalTimer timer(correlator, std::chrono::seconds(1), [&] {
        correlate::Snapshot snapshot = correlator.snapshot(report::most_calls_in_snapshot);
        names.add_latest_to(snapshot.facts);
        fresh = std::make_shared<const report::PeriodReport>(window.report_at(snapshot));
    });
    std::optional<session::LiveSession> session(
        std::in_place, options, targets, timer, [&] { return correlator.latest_stall(); },
        names.file_handles());
    top::State state{.targets = session->describe_targets(), .warnings = session->warnings()};
    std::fputs(("Tracing " + state.targets + " until q is pressed\n").c_str(), stderr);

    bool has_changed = true;
    while (session->should_go_on() && !state.wants_to_quit && !screen.has_hung_up()) {
        session->step();
        const std::vector<top::Key> keys = screen.poll();
        const top::Canvas canvas{screen.size(), colour};
        has_changed = has_changed || fresh || !keys.empty() || screen.is_blank();
        // The keys first: they were meant for what is on the screen.
        for (const top::Key key : keys) state = top::after_key(std::move(state), key, canvas);
        if (fresh) {
            names.follow(fresh->report, session->traced_processes());
            state = top::after_period(std::move(state), std::exchange(fresh, nullptr));
            state.targets = session->describe_targets();
            if (!session->take_new_warnings().empty()) state.warnings = session->warnings();
        }
        if (has_changed && screen.is_ready()) {
            screen.show(top::draw(state, canvas));
            has_changed = false;
        }
    }
    const bool targets_exited = !session->should_go_on() && !session::LiveSession::was_signalled();
    session.reset();
    screen.give_back(targets_exited ? "The last target has exited.\n" : "");
    return 0;
}

}  // namespace rpcscope::top
