#include "cli/common_options.h"

#include <limits>

#include "cli/values.h"

namespace rpcscope {
namespace {

using Text = OptionGroup::Text;

constexpr std::uint32_t highest_pid = std::numeric_limits<std::int32_t>::max();
constexpr std::uint32_t most_connections = 1U << 20U;

}  // namespace

void add_filters(Subcommand& command, Filters& filters) {
    OptionGroup group = command.group("Filters");
    group.add_repeatable("--peer", "ADDRESS[/PREFIX]", "Only calls with this peer",
                         [&](Text text) { filters.peers.push_back(parse_network(text)); });
    group.add_repeatable("--procedure", "NAME", "Only this procedure or NFSv4 operation",
                         [&](Text text) { filters.procedures.push_back(parse_name(text)); });
    group.add("--slower-than", "DURATION", "List and draw only slower calls",
              [&](Text text) { filters.slower_than = parse_duration(text); });
}

void add_outputs(Subcommand& command, OutputPaths& paths) {
    OptionGroup group = command.group("Outputs");
    group.add("--json", "FILE", "Write the report as JSON",
              [&](Text text) { paths.json = parse_name(text); });
    group.add("--calls", "FILE", "Write every call as a line of JSON",
              [&](Text text) { paths.calls = parse_name(text); });
    group.add("--html", "FILE", "Write the report as one page, with pictures",
              [&](Text text) { paths.html = parse_name(text); });
    group.add("--perfetto", "FILE", "Write a timeline of the calls for Perfetto",
              [&](Text text) { paths.perfetto = parse_name(text); });
    group.add("--svg", "FILE", "Draw a flame graph of the calls' time",
              [&](Text text) { paths.svg = parse_name(text); });
    group.add("--folded", "FILE", "Write that graph as folded stacks",
              [&](Text text) { paths.folded = parse_name(text); });
}

void add_targets(Subcommand& command, LiveOptions& options) {
    OptionGroup group = command.group("Targets");
    group.add_repeatable("-p,--pid", "PID", "Trace this process",
                         [&](Text text) { options.pids.push_back(parse_positive(text, highest_pid)); });
    group.add_repeatable("--comm", "NAME", "Trace the processes of this name",
                         [&](Text text) { options.comms.push_back(parse_name(text)); });
}

void add_symbols(Subcommand& command, LiveOptions& options) {
    OptionGroup group = command.group("Stacks");
    group.add_repeatable("--debug-dir", "DIR", "Look for debug files here too",
                         [&](Text text) { options.debug_directories.push_back(parse_directory(text)); });
    group.add_flag("--debuginfod", "Fetch missing symbols from $DEBUGINFOD_URLS", options.use_debuginfod);
}

void add_tuning(Subcommand& command, LiveOptions& options) {
    OptionGroup group = command.group("Tuning");
    group.add("--min-wait", "DURATION", "Report waits this long one by one (default 1ms)",
              [&](Text text) { options.min_wait = parse_duration(text); });
    group.add("--buffer-size", "SIZE", "Kernel event buffer, 4K to 1G (default 32M)",
              [&](Text text) { options.buffer_bytes = parse_buffer_size(text); });
    group.add("--max-connections", "COUNT", "Sockets followed at once (default 8192)",
              [&](Text text) { options.max_connections = parse_positive(text, most_connections); });
}

}  // namespace rpcscope
