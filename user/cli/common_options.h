#pragma once

#include "cli/analysis.h"
#include "cli/live_options.h"
#include "cli/parser.h"

// The groups of options that several subcommands have.
namespace rpcscope {

void add_filters(Subcommand& command, Filters& filters);
void add_outputs(Subcommand& command, OutputPaths& paths);
void add_targets(Subcommand& command, LiveOptions& options);
void add_symbols(Subcommand& command, LiveOptions& options);
void add_tuning(Subcommand& command, LiveOptions& options);

}  // namespace rpcscope
