#include "cli/common_options.h"
#include "cli/top_command.h"
#include "cli/values.h"

namespace rpcscope {
namespace {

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

}  // namespace

void declare_options(Subcommand command, TopOptions& options) {
    command.group("Options").add("--window", "DURATION", "Show at most this much past (default 10s)",
                                 [&](const std::string& text) { options.window = parse_window(text); });
    add_targets(command, options);
    add_filters(command, options.filters);
    add_symbols(command, options);
    add_tuning(command, options);
    command.set_footer(top_footer);
}

}  // namespace rpcscope
