#include "cli/common_options.h"
#include "cli/diff_command.h"
#include "cli/values.h"

namespace rpcscope {
namespace {

using Text = OptionGroup::Text;

constexpr const char* diff_footer = "Example:\n  rpcscope diff monday.json tuesday.rec --svg change.svg";

}  // namespace

void declare_options(Subcommand command, DiffOptions& options) {
    command.add_argument("BEFORE", "A JSON report, recording or capture", options.before);
    command.add_argument("AFTER", "Another", options.after);
    OptionGroup group = command.group("Outputs");
    group.add("--json", "FILE", "Write the comparison as JSON",
              [&](Text text) { options.json = parse_name(text); });
    group.add("--svg", "FILE", "Draw a differential flame graph",
              [&](Text text) { options.svg = parse_name(text); });
    command.set_footer(diff_footer);
}

}  // namespace rpcscope
