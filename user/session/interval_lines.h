#pragma once

#include "output/io/output_file.h"
#include "report/aggregate/period.h"

namespace rpcscope::session {

/// Writes a line for each interval of a live trace.
class IntervalLines : public correlate::ResultSink {
  public:
    enum class Format : std::uint8_t { text, json };

    /// Throws Failure. No file changes yet.
    IntervalLines(const output::Destination& destination, Format format, const report::Filters& filters);

    void write_in_background(const output::Controls& user);
    /// Puts a regular file in its place, where it can be followed. Throws Failure.
    void put_in_place();
    void on_call(const correlate::Call& call) override { period_.on_call(call); }
    void on_lock_wait(const correlate::LockWait& wait) override { period_.on_lock_wait(wait); }
    void on_sample(const correlate::CpuSample& sample) override { period_.on_sample(sample); }
    void on_notice(const correlate::Notice& notice) override { period_.on_notice(notice); }
    void on_retransmission(const correlate::Retransmission& retransmission) override {
        period_.on_retransmission(retransmission);
    }

    void end_interval(const correlate::Snapshot& snapshot);
    /// Writes the last line, which counts the calls left open too. Throws Failure if any line was lost.
    void finish(const correlate::TraceFacts& facts);
    void flush() { file_.flush(); }
    [[nodiscard]] bool has_reader() const { return file_.has_reader(); }
    [[nodiscard]] bool has_failed() const { return file_.has_failed(); }

  private:
    void write(const report::Interval& interval);

    bool is_regular_file_;
    output::OutputFile file_;
    Format format_;
    report::Period period_;
    bool has_headings_ = false;
};

}  // namespace rpcscope::session
