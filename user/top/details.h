#pragma once

#include "top/listings.h"

// The pages that cover the table.
namespace rpcscope::top {

void add_details(TextPage& page, const Snapshot& snapshot, const Subject& subject);
/// The findings in full, and all that the tracer missed.
void add_findings_page(TextPage& page, const Snapshot& snapshot);
void add_help(TextPage& page);

/// "1,200/s, 0.0 errors/s", which count the calls that have ended.
std::vector<std::string> rates_of(const Snapshot& snapshot, const Figures& figures);

}  // namespace rpcscope::top
