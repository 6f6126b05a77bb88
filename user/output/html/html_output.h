#pragma once

#include <map>
#include <optional>

#include "output/output.h"
#include "report/aggregate/blocked_calls.h"
#include "report/aggregate/heat_map.h"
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

    std::optional<WallTime> origin_;
    std::map<correlate::Role, report::HeatMap> heat_maps_;  ///< Only the report knows which role is shown.
    report::ProcedureTable procedures_{report::ProcedureTable::Detail::pictures};
    report::BlockedCalls calls_;
};

}  // namespace rpcscope::output
