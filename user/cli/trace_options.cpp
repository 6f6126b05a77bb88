#include "cli/common_options.h"
#include "cli/trace_command.h"
#include "cli/values.h"

namespace rpcscope {
namespace {

using Text = OptionGroup::Text;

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
  sudo rpcscope trace --slower-than 50ms --calls - | jq .phases_ns
  sudo rpcscope trace --comm ganesha.nfsd -- cp big.iso /mnt/nfs/)";

Duration parse_interval(Text text) {
    const Duration interval = parse_trace_length(text);
    if (interval < std::chrono::milliseconds(100)) throw BadValue(text, "is shorter than 100ms");
    return interval;
}

}  // namespace

void declare_options(Subcommand command, TraceOptions& options) {
    command.group("Options").add("-d,--duration", "DURATION",
                                 "Stop after this long; a bare number is seconds",
                                 [&](Text text) { options.duration = parse_trace_length(text); });
    add_targets(command, options);
    add_filters(command, options.analysis.filters);
    add_outputs(command, options.analysis.outputs);
    command.group("Outputs").add("--record", "FILE", "Save every event, for 'rpcscope report'",
                                 [&](Text text) { options.record = parse_name(text); });
    command.group("Outputs").add("--interval", "DURATION", "Print a line of figures this often",
                                 [&](Text text) {
                                     options.interval = parse_interval(text);
                                     options.analysis.prints_intervals = true;
                                 });
    command.group("Outputs").add("--interval-json", "FILE", "Write those lines as JSON instead",
                                 [&](Text text) {
                                     options.analysis.outputs.interval_json = parse_name(text);
                                     options.analysis.prints_intervals = true;
                                 });
    command.group("Stacks").add_flag("--profile", "Sample running threads at 99 Hz", options.profile);
    add_symbols(command, options);
    add_tuning(command, options);
    command.set_footer(trace_footer);
}

}  // namespace rpcscope
