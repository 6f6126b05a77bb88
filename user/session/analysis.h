#pragma once

#include "correlate/results.h"
#include "report/aggregate/aggregate.h"
#include "session/outputs.h"

namespace rpcscope::session {

/// Takes the correlator's results through the filters into the report and the outputs.
class Analysis : public correlate::ResultSink {
  public:
    /// Opens the outputs, and throws Failure if one cannot be written. No file changes yet.
    explicit Analysis(const AnalysisOptions& options)
        : outputs_(open_outputs(options)), filter_(options.filters), aggregate_(options.filters) {}

    /// For a live trace, which no reader of a pipe may hold up.
    void write_in_background(const output::Controls& user);
    /// False once every output has failed.
    [[nodiscard]] bool has_working_output() const;

    void on_start(const TraceStarted& started) override;
    /// Puts in place the files that are written as the trace goes. Throws Failure.
    void put_in_place();
    void on_call(const correlate::Call& call) override;
    void on_lock_wait(const correlate::LockWait& wait) override;
    void on_retransmission(const correlate::Retransmission& retransmission) override;
    void on_notice(const correlate::Notice& notice) override;
    void on_sample(const correlate::CpuSample& sample) override;
    /// Passes on the calls held in a buffer, for whoever follows them through a pipe. Cheap if there are
    /// none.
    void flush();
    /// Writes a line, if intervals were asked for.
    void end_interval(const correlate::Snapshot& snapshot);
    /// Those that passed the filters, in any role.
    [[nodiscard]] std::uint64_t calls_so_far() const { return calls_; }
    [[nodiscard]] const Outputs& outputs() const { return outputs_; }
    [[nodiscard]] report::Report report(const correlate::TraceFacts& facts) const {
        return aggregate_.build(facts);
    }
    /// Writes every output that can be written, then throws Failure if any could not.
    void finish(const correlate::TraceFacts& facts);

  private:
    Outputs outputs_;
    report::CallFilter filter_;
    report::Aggregate aggregate_;
    std::uint64_t calls_ = 0;
};

}  // namespace rpcscope::session
