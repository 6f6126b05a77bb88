// Input: a JSON report, as `rpcscope diff` reads it.
#include "base/failure.h"
#include "fuzz/analyse.h"
#include "fuzz/fuzz.h"
#include "output/comparison_formats.h"

namespace rpcscope::fuzz {
namespace {

void show(const Comparison& comparison) {
    require_printable(comparison_text(comparison, {}));
    require_printable(comparison_json(comparison));
    require_printable(comparison_svg(comparison));
}

void run(std::string_view input) {
    RunFigures run;
    try {
        run = read_run(input, "input");
    } catch (const Failure&) {
        return;
    }
    const Comparison same = compare(run, run);
    const auto unchanged = [](const auto& change) { return change.impact == Duration{}; };
    require(std::ranges::all_of(same.procedures, unchanged) && std::ranges::all_of(same.phases, unchanged) &&
                std::ranges::all_of(same.locks, unchanged),
            "a run does not differ from itself");
    show(same);
    show(input.size() % 2 == 0 ? compare(run, {}) : compare({}, run));
}

}  // namespace
}  // namespace rpcscope::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    rpcscope::fuzz::run(rpcscope::fuzz::text_of({data, size}));
    return 0;
}
