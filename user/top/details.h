#pragma once

#include "top/listings.h"

// The pages that cover the table.
namespace rpcscope::top {

void add_details(output::TextPage& page, const report::PeriodReport& period, const Subject& subject);
/// The findings in full, and all that the tracer missed.
void add_findings_page(output::TextPage& page, const report::PeriodReport& period);
void add_help(output::TextPage& page);

/// "1,200/s, 0.0 errors/s", which count the calls that have ended.
std::vector<std::string> rates_of(const report::PeriodReport& period, const report::Figures& figures);

}  // namespace rpcscope::top
