#include "cli/check_command.h"
#include "cli/common_options.h"
#include "cli/values.h"

namespace rpcscope {
namespace {

using Text = OptionGroup::Text;

constexpr const char* check_footer =
    R"(Tries what 'rpcscope trace' would do with the same options, and gives the fix
for whatever is not right. It answers what it can without privileges. The exit
status is 0 if tracing will work, and 1 if not.

Examples:
  sudo rpcscope check
  sudo rpcscope check -p 812 --json - | jq .can_trace)";

}  // namespace

void declare_options(Subcommand command, CheckOptions& options) {
    add_targets(command, options);
    command.group("Outputs").add("--json", "FILE", "Write the answers as JSON",
                                 [&](Text text) { options.json = parse_name(text); });
    add_symbols(command, options);
    add_tuning(command, options);
    command.set_footer(check_footer);
}

}  // namespace rpcscope
