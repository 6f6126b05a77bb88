#pragma once

#include <functional>
#include <string>
#include <utility>

#include "output/io/output_file.h"
#include "report/report.h"

namespace rpcscope::output {

/// One format on its way to one destination. It sees the calls that pass every filter, and then the report.
class Output {
  public:
    explicit Output(Destination destination) : file_(std::move(destination)) {}
    virtual ~Output() = default;

    virtual void start(const TraceStarted& /*started*/) {}
    virtual void on_call(const correlate::Call& /*call*/) {}

    void write_in_background(const Controls& user) { file_.write_in_background(user); }
    void flush() { file_.flush(); }
    [[nodiscard]] bool has_reader() const { return file_.has_reader(); }
    [[nodiscard]] bool has_failed() const { return file_.has_failed(); }

    /// Throws Failure if the output is not complete.
    void finish(const report::Report& report) {
        file_.begin_ending();
        write_ending(report);
        file_.commit();
    }

  protected:
    virtual void write_ending(const report::Report& /*report*/) {}
    OutputFile& file() { return file_; }

  private:
    OutputFile file_;
};

/// A format that is made from the report alone.
class ReportOutput : public Output {
  public:
    using Render = std::function<std::string(const report::Report&)>;

    ReportOutput(Destination destination, Render render)
        : Output(std::move(destination)), render_(std::move(render)) {}

  private:
    void write_ending(const report::Report& report) override { file().write(render_(report)); }

    Render render_;
};

}  // namespace rpcscope::output
