#include <gmock/gmock.h>

#include "output/flame/call_flame.h"
#include "output/flame/flame_svg.h"
#include "output/flame/folded.h"
#include "output/html/html_output.h"
#include "output/markup.h"
#include "output/warning_markup.h"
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

TEST(FlameSvg, AFrameWithNoRoomIsListedForTheSearchOrCounted) {
    FlameNode root{.name = "all"};
    for (int number = 0; number < 100; ++number)
        root.child("f" + std::to_string(number)).self = 100ms - number * 1ms;
    const std::string svg = flame_element(root, 2000).text;
    EXPECT_THAT(svg, Not(HasSubstr(">f10<")));
    EXPECT_THAT(svg, HasSubstr(" f10\n"));
    EXPECT_THAT(svg, testing::ContainsRegex("data-unlisted=\"8[0-9] names\""));
}

TEST(Warnings, WrapWithoutLosingAWordAndCountThoseWithNoRoom) {
    const std::string sentence =
        "'" + std::string(200, 'x') + "' is \u65e5\u672c cut short, " + std::string(100, 'y');
    std::string joined;
    for (const std::string& line : warning_lines({sentence})) {
        EXPECT_LE(line.size(), 120U);
        joined += line;
    }
    EXPECT_EQ(joined, "Warning: " + sentence);
    EXPECT_EQ(warning_lines(std::vector(500, std::string(91, 'w'))).back(),
              "And 300 more warnings, which --json lists.");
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

TEST(TypicalCalls, TheTailHasItsOwnPhases) {
    ProcedureTable typical(ProcedureTable::Detail::pictures);
    const Call quick = call(lookup3, 50us);
    const Call slow = locked_lookup(lock_wait(0x10, 900us));
    for (int step = 0; step < 100; ++step) typical.add(step < 98 ? quick : slow);
    const TypicalRow all = typical_calls(typical, Role::server).at(0);
    EXPECT_EQ(std::tuple(all.calls, all.median, all.p99), std::tuple(100U, quick.phases, slow.phases));
}

using Html = ScratchDirectory;

TEST_F(Html, AnEmptyTraceSaysSoAndWarnsOfLosses) {
    Report report;
    report.quality.missed[Miss::lost_events] = 1234;
    HtmlOutput(Destination::find(path("report.html"))).finish(report);
    EXPECT_THAT(contents("report.html"), HasSubstr("No calls were seen."));
    EXPECT_THAT(contents("report.html"), testing::ContainsRegex("Calls may be missing.*1,234"));
    EXPECT_THAT(contents("report.html"), Not(HasSubstr("<table")));
}

TEST_F(Html, APathStaysTextWhereverACallIsShown) {
    Call read = call(lookup3, 1ms);
    read.ganesha_file = GaneshaFile{};
    HtmlOutput output(Destination::find(path("report.html")));
    // Enough for some to be listed, some to be spare waterfalls and some to be only a line in a cell.
    for (read.id.serial = 1; read.id.serial < 2000; ++read.id.serial) {
        read.wall_start = WallTime(read.id.serial * 1ms);
        read.phases[Phase::cpu] = Duration(1000U << (read.id.serial % 16));
        output.on_call(read);
    }
    Report report{.duration = 2s, .files = {{file_of(read)}}};
    report.names.add(FileNamed{.file = 0, .path = "/a\"><img\n|"});
    output.finish(report);
    const std::string page = contents("report.html");
    EXPECT_THAT(page, Not(HasSubstr("<img")));
    for (const std::string after : {"</td>", "</span>", "\n"})
        EXPECT_NE(page.find("/a&#34;&gt;&lt;img\\x0a|" + after), std::string::npos) << after;
}

}  // namespace
}  // namespace rpcscope
