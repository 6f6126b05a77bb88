#pragma once

#include "output/output.h"
#include "report/aggregate/notable_calls.h"
#include "report/aggregate/procedure_table.h"

namespace rpcscope::output {

/// --html: one page that needs no other file, and stays under 3 MB.
class HtmlOutput : public Output {
  public:
    using Output::Output;

    void start(const TraceStarted& started) override;
    void on_call(const correlate::Call& call) override;

  private:
    void write_ending(const report::Report& report) override;

    bool has_started_ = false;
    report::ProcedureTable procedures_{report::ProcedureTable::Detail::pictures};
    report::NotableCalls calls_;
};

}  // namespace rpcscope::output
