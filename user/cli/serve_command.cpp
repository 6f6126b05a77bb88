#include "cli/serve_command.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "cli/live_session.h"
#include "cli/warning.h"
#include "serve/flight/flight_recorder.h"
#include "serve/http_server.h"
#include "serve/monitor.h"
#include "source/live/clock.h"

namespace rpcscope {
namespace {

void tell(const std::string& line) {
    std::fputs((printable(line) + '\n').c_str(), stderr);
}

std::unique_ptr<FlightRecorder> open_recorder(const CaptureSettings& settings) {
    if (settings.directory.empty()) return nullptr;
    utsname machine{};
    uname(&machine);
    return std::make_unique<FlightRecorder>(settings, machine.nodename, CaptureLog{tell, warn});
}

// It is read each time, since the wall clock can be set while this runs for months.
Duration wall_offset() {
    return std::chrono::system_clock::now().time_since_epoch() - monotonic_now().time_since_epoch();
}

void trace_into(Monitor& monitor, const ServeOptions& options, const Targets& targets,
                const HttpServer& server) {
    LiveSession session(options, targets, monitor);
    const auto should_go_on = [&] {
        return targets.names.empty() ? session.should_go_on() : !LiveSession::was_signalled();
    };
    const auto trace_until = [&](Time time) {
        do {
            session.step(time);
        } while (should_go_on() && monotonic_now() < time);
        monitor.survey(wall_offset());
    };
    // Events are held back to be sorted, and the first metrics must already have the targets.
    trace_until(monotonic_now() + Monitor::survey_interval);
    tell(fmt::format("Tracing {}; metrics at http://{}/metrics", session.describe_targets(),
                     server.address()));
    while (should_go_on()) trace_until(monotonic_now() + Monitor::survey_interval);

    if (!LiveSession::was_signalled()) tell("The last target has exited; --comm would follow a restart");
    session.finish();
}

}  // namespace

int run_serve(const ServeOptions& options) {
    const Targets targets = find_targets({options.pids, options.comms}, WhenAbsent::wait);
    // Their threads start before the session, so that they do not inherit its priority.
    const std::unique_ptr<FlightRecorder> recorder = open_recorder(options.capture);
    Monitor monitor(options.most_peers, recorder.get());
    const HttpServer server(options.listen, [&] { return monitor.page(monotonic_now()); });

    trace_into(monitor, options, targets, server);
    // The probes are gone by now, so a disk that hangs costs the server nothing.
    if (recorder) recorder->wind_up();
    monitor.survey(wall_offset());
    return 0;
}

}  // namespace rpcscope
