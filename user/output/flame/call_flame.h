#pragma once

#include "output/flame/flame_tree.h"
#include "report/aggregate/procedure_table.h"

namespace rpcscope::output {

/// The calls of the report's role by procedure, phase, lock and stack. A call that a server makes is already
/// in its caller's `downstream`. The root's total is exactly the calls' summed time. The report's profile, if
/// any, divides `cpu`.
FlameNode call_flame(const report::ProcedureTable& table, const report::Report& report);

}  // namespace rpcscope::output
