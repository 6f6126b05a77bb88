#include <gmock/gmock.h>

#include "output/flame/call_flame.h"
#include "output/flame/flame_svg.h"
#include "output/flame/folded.h"
#include "output/html/html_output.h"
#include "output/markup.h"
#include "report/aggregate/typical_calls.h"
#include "report/call_timeline.h"
#include "unit/output/scratch_directory.h"
#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;
using testing::HasSubstr;
using testing::Not;

Call locked_lookup(const Wait& wait) {
    Call lookup = call(lookup3, {{Phase::socket_queue, 10us}, {Phase::cpu, 20us}, {Phase::lock, 900us}});
    lookup.waits = {wait};
    return lookup;
}

std::string folded_of(std::initializer_list<Call> calls, const Report& report = {}) {
    ProcedureTable table(ProcedureTable::Detail::pictures);
    for (const Call& next : calls) table.add(next);
    return folded_stacks(call_flame(table, report));
}

TEST(Flame, GoesFromProgramToStackAndLeavesTheRestOnThePhase) {
    const Wait wait = named(lock_wait(0x10, 600us, stack({"main", "take"})), "table_lock");
    EXPECT_EQ(folded_of({locked_lookup(wait), call(write4, 5us)}),
              "nfs;LOOKUP;socket_queue 10\nnfs;LOOKUP;cpu 20\nnfs;LOOKUP;lock 300\n"
              "nfs;LOOKUP;lock;table_lock;main;take 600\nnfs;WRITE;cpu 5\n");
}

TEST(Flame, AWaitNeverExceedsItsPhase) {
    EXPECT_EQ(folded_of({locked_lookup(lock_wait(0x10, 5s))}),
              "nfs;LOOKUP;socket_queue 10\nnfs;LOOKUP;cpu 20\nnfs;LOOKUP;lock;0x10 900\n");
}

TEST(Flame, LeavesOutCopiesAndNestedCalls) {
    Call copy = call(lookup3, 1ms);
    copy.outcome = Outcome::replayed;
    Call nested = call(lookup3, 1ms);
    nested.id.role = Role::client;
    EXPECT_EQ(folded_of({copy, nested, call(getattr3, 7us)}), "nfs;GETATTR;cpu 7\n");
}

TEST(Flame, SamplesDivideTheCpuOfTheirProcedure) {
    const ProcedureName write{"nfs", 4, "COMPOUND", "WRITE"};
    Report report;
    report.profile =
        Profile{.stacks = {{write, 1, {"copy"}, 3}, {write, 1, {"hash"}, 1}, {{}, 1, {"idle"}, 9}}};
    EXPECT_EQ(folded_of({call(write4, 100us), call(getattr3, 7us)}, report),
              "nfs;GETATTR;cpu 7\nnfs;WRITE;cpu;copy 75\nnfs;WRITE;cpu;hash 25\n");
}

TEST(Flame, WidthsStayExactWhenTheTablesOverflow) {
    ProcedureTable table(ProcedureTable::Detail::pictures);
    Duration sum{};
    for (std::uint32_t step = 0; step < 2 * ProcedureTable::max_sites; ++step) {
        Call next = locked_lookup(lock_wait(step, 333ns));
        next.id.procedure.number = step;
        next.phases[Phase::send] = Duration(step);
        table.add(next);
        sum += next.total();
    }
    EXPECT_GT(table.overflows(), ProcedureTable::max_sites);
    EXPECT_EQ(call_flame(table, {}).total(), sum);
}

TEST(Flame, InventedProceduresCannotPushARealOneIntoOther) {
    ProcedureTable table(ProcedureTable::Detail::pictures);
    for (std::uint32_t number = 100; number < 2100; ++number)
        table.add(call({.program = 100003, .version = 3, .number = number}, 1us));
    table.add(call(getattr3, 900ms));

    const std::string folded = folded_stacks(call_flame(table, {}));
    EXPECT_THAT(folded, HasSubstr("\nnfs;GETATTR;cpu 900000\n"));
    EXPECT_THAT(folded,
                HasSubstr("\nother;other;cpu " + std::to_string(2000 - ProcedureTable::max_nameless) + "\n"));
    EXPECT_EQ(typical_calls(table, Role::server).at(1).name.value().procedure, "GETATTR");
}

TEST(Folded, CarriesRemaindersAndKeepsNamesInTheirField) {
    FlameNode root;
    for (const char* name : {"a;b", "c", "d\ne"}) root.child(name).self = 600ns;
    EXPECT_EQ(folded_stacks(root), "a:b 1\nd\\x0ae 1\n");
}

std::string escaped(std::string_view text, std::size_t width = Field::usual_width) {
    return render("{{text}}", {{"text", text, width}}).text;
}

TEST(Markup, AccentsCannotMakeAFieldLarge) {
    std::string name = "a";
    for (int accent = 0; accent < 10'000; ++accent) name += "\u0301";
    EXPECT_LT(escaped(name).size(), 5 * Field::usual_width);
}

TEST(Markup, AnyBytesStayText) {
    EXPECT_EQ(escaped("</script>&\"'\x01\xff\xef\xbf\xbf"),
              "&lt;/script&gt;&amp;&#34;&#39;\\x01\\xff\xef\xbf\xbd");
    EXPECT_EQ(escaped("<<<<<<", 4), "&lt;&lt;..");
}

TEST(FlameSvg, DrawsWidthsWithTheCallersColoursAndTooltips) {
    FlameNode root{.name = "all"};
    root.child("a").self = 1ms;
    root.child("b") = {.name = "b", .self = 3ms, .rgb = 0x123456, .tooltip = "<slower>"};
    const std::string svg = flame_svg(root, {.title = "<t>", .legend = {{"worse", 0xabcdef}}});
    EXPECT_THAT(svg, HasSubstr(R"(x="25.0000000%" width="75.0000000%")"));
    for (const char* part : {"a: 1.00ms, 25.0%", "b: &lt;slower&gt;", "#123456", "#abcdef", "&lt;t&gt;"}) {
        EXPECT_THAT(svg, HasSubstr(part));
    }
}

TEST(Timeline, PutsAWaitAtItsTimeAndTheRestAroundIt) {
    Wait wait = lock_wait(0x10, 900us);
    wait.start = Time(15us);
    std::vector<std::tuple<Phase, Duration, Duration>> spans;
    const Call lookup = locked_lookup(wait);
    for (const Span& span : timeline_of(lookup)) spans.emplace_back(span.phase, span.offset, span.duration);
    EXPECT_EQ(spans, (decltype(spans){{Phase::socket_queue, 0us, 10us},
                                      {Phase::cpu, 10us, 5us},
                                      {Phase::lock, 15us, 900us},
                                      {Phase::cpu, 915us, 15us}}));
}

TEST(HeatMap, ColumnsWidenAndKeepEveryCall) {
    HeatMap map;
    for (int second = -1; second < 999; ++second) map.add(second * 1s, call(getattr3, 1ms).phases);
    EXPECT_EQ(map.column_width(), 8192ms);
    std::uint64_t calls = 0;
    for (const HeatMap::Column& column : map.columns()) calls += column[3 * HeatMap::rows_per_decade].calls;
    EXPECT_EQ(calls, 1000U);
}

TEST(TypicalCalls, TheTailHasItsOwnPhases) {
    ProcedureTable typical(ProcedureTable::Detail::pictures);
    const Call quick = call(lookup3, 50us);
    const Call slow = locked_lookup(lock_wait(0x10, 900us));
    for (int step = 0; step < 100; ++step) typical.add(step < 98 ? quick : slow);
    const TypicalRow all = typical_calls(typical, Role::server).at(0);
    EXPECT_EQ(std::tuple(all.calls, all.median, all.p99), std::tuple(100U, quick.phases, slow.phases));
}

TEST(BlockedCalls, KeepsAQuickBlockerWhicheverEndsFirst) {
    Call blocker = call(rename3, 1us);
    blocker.id.serial = 500;
    const Call waiter = locked_lookup(held_by(lock_wait(0x10, 900us), holder(nullptr, &blocker)));
    for (const bool blocker_is_first : {true, false}) {
        BlockedCalls calls;
        for (std::size_t step = 0; step < BlockedCalls::max_slowest; ++step) calls.add(call(getattr3, 100us));
        calls.add(blocker_is_first ? blocker : waiter);
        calls.add(blocker_is_first ? waiter : blocker);
        ASSERT_EQ(calls.blockers().size(), 1U);
        EXPECT_EQ(calls.blockers()[0].id.serial, 500U);
    }
}

using Html = ScratchDirectory;

TEST_F(Html, AnEmptyTraceSaysSoAndWarnsOfLosses) {
    Report report;
    report.quality.missed[Miss::lost_events] = 1234;
    HtmlOutput(Destination::find(path("report.html"))).finish(report);
    EXPECT_THAT(contents("report.html"), HasSubstr("No calls to report."));
    EXPECT_THAT(contents("report.html"), testing::ContainsRegex("Calls may be missing.*1,234"));
    EXPECT_THAT(contents("report.html"), Not(HasSubstr("<table")));
}

}  // namespace
}  // namespace rpcscope
