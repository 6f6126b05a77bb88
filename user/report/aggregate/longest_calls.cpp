#include "report/aggregate/longest_calls.h"

#include <algorithm>
#include <functional>

#include "report/report.h"

namespace rpcscope::report {

void LongestCalls::offer(const correlate::Call& call) {
    ++offered_;
    const Duration total = call.total();
    if (calls_.size() < capacity_) {
        heap_.emplace_back(total, calls_.size());
        calls_.push_back(call);
    } else if (total > heap_.front().first) {
        std::pop_heap(heap_.begin(), heap_.end(), std::greater());
        heap_.back().first = total;
        calls_[heap_.back().second] = call;
    } else {
        return;
    }
    std::push_heap(heap_.begin(), heap_.end(), std::greater());
}

std::vector<CallRecord> LongestCalls::records(Describer& describer) const {
    std::vector<CallRecord> records(calls_.size());
    for (std::size_t index = 0; index < calls_.size(); ++index) {
        describer.describe_call(calls_[index], records[index]);
    }
    sort_costliest_first(records, [](const CallRecord& record) { return record.phases.total(); });
    return records;
}

}  // namespace rpcscope::report
