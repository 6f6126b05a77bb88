#pragma once

#include <memory>
#include <optional>

#include "output/output.h"
#include "session/interval_lines.h"
#include "session/output_rules.h"

namespace rpcscope::session {

/// Where each output goes; "-" is standard output.
struct OutputPaths {
    std::optional<std::string> json;
    std::optional<std::string> calls;
    std::optional<std::string> folded;
    std::optional<std::string> svg;
    std::optional<std::string> html;
    std::optional<std::string> perfetto;
    std::optional<std::string> interval_json;
};

struct AnalysisOptions {
    report::Filters filters;
    OutputPaths outputs;
    std::vector<TakenFile> taken;
    bool prints_intervals = false;  ///< As text, unless `outputs` has a file for them.
};

/// The outputs of `trace` or `report`, opened and not yet written.
struct Outputs {
    std::vector<std::unique_ptr<output::Output>> files;
    std::unique_ptr<IntervalLines> intervals;  ///< May be null.
    bool may_print_early =
        false;                 ///< Something may reach a terminal before the end, and spoil a progress line.
    bool has_summary = false;  ///< False if another output has taken standard output.
    bool has_only_text = false;  ///< The intervals and the summary, on standard output.
};

/// Throws Failure if one cannot be written, or two would clash. No file changes yet.
Outputs open_outputs(const AnalysisOptions& options);

}  // namespace rpcscope::session
