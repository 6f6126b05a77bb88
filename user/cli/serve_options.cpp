#include "cli/common_options.h"
#include "cli/serve_command.h"
#include "cli/values.h"

namespace rpcscope {
namespace {

using Text = OptionGroup::Text;

constexpr std::uint32_t most_peer_series = 10000;

constexpr const char* serve_footer =
    R"(With no target, NFS-Ganesha and OpenAFS daemons are found by name. A daemon that
is found by name is waited for, and followed across restarts. The metrics are
at /metrics, without TLS or a password. Read a capture with 'rpcscope report'.

Examples:
  sudo rpcscope serve
  sudo rpcscope serve --listen :9749 --per-peer 200
  sudo rpcscope serve --capture-over 500ms --capture-dir /var/lib/rpcscope)";

void add_flight_recorder(Subcommand& command, ServeOptions& options) {
    OptionGroup group = command.group("Flight recorder");
    CaptureSettings& capture = options.capture;
    group.add("--capture-dir", "DIR", "Save recordings of slow and stuck calls here",
              [&](Text text) { capture.directory = parse_name(text); });
    const auto add = [&](const char* name, Text value_name, Text help, const OptionGroup::Store& store) {
        group.add(name, value_name, help, [&options, name, store](Text text) {
            store(text);
            options.capture_option = name;
        });
    };
    add("--capture-over", "DURATION", "A call this long is slow (default 1s)", [&](Text text) {
        capture.over = parse_duration(text);
        if (capture.over == Duration{}) throw BadValue(text, "is zero, so every call would be slow");
    });
    add("--capture-interval", "DURATION", "Least time between captures (default 5m)",
        [&](Text text) { capture.interval = parse_duration(text); });
    add("--capture-quota", "SIZE", "Remove the oldest beyond this (default 512M)",
        [&](Text text) { capture.quota_bytes = parse_disk_size(text); });
}

}  // namespace

void declare_options(Subcommand command, ServeOptions& options) {
    OptionGroup group = command.group("Options");
    group.add("--listen", "HOST:PORT", "Where to listen (default 127.0.0.1:9749)",
              [&](Text text) { options.listen = parse_listen_address(text); });
    group.add("--per-peer", "COUNT", "Add series for up to this many clients",
              [&](Text text) { options.most_peers = parse_positive(text, most_peer_series); });
    add_targets(command, options);
    add_flight_recorder(command, options);
    add_symbols(command, options);
    add_tuning(command, options);
    command.set_footer(serve_footer);
}

}  // namespace rpcscope
