#include "session/interval_lines.h"

#include <utility>

#include "output/interval_formats.h"

namespace rpcscope::session {

IntervalLines::IntervalLines(const output::Destination& destination, Format format,
                             const report::Filters& filters)
    : is_regular_file_(destination.kind == output::Destination::Kind::file),
      file_(destination,
            is_regular_file_ ? output::OutputFile::Use::growing : output::OutputFile::Use::whole),
      format_(format),
      period_(filters) {}

void IntervalLines::write_in_background(const output::Controls& user) {
    // A growing file's queue would have no bound.
    if (!is_regular_file_) file_.write_in_background(user);
}

void IntervalLines::put_in_place() {
    if (is_regular_file_) file_.commit();
}

void IntervalLines::end_interval(const correlate::Snapshot& snapshot) {
    write(interval_of(std::exchange(period_, period_.next(snapshot.facts)), snapshot));
}

void IntervalLines::finish(const correlate::TraceFacts& facts) {
    const report::Report report = period_.report(facts);
    file_.begin_ending();
    write({report.totals, {.report = report}});
    file_.commit();
}

void IntervalLines::write(const report::Interval& interval) {
    if (format_ == Format::text && !std::exchange(has_headings_, true))
        file_.write(output::interval_headings());
    file_.write(format_ == Format::text ? output::interval_text(interval) : output::interval_json(interval));
}

}  // namespace rpcscope::session
