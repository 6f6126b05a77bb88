// Apart from the unit tests, whose sanitizers would make it take minutes.
#include <gmock/gmock.h>

#include "output/html/html_output.h"
#include "unit/output/scratch_directory.h"
#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;

constexpr std::uint32_t calls = 1'000'000;

/// Deep stacks of long names that grow fivefold when escaped.
std::vector<StackRef> costly_stacks() {
    std::vector<StackRef> stacks;
    for (int number = 0; number < 200; ++number) {
        const Frame frame{.name = std::to_string(number) + std::string(300, '&')};
        stacks.push_back(std::make_shared<const Stack>(Stack{std::vector(40, frame)}));
    }
    return stacks;
}

/// Has more rows, and longer ones, than any table of the page has room for.
Report crowded_report(const Call& sample, const StackRef& place) {
    Tally tally;
    tally.add(sample);
    const std::string name(2000, '&');
    const std::vector sites(8, LockSite{.stack = StackNames(40, place->frames[0].name), .procedure = name});
    Report report{.source = {.start = wall_start}, .duration = 1000s};
    report.procedures.assign(2000, {.name = {name, 3, name}, .figures = tally.figures()});
    report.peers.assign(2000, {.address = name, .figures = tally.figures()});
    report.locks.assign(50, {.lock = LockRecord{name}, .waiters = sites, .holders = sites});
    report.files.assign(2000, {.file = file_of(sample)});
    report.names.add(FileNamed{.file = 0, .path = name});
    report.exports.assign(2000, {.id = 1, .statuses = {{name, 1}, {name + "2", 1}}});
    report.volumes = report.users = report.exports;
    report.warnings.assign(2000, name);
    report.findings.assign(50, {.id = "lock_convoy",
                                .summary = name,
                                .advice = name,
                                .chain = std::vector(5, ChainLink{"lock", name, 1s})});
    std::uint64_t cited = calls;
    for (Finding& finding : report.findings) {
        for (int example = 0; example < 10; ++example) finding.examples.push_back({.id = cited--});
    }
    return report;
}

using Html = ScratchDirectory;

TEST_F(Html, AMillionCallsOfEveryKindTakeUnder3MB) {
    const std::vector<StackRef> stacks = costly_stacks();
    Call next = call(lookup3, 1us);
    next.ganesha_file = GaneshaFile{};
    for (std::size_t index = 0; index < 6; ++index) {
        next.waits.push_back(held_by(lock_wait(index, 1ms, stacks[index]), holder(stacks[index])));
    }
    HtmlOutput output(Destination::find(path("report.html")));
    output.start(facts().start);
    for (std::uint32_t step = 0; step < calls; ++step) {
        next.id.serial = step + 1;
        next.id.procedure.number = step / 1000 % 4 == 0 ? 3 : step;
        next.wall_start = wall_start + step * 1ms;
        next.phases[Phase::lock] = Duration((1000LL + step % 997) << (step % 31));
        next.waits[0].stack = stacks[step % stacks.size()];
        output.on_call(next);
    }
    output.finish(crowded_report(next, stacks[0]));
    const std::string page = contents("report.html");
    EXPECT_LT(page.size(), 3'000'000U);
    EXPECT_NE(page.find("Not drawn: "), std::string::npos);
    EXPECT_NE(page.find("id=\"call-" + std::to_string(calls - 199)), std::string::npos);
    EXPECT_EQ(page.find("&&&"), std::string::npos);
}

}  // namespace
}  // namespace rpcscope
