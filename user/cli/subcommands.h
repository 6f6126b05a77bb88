#pragma once

#include "cli/command_line.h"
#include "cli/option_group.h"

namespace rpcscope::cli {

/// Adds every subcommand, with its options and help. Parsing sets `chosen` to the options of the one given.
void add_subcommands(CLI::App& app, std::optional<Invocation>& chosen);

}  // namespace rpcscope::cli
