#pragma once

#include <string>
#include <vector>

#include "cli/analysis.h"
#include "cli/pipeline.h"
#include "output/progress.h"
#include "report/report.h"
#include "source/input_stream.h"

// Reading recordings and packet captures, for every command that takes them.
namespace rpcscope {

struct InputSettings {
    std::vector<std::string> debug_directories;
};

/// Throws Failure for a file that cannot be read.
std::vector<InputStream> open_inputs(const std::vector<std::string>& paths);
/// The files among `paths`, for AnalysisOptions::taken.
std::vector<TakenFile> files_of_inputs(const std::vector<std::string>& paths);

/// Shows how much of the inputs has been read, for as long as it lives. They must not be read after that.
class ReadingProgress {
  public:
    explicit ReadingProgress(bool is_wanted = true) : progress_(is_wanted) {}

    void watch(std::vector<InputStream>& inputs);

  private:
    Progress progress_;
    std::uint64_t read_ = 0;
    std::optional<std::uint64_t> total_ = 0;
};

/// Passes the results of all inputs to one sink, the same in any order, and prints warnings on standard
/// error. `on_start` is called once. Throws Failure for an input that is neither a recording nor a capture.
///
/// The captures together are one part, and each recording is another. The parts' clocks have nothing in
/// common, so each one's Times go on where those of the one before ended. Wall times are true.
TraceFacts replay(std::vector<InputStream> inputs, const InputSettings& settings, ResultSink& results,
                  const StartListener& on_start = {});

/// The report that `rpcscope report` would give.
Report analyse(std::vector<InputStream> inputs, const InputSettings& settings, const Filters& filters = {});

}  // namespace rpcscope
