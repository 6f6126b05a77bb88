#include "serve/serve.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/stop_signals.h"
#include "output/text/warning.h"
#include "serve/flight/flight_recorder.h"
#include "serve/http_server.h"
#include "serve/monitor.h"
#include "session/live_session.h"

namespace rpcscope::serve {
namespace {

void print_line(const std::string& line) {
    std::fputs((printable(line) + '\n').c_str(), stderr);
}

std::unique_ptr<FlightRecorder> open_recorder(const CaptureSettings& settings) {
    if (settings.directory.empty()) return nullptr;
    utsname machine{};
    uname(&machine);
    return std::make_unique<FlightRecorder>(settings, machine.nodename, CaptureLog{print_line, output::warn});
}

void trace_into(Monitor& monitor, const ServeOptions& options, const source::Targets& targets,
                const HttpServer& server) {
    session::LiveSession session(options, targets, monitor, [&] { return monitor.latest_stall(); });
    const auto should_go_on = [&] {
        return targets.names.empty() ? session.should_go_on() : !session::LiveSession::was_signalled();
    };
    const auto trace_until = [&](Time time) {
        do {
            session.step(time);
        } while (should_go_on() && monotonic_now() < time);
        for (const std::string& warning : session.take_new_warnings()) output::warn_without_waiting(warning);
        monitor.publish(wall_offset());
    };
    // Events are held back to be sorted, and the first metrics must already have the targets.
    trace_until(monotonic_now() + Monitor::publish_interval);
    print_line(fmt::format("Tracing {}; metrics at http://{}/metrics", session.describe_targets(),
                           server.address()));
    while (should_go_on()) trace_until(monotonic_now() + Monitor::publish_interval);

    if (!session::LiveSession::was_signalled())
        print_line("The last target has exited; --comm would follow a restart");
    session.finish();
}

}  // namespace

int run_serve(const ServeOptions& options) {
    watch_for_sigterm();
    const source::Targets targets = find_targets(options.selection(), source::WhenAbsent::wait);
    // Their threads start before the session, so that they do not inherit its priority.
    const std::unique_ptr<FlightRecorder> recorder = open_recorder(options.capture);
    Monitor monitor(options.most_peers, recorder.get());
    const HttpServer server(options.listen, [&] { return monitor.page(monotonic_now()); });

    trace_into(monitor, options, targets, server);
    // The probes are gone by now, so a disk that hangs costs the server nothing.
    if (recorder) recorder->prepare_to_stop();
    monitor.publish(wall_offset());
    return 0;
}

}  // namespace rpcscope::serve
