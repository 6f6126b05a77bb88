#include "serve/finding_watch.h"

#include "report/findings/findings.h"

namespace rpcscope {

// Each id has a series from the start, so that a healthy server shows zeros.
FindingWatch::FindingWatch() {
    for (const char* id : all_finding_ids) shown_until_[id] = Time::min();
}

void FindingWatch::review(const Glance& glance) {
    if (period_.length(glance.facts) < window) return;
    for (const Finding& finding : period_.snapshot(glance).report.findings)
        shown_until_[finding.id] = glance.now + memory;
    period_ = period_.next(glance.facts);
}

std::map<std::string, bool> FindingWatch::current(Time now) const {
    std::map<std::string, bool> findings;
    for (const auto& [id, until] : shown_until_) findings[id] = now < until;
    return findings;
}

}  // namespace rpcscope
