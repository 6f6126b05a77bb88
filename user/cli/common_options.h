#pragma once

#include "cli/option_group.h"
#include "session/analysis.h"
#include "session/live_options.h"

// The groups of options that several subcommands have.
namespace rpcscope::cli {

void add_filters(CLI::App& command, report::Filters& filters);
void add_outputs(CLI::App& command, session::OutputPaths& paths);
void add_targets(CLI::App& command, session::LiveOptions& options);
void add_symbols(CLI::App& command, session::LiveOptions& options);
void add_paths(CLI::App& command, session::LiveOptions& options);
void add_tuning(CLI::App& command, session::LiveOptions& options);
void add_budget(CLI::App& command, session::LiveOptions& options);

}  // namespace rpcscope::cli
