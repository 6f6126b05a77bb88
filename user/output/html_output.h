#pragma once

#include <map>
#include <optional>

#include "output/output.h"
#include "report/blocked_calls.h"
#include "report/flame_table.h"
#include "report/heat_map.h"
#include "report/typical_calls.h"

namespace rpcscope {

/// --html: one page that needs no other file, and stays under 3 MB.
class HtmlOutput : public Output {
  public:
    using Output::Output;

    void start(const TraceStarted& started) override;
    void on_call(const Call& call) override;

  private:
    struct RoleTables {
        HeatMap heat;
        TypicalCalls typical;
    };

    void write_ending(const Report& report) override;

    std::optional<WallTime> origin_;
    std::map<Role, RoleTables> roles_;  ///< Only the report knows which role is shown.
    FlameTable flame_;
    BlockedCalls calls_;
};

}  // namespace rpcscope
