#pragma once

#include <string>

#include "output/output_file.h"
#include "report/period.h"

// The lines of `trace --interval`. docs/top.md explains each figure.
namespace rpcscope {

struct Interval {
    Figures counted;  ///< Each call of the trace is in exactly one interval.
    Snapshot state;
};

Interval interval_of(const Period& period, const Glance& end);

std::string interval_headings();
/// Fields without spaces or thousands separators, for awk.
std::string interval_text(const Interval& interval);
std::string interval_json(const Interval& interval);

class IntervalLines : public ResultSink {
  public:
    enum class Format : std::uint8_t { text, json };

    /// Throws Failure. No file changes yet.
    IntervalLines(const Destination& destination, Format format, const Filters& filters);

    void write_in_background(const Operator& user);
    /// Puts a regular file in its place, where it can be followed. Throws Failure.
    void start();
    void on_call(const Call& call) override { period_.on_call(call); }
    void on_lock_wait(const LockWait& wait) override { period_.on_lock_wait(wait); }
    void on_incident(const Incident& incident) override { period_.on_incident(incident); }

    void end_interval(const Glance& glance);
    /// Writes the last line, which counts the calls left open too. Throws Failure if any line was lost.
    void finish(const TraceFacts& facts);
    void flush() { file_.flush(); }
    [[nodiscard]] bool has_reader() const { return file_.has_reader(); }
    [[nodiscard]] bool has_failed() const { return file_.has_failed(); }

  private:
    void write(const Interval& interval);

    bool is_regular_file_;
    OutputFile file_;
    Format format_;
    Period period_;
    bool has_headings_ = false;
};

}  // namespace rpcscope
