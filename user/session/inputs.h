#pragma once

#include <string>
#include <vector>

#include "output/text/progress.h"
#include "report/report.h"
#include "session/output_rules.h"
#include "source/input_stream.h"

// Reading recordings and packet captures, for every command that takes them.
namespace rpcscope::session {

/// Throws Failure for a file that cannot be read.
std::vector<source::InputStream> open_inputs(const std::vector<std::string>& paths);
/// The files among `paths`, for AnalysisOptions::taken.
std::vector<TakenFile> files_of_inputs(const std::vector<std::string>& paths);

/// Shows how much of the inputs has been read, for as long as it lives. They must not be read after that.
class ReadingProgress {
  public:
    explicit ReadingProgress(bool is_wanted = true) : progress_(is_wanted) {}

    void watch(std::vector<source::InputStream>& inputs);

  private:
    output::Progress progress_;
    std::uint64_t read_ = 0;
    std::optional<std::uint64_t> total_ = 0;
};

/// Passes the results of all inputs to one sink, the same in any order, and prints warnings on standard
/// error. The sink is started once. Throws Failure for an input that is neither a recording nor a capture.
///
/// The captures together are one part, and each recording is another. The parts' clocks have nothing in
/// common, so each one's Times go on where those of the one before ended. Wall times are true.
correlate::TraceFacts replay(std::vector<source::InputStream> inputs,
                             const std::vector<std::string>& debug_directories,
                             correlate::ResultSink& results);

}  // namespace rpcscope::session
