#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "correlate/results.h"
#include "output/output_file.h"
#include "report/filters.h"

namespace rpcscope {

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

/// A file that no output may write to.
struct TakenFile {
    std::string by;  ///< "an input", "the recording".
    Destination file;
};

struct AnalysisOptions {
    Filters filters;
    OutputPaths outputs;
    std::vector<TakenFile> taken;
    bool prints_intervals = false;  ///< As text, unless `outputs` has a file for them.
};

/// Throws Failure if the output called `option` would write to one of the files.
void check_not_taken(const std::string& option, const Destination& destination,
                     const std::vector<TakenFile>& taken);

/// Throws Failure if the output would replace a recording or a capture, as in "--html nfs.pcap*".
void check_holds_no_trace(const std::string& option, const Destination& destination);

/// Takes the correlator's results through the filters into the report and the outputs.
class Analysis : public ResultSink {
  public:
    /// Opens the outputs, and throws Failure if one cannot be written. No file changes before `start`.
    explicit Analysis(const AnalysisOptions& options);
    ~Analysis() override;

    /// For a live trace, which no reader of a pipe may hold up.
    void write_in_background(const Operator& user);
    /// False once every output has failed.
    [[nodiscard]] bool has_audience() const;

    void start(const TraceStarted& started);
    void on_call(const Call& call) override;
    void on_lock_wait(const LockWait& wait) override;
    void on_incident(const Incident& incident) override;
    void on_sample(const CpuSample& sample) override;
    /// Passes on the calls held in a buffer, for whoever follows them through a pipe. Cheap if there are
    /// none.
    void flush();
    /// Writes a line, if intervals were asked for.
    void end_interval(const Glance& glance);
    /// Those that passed the filters, in any role.
    [[nodiscard]] std::uint64_t calls_so_far() const;
    /// Whether something may reach a terminal before `finish`, where a line of progress would spoil it.
    [[nodiscard]] bool may_print_early() const;
    /// False if another output has taken standard output.
    [[nodiscard]] bool prints_summary() const;
    /// Writes every output that can be written, then throws Failure if any could not.
    void finish(const TraceFacts& facts);

  private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace rpcscope
