// Reading a saved report, which other tools may have rewritten and anyone may have made.
#include <gmock/gmock.h>

#include "output/comparison_formats.h"
#include "output/json/report_json.h"
#include "unit/output/sample_incident.h"
#include "unit/output/scratch_directory.h"

namespace rpcscope {
namespace {

using testing::HasSubstr;

std::string figures(const std::string& cpu = "900", const std::string& role = "server") {
    return R"("role": ")" + role +
           R"(", "calls": 1, "latency_ns": {"p50": 1, "p99": 2}, "phases_ns": {"cpu": )" + cpu + "}";
}

std::string procedure(int version, const std::string& its_figures) {
    return R"({"program": "nfs", "procedure": "READ", "operation": null, "version": )" +
           std::to_string(version) + ", " + its_figures + "}";
}

struct Saved {
    std::string first_key = "0";
    std::string duration = "1000";
    std::string lost_events = "0";
    std::string procedures = procedure(3, figures());

    [[nodiscard]] RunFigures read() const {
        return read_run(R"({"first": )" + first_key + R"(, "schema": "rpcscope.report/1", "duration_ns": )" +
                            duration + R"(, "totals": {)" + figures() + R"(}, "procedures": [)" + procedures +
                            R"(], "locks": [], "quality": {"lost_events": )" + lost_events + "}}",
                        "saved");
    }

    [[nodiscard]] std::string refusal() const {
        return failure_of([&] { return read(); });
    }
};

TEST(SavedReport, AWholeNumberMayHaveAPointOrAnExponent) {
    EXPECT_EQ(Saved{.duration = "1000.0"}.read().duration.count(), 1000);
    EXPECT_EQ(Saved{.duration = "1e+17"}.read().duration.count(), 100'000'000'000'000'000);
    EXPECT_EQ(Saved{.duration = "9007199254740993"}.read().duration.count(), 9'007'199'254'740'993);
    EXPECT_TRUE(Saved{.lost_events = "2.0"}.read().lost_calls);
    EXPECT_FALSE(Saved{}.read().lost_calls);
}

TEST(SavedReport, ComparesAsTheReportItselfDoes) {
    Report report = samples::incident("bad\xff");
    report.filters = {{Network::parse("192.0.2.0/24").value()}, {"write"}, Duration(5)};
    const Comparison direct = compare({}, figures_of(report, "run"));
    const Comparison saved = compare({}, read_run(report_json(report), "run"));
    EXPECT_FALSE(direct.locks.empty());
    EXPECT_EQ(comparison_json(direct), comparison_json(saved));
    EXPECT_EQ(comparison_svg(direct), comparison_svg(saved));
}

TEST(SavedReport, AnyOtherValueForANumberIsRefusedByKeyAndValue) {
    for (const std::string value : {"1.5", "-1", "1e+300", "\"12\"", "null", "true"}) {
        EXPECT_THAT(Saved{.duration = value}.refusal(), HasSubstr("\"duration_ns\" is " + value + ", not"));
        EXPECT_THAT(Saved{.lost_events = value}.refusal(),
                    HasSubstr("\"lost_events\" is " + value + ", not"));
    }
}

TEST(SavedReport, AProcedureOfAnUnknownRoleIsRefusedRatherThanLeftOut) {
    EXPECT_THAT(Saved{.procedures = procedure(3, figures("900", "Server"))}.refusal(),
                HasSubstr("\"role\" is \"Server\""));
    EXPECT_TRUE(Saved{.procedures = procedure(3, figures("900", "client"))}.read().procedures.empty());
}

TEST(SavedReport, ProceduresWhoseTimesWouldOverflowAreRefused) {
    Saved saved;
    for (int version = 4; version < 50; ++version)
        saved.procedures += "," + procedure(version, figures("2e17"));
    EXPECT_THAT(saved.refusal(), HasSubstr("add up to"));
}

TEST(SavedReport, DeepNestingIsRefusedButBracketsInTextAreNot) {
    const std::string brackets = std::string(200'000, '[') + std::string(200'000, ']');
    EXPECT_THAT(Saved{.first_key = brackets}.refusal(), HasSubstr("nested too deeply"));
    EXPECT_EQ(Saved{.first_key = R"("\")" + std::string(100, '[') + '"'}.read().totals.count, 1U);
}

}  // namespace
}  // namespace rpcscope
