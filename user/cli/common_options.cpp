#include "cli/common_options.h"

#include <limits>

#include "check/examine.h"
#include "cli/list_values.h"
#include "cli/values.h"

namespace rpcscope::cli {
namespace {

constexpr std::uint32_t most_connections = 1U << 20U;
constexpr std::uint32_t most_processors = 8192;

}  // namespace

void add_filters(CLI::App& command, report::Filters& filters) {
    OptionGroup group(command, "Filters");
    const auto ids_up_to = [](std::uint32_t highest) {
        return [highest](Text text) { return parse_ids(text, highest); };
    };
    group.add_list("--peer", "ADDRESS[/BITS]", "Only calls with this peer", filters.peers, parse_networks);
    group.add_list("--procedure", "NAME", "Only this procedure: read, or 'nfs3 READ'", filters.procedures,
                   parse_procedures);
    group.add_list("--status", "NAME", "Only this status: NFS4ERR_GRACE, noent, error", filters.statuses,
                   parse_statuses);
    group.add_list("--uid", "ID", "Only this user's calls", filters.uids,
                   ids_up_to(std::numeric_limits<std::uint32_t>::max()));
    group.add_list("--export", "ID", "Only calls on this Ganesha export", filters.exports,
                   ids_up_to(std::numeric_limits<std::uint16_t>::max()));
    group.add_list("--volume", "ID-or-NAME", "Only calls on this AFS volume", filters.volumes, parse_volumes);
    group.add_list("--object", "ID", "Only this inode, FID, or file's hash", filters.objects, parse_objects);
    group.add("--slower-than", "DURATION", "List and draw only slower calls",
              [&](Text text) { filters.slower_than = parse_duration(text); });
}

void add_outputs(CLI::App& command, session::OutputPaths& paths) {
    OptionGroup group(command, "Outputs");
    group.add_file("--json", "Write the report as JSON", paths.json);
    group.add_file("--calls", "Write every call as a line of JSON", paths.calls);
    group.add_file("--html", "Write the report as one page, with pictures", paths.html);
    group.add_file("--perfetto", "Write a timeline of the calls for Perfetto", paths.perfetto);
    group.add_file("--svg", "Draw a flame graph of the calls' time", paths.svg);
    group.add_file("--folded", "Write that graph as folded stacks", paths.folded);
}

void add_targets(CLI::App& command, session::LiveOptions& options) {
    options.starting_warnings = check::starting_warnings;
    OptionGroup group(command, "Targets");
    // Further arguments are taken too, for -p $(pidof NAME).
    group.add_list("-p,--pid", "PID", "Trace these processes", options.pids, parse_pids)->allow_extra_args();
    group.add_repeatable("--comm", "NAME", "Trace the processes of this name",
                         [&](Text text) { options.comms.push_back(parse_name(text)); });
    group.add_list("--trust-uid", "ID", "Follow names in these users' processes too", options.trusted_uids,
                   [](Text text) { return parse_ids(text, std::numeric_limits<std::uint32_t>::max()); });
}

void add_symbols(CLI::App& command, session::LiveOptions& options) {
    OptionGroup group(command, "Stacks");
    group.add_repeatable("--debug-dir", "DIR", "Look for debug files here too",
                         [&](Text text) { options.debug_directories.push_back(parse_directory(text)); });
    group.add_flag("--debuginfod", "Fetch missing symbols from $DEBUGINFOD_URLS", options.use_debuginfod);
    OptionGroup(command, "Names")
        .add_flag("--uprobes", "Allow breakpoints, to name encrypted AFS calls", options.allows_uprobes);
}

void add_paths(CLI::App& command, session::LiveOptions& options) {
    OptionGroup(command, "Names")
        .add_flag("--paths", "Show and record the paths of files", options.finds_paths);
}

void add_tuning(CLI::App& command, session::LiveOptions& options) {
    OptionGroup group(command, "Tuning");
    group.add("--min-wait", "DURATION", "Report waits this long one by one (default 1ms)",
              [&](Text text) { options.min_wait = parse_duration(text); });
    group.add("--buffer-size", "SIZE", "Kernel event buffer, 4K to 1G (default 32M)",
              [&](Text text) { options.buffer_bytes = parse_buffer_size(text); });
    group.add("--max-connections", "COUNT", "Sockets followed at once (default 8192)",
              [&](Text text) { options.max_connections = parse_positive(text, most_connections); });
    group
        .add("--hooks", "SET", "auto, sockets or syscalls (or $RPCSCOPE_HOOKS)",
             [&](Text text) { options.hooks = parse_hooks(text); })
        ->envname("RPCSCOPE_HOOKS");
    group.add("--cpus-per-ring", "COUNT", "Processors that share a buffer (default 8)",
              [&](Text text) { options.processors_per_ring = parse_positive(text, most_processors); });
}

void add_budget(CLI::App& command, session::LiveOptions& options) {
    OptionGroup(command, "Tuning")
        .add("--budget", "PERCENT", "Cost at most this, by tracing in windows",
             [&](Text text) { options.budget = parse_percentage(text); });
}

}  // namespace rpcscope::cli
