#include "report/aggregate/profile_table.h"

#include <map>

#include "correlate/threads/stack_shape.h"
#include "report/frames.h"

namespace rpcscope::report {

void ProfileTable::add(const correlate::CpuSample& sample) {
    ++places_[{sample.thread.pid, Place::of(sample.stack, sample.call ? &*sample.call : nullptr)}].count;
}

// A sample in the C library is mostly one in a system call, whose caller is not what takes the time.
HotFunction ProfileTable::hottest() const {
    std::map<std::string_view, HotFunction> functions;
    std::uint64_t all = places_.other().count;
    for (const auto& entry : places_.entries()) {
        const Place& place = entry.key.second;
        all += entry.row.count;
        const Frame* own = place.stack ? correlate::innermost_own_frame(*place.stack) : nullptr;
        if (own == nullptr || own != &place.stack->frames.back()) continue;
        // A nameless leaf, such as a comparison that a tree calls back, counts towards a caller with a name.
        Stack stack = *place.stack;
        const auto has_name = [](const Frame& frame) { return frame.named || frame.inferred; };
        if (!has_name(*own) && stack.frames.size() > 1 && has_name(own[-1])) stack.frames.pop_back();
        HotFunction& function = functions[place.stack->frames[stack.frames.size() - 1].name];
        function.place = code_place_of(std::make_shared<const Stack>(std::move(stack)));
        function.samples += entry.row.count;
        function.samples_in_calls += place.procedure ? entry.row.count : 0;
    }
    HotFunction hottest;
    for (const auto& [name, function] : functions) {
        if (function.samples > hottest.samples) hottest = function;
    }
    hottest.all_samples = all;
    return hottest;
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
