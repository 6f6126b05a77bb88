#include "cli/top_command.h"

#include <unistd.h>

#include <cstdio>

#include "cli/live_session.h"
#include "cli/pipeline.h"
#include "top/controls.h"
#include "top/metronome.h"
#include "top/screen.h"

namespace rpcscope {

int run_top(const TopOptions& options) {
    top::Screen screen;
    const bool colour = Terminal::behind(STDOUT_FILENO).colour;
    const Targets targets = find_targets({options.pids, options.comms});
    RecentWindow window(options.filters, options.window);
    Pipeline pipeline(window, {});
    std::shared_ptr<const Snapshot> fresh;
    Metronome metronome(pipeline, std::chrono::seconds(1), [&] {
        fresh = std::make_shared<const Snapshot>(window.take_snapshot(pipeline.glance(most_calls_glanced)));
    });
    std::optional<LiveSession> session(std::in_place, options, targets, metronome);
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
            state = top::after_snapshot(std::move(state), std::exchange(fresh, nullptr));
            state.targets = session->describe_targets();
        }
        if (has_changed && screen.is_ready()) {
            screen.show(top::draw(state, canvas));
            has_changed = false;
        }
    }
    const bool targets_exited = !session->should_go_on() && !LiveSession::was_signalled();
    session.reset();
    screen.give_back(targets_exited ? "The last target has exited.\n" : "");
    return 0;
}

}  // namespace rpcscope
