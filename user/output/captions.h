#pragma once

#include <string>

#include "report/report.h"

// Plain text that tells the reader of a picture what it shows.
namespace rpcscope::output {

/// "ganesha.nfsd on files1".
std::string subject_text(const report::Report& report);
/// "10.0s from 2026-01-05 09:30:00 UTC".
std::string time_text(const report::Report& report);
/// The same, and the filters.
std::string scope_text(const report::Report& report);
/// "Calls may be missing: ...", or nothing.
std::string loss_text(const report::Report& report);
/// Says how much of the time was traced, and what follows from that. Empty if all of it was.
std::string coverage_text(const report::Report& report);

}  // namespace rpcscope::output
