#include "cli/common_options.h"
#include "cli/report_command.h"
#include "cli/values.h"

namespace rpcscope {
namespace {

using Text = OptionGroup::Text;

constexpr const char* report_footer =
    R"(An INPUT is a file from 'rpcscope trace --record', or a pcap or pcapng capture.
It may be compressed with gzip, bzip2 or zstd, and - is standard input.
Several inputs are merged into one report.

Examples:
  rpcscope report slow.rec --procedure write --json writes.json
  rpcscope report slow.rec --debug-dir ./debug
  rpcscope report nfs.pcap0 nfs.pcap1)";

}  // namespace

void declare_options(Subcommand command, ReportOptions& options) {
    command.add_arguments("INPUT", "Files to read", options.inputs);
    add_filters(command, options.analysis.filters);
    add_outputs(command, options.analysis.outputs);
    command.group("Stacks").add_repeatable(
        "--debug-dir", "DIR", "Name frames from the debug files here",
        [&](Text text) { options.debug_directories.push_back(parse_directory(text)); });
    command.set_footer(report_footer);
}

}  // namespace rpcscope
