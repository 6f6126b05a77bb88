#include "session/report.h"

#include "session/inputs.h"
#include "session/volume_filter.h"

namespace rpcscope::session {
namespace {

correlate::TraceFacts read_into(Analysis& analysis, const ReportOptions& options) {
    ReadingProgress progress(!analysis.outputs().may_print_early);
    std::vector<source::InputStream> inputs = open_inputs(options.inputs);
    progress.watch(inputs);
    return replay(std::move(inputs), options.debug_directories, analysis);
}

}  // namespace

int run_report(const ReportOptions& options) {
    AnalysisOptions chosen = options.analysis;
    chosen.taken = files_of_inputs(options.inputs);
    chosen.filters = with_volumes_of_inputs(chosen.filters, options.inputs);
    Analysis analysis(chosen);
    analysis.finish(read_into(analysis, options));
    return 0;
}

}  // namespace rpcscope::session
