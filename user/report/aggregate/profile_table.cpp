#include "report/aggregate/profile_table.h"

namespace rpcscope::report {

void ProfileTable::add(const correlate::CpuSample& sample) {
    ++places_[{sample.thread.pid, Place::of(sample.stack, sample.call ? &*sample.call : nullptr)}].count;
}

Profile ProfileTable::profile(Duration period, Describer& describer) const {
    Profile profile{.period = period};
    for (const auto& entry : places_.entries()) {
        const auto& [pid, place] = entry.key;
        profile.stacks.push_back(
            {.procedure = place.procedure ? std::optional(describe(*place.procedure)) : std::nullopt,
             .pid = pid,
             .stack = describer.describe_stack(place.stack),
             .samples = entry.row.count});
    }
    sort_costliest_first(profile.stacks, [](const ProfileRow& row) { return row.samples; });
    if (places_.evictions() != 0) {
        profile.stacks.push_back({.procedure = ProcedureName{.program = other_name, .procedure = other_name},
                                  .samples = places_.other().count});
    }
    for (const ProfileRow& row : profile.stacks) profile.samples += row.samples;
    return profile;
}

}  // namespace rpcscope::report
