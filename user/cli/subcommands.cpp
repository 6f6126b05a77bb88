#include "cli/subcommands.h"

#include "cli/common_options.h"
#include "cli/values.h"

namespace rpcscope::cli {
namespace {

constexpr const char* trace_footer =
    R"(With no target, running NFS-Ganesha and OpenAFS daemons are found by name.
A command after -- starts once the probes are attached, and the trace ends with
it. If no target is given, the command and its children are the target.
Durations are written 250us, 10ms, 1.5s, 2m or 1h. A FILE of - is standard
output, and takes the place of the text summary.

Examples:
  sudo rpcscope trace -d 10
  sudo rpcscope trace -p 812 -d 1m --json report.json
  sudo rpcscope trace --interval 1s
  sudo rpcscope trace --peer 192.0.2.0/24 --procedure write
  sudo rpcscope trace --export 2 --status error --paths
  sudo rpcscope trace --slower-than 50ms --calls - | jq .phases_ns
  sudo rpcscope trace --comm ganesha.nfsd -- cp big.iso /mnt/nfs/)";

Duration parse_interval(Text text) {
    const Duration interval = parse_trace_length(text);
    if (interval < std::chrono::milliseconds(100)) throw BadValue(text, "is shorter than 100ms");
    return interval;
}

constexpr const char* top_footer =
    R"(With no target, running NFS-Ganesha and OpenAFS daemons are found by name.
On the screen, ? lists the keys and q quits. For a pipe or a log, use
'rpcscope trace --interval 1s'.

Examples:
  sudo rpcscope top
  sudo rpcscope top -p 812 --peer 192.0.2.0/24 --window 1m)";

Duration parse_window(const std::string& text) {
    const Duration window = parse_trace_length(text);
    if (window < std::chrono::seconds(2)) throw BadValue(text, "is shorter than 2s");
    return window;
}

constexpr std::uint32_t most_peer_series = 10000;

constexpr const char* serve_footer =
    R"(With no target, NFS-Ganesha and OpenAFS daemons are found by name. A daemon that
is found by name is waited for, and followed across restarts. The metrics are
at /metrics, without TLS or a password. Read a capture with 'rpcscope report'.

Examples:
  sudo rpcscope serve
  sudo rpcscope serve --listen :9749 --per-peer 200
  sudo rpcscope serve --capture-over 500ms --capture-dir /var/lib/rpcscope)";

void add_flight_recorder(CLI::App& command, serve::ServeOptions& options) {
    OptionGroup group(command, "Flight recorder");
    serve::CaptureSettings& capture = options.capture;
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

constexpr const char* check_footer =
    R"(Tries what 'rpcscope trace' would do with the same options, and gives the fix
for whatever is not right. It answers what it can without privileges. The exit
status is 0 if tracing will work, and 1 if not.

Examples:
  sudo rpcscope check
  sudo rpcscope check -p 812 --json - | jq .can_trace)";

constexpr const char* report_footer =
    R"(An INPUT is a file from 'rpcscope trace --record', or a pcap or pcapng capture.
It may be compressed with gzip, bzip2, xz, zstd or lz4; - is standard input.
Several inputs are merged into one report.

Examples:
  rpcscope report slow.rec --procedure write --json writes.json
  rpcscope report slow.rec --debug-dir ./debug
  rpcscope report nfs.pcap0 nfs.pcap1)";

constexpr const char* diff_footer = "Example:\n  rpcscope diff monday.json tuesday.rec --svg change.svg";

void declare_options(CLI::App& command, session::TraceOptions& options) {
    OptionGroup(command, "Options")
        .add("-d,--duration", "DURATION", "Stop after this long; a bare number is seconds",
             [&](Text text) { options.duration = parse_trace_length(text); });
    add_targets(command, options);
    add_filters(command, options.analysis.filters);
    add_outputs(command, options.analysis.outputs);
    OptionGroup(command, "Outputs")
        .add_file("--record", "Save every event, for 'rpcscope report'", options.record);
    OptionGroup(command, "Outputs")
        .add("--interval", "DURATION", "Print a line of figures this often", [&](Text text) {
            options.interval = parse_interval(text);
            options.analysis.prints_intervals = true;
        });
    OptionGroup(command, "Outputs")
        .add("--interval-json", "FILE", "Write those lines as JSON instead", [&](Text text) {
            options.analysis.outputs.interval_json = parse_name(text);
            options.analysis.prints_intervals = true;
        });
    OptionGroup(command, "Stacks").add_flag("--profile", "Sample running threads at 99 Hz", options.profile);
    add_symbols(command, options);
    add_paths(command, options);
    add_budget(command, options);
    add_tuning(command, options);
    command.footer(trace_footer);
}

void declare_options(CLI::App& command, top::TopOptions& options) {
    OptionGroup(command, "Options")
        .add("--window", "DURATION", "Show at most this much past (default 10s)",
             [&](const std::string& text) { options.window = parse_window(text); });
    add_targets(command, options);
    add_filters(command, options.filters);
    add_symbols(command, options);
    add_paths(command, options);
    add_budget(command, options);
    add_tuning(command, options);
    command.footer(top_footer);
}

void declare_options(CLI::App& command, serve::ServeOptions& options) {
    OptionGroup group(command, "Options");
    group.add("--listen", "HOST:PORT", "Where to listen (default 127.0.0.1:9749)",
              [&](Text text) { options.listen = parse_listen_address(text); });
    group.add("--per-peer", "COUNT", "Add series for up to this many clients",
              [&](Text text) { options.most_peers = parse_positive(text, most_peer_series); });
    add_targets(command, options);
    add_flight_recorder(command, options);
    add_symbols(command, options);
    add_budget(command, options);
    add_tuning(command, options);
    command.footer(serve_footer);
}

void declare_options(CLI::App& command, check::CheckOptions& options) {
    add_targets(command, options);
    OptionGroup(command, "Outputs").add_file("--json", "Write the answers as JSON", options.json);
    add_symbols(command, options);
    add_tuning(command, options);
    command.footer(check_footer);
}

void declare_options(CLI::App& command, session::ReportOptions& options) {
    command.add_option("INPUT", options.inputs, "Files to read")->type_name("")->required();
    add_filters(command, options.analysis.filters);
    add_outputs(command, options.analysis.outputs);
    OptionGroup(command, "Stacks")
        .add_repeatable("--debug-dir", "DIR", "Name frames from the debug files here",
                        [&](Text text) { options.debug_directories.push_back(parse_directory(text)); });
    command.footer(report_footer);
}

void declare_options(CLI::App& command, session::DiffOptions& options) {
    command.add_option("BEFORE", options.before, "A JSON report, recording or capture")
        ->type_name("")
        ->required();
    command.add_option("AFTER", options.after, "Another")->type_name("")->required();
    OptionGroup group(command, "Outputs");
    group.add_file("--json", "Write the comparison as JSON", options.json);
    group.add_file("--svg", "Draw a differential flame graph", options.svg);
    command.footer(diff_footer);
}

template <typename Options>
void add_subcommand(CLI::App& app, Text name, Text description, std::optional<Invocation>& chosen) {
    CLI::App& command = *app.add_subcommand(name, description);
    const auto options = std::make_shared<Options>();
    declare_options(command, *options);
    command.callback([options, &chosen] { chosen = *options; });
}

}  // namespace

void add_subcommands(CLI::App& app, std::optional<Invocation>& chosen) {
    add_subcommand<session::TraceOptions>(app, "trace", "Trace a running server and report on its calls",
                                          chosen);
    add_subcommand<top::TopOptions>(app, "top", "Watch a running server, second by second", chosen);
    add_subcommand<serve::ServeOptions>(app, "serve", "Trace for good, and offer Prometheus metrics", chosen);
    add_subcommand<check::CheckOptions>(app, "check",
                                        "Say whether this machine and its servers can be traced", chosen);
    add_subcommand<session::ReportOptions>(app, "report", "Report on recordings and packet captures", chosen);
    add_subcommand<session::DiffOptions>(app, "diff", "Rank what changed between two runs", chosen);
}

}  // namespace rpcscope::cli
