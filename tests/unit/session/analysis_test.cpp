#include "session/analysis.h"

#include <gmock/gmock.h>

#include "unit/output/scratch_directory.h"
#include "unit/report/sample_calls.h"

namespace rpcscope {
namespace {

using namespace samples;
using testing::HasSubstr;
using AnalysisTest = ScratchDirectory;

void analyse(const AnalysisOptions& options) {
    Analysis analysis(options);
    analysis.on_start(facts().start);
    for (const Call& each : {call(lookup3, 1ms), call(lookup3, 20ms), call(write4, 30ms)})
        analysis.on_call(each);
    analysis.finish(facts());
}

std::string standard_output_of(const AnalysisOptions& options) {
    testing::internal::CaptureStdout();
    analyse(options);
    return testing::internal::GetCapturedStdout();
}

TEST_F(AnalysisTest, CallLinesObeyEveryFilterAndFiguresAllButSlowerThan) {
    const std::string summary = standard_output_of(
        {{.procedures = {"lookup"}, .slower_than = 10ms}, {.json = path("json"), .calls = path("calls")}});
    EXPECT_THAT(summary, HasSubstr("2 served"));
    EXPECT_THAT(contents("json"), HasSubstr("\"calls\": 2,"));
    EXPECT_THAT(contents("calls"), testing::MatchesRegex("[^\n]*\"total_ns\":20000000,[^\n]*\n"));
}

TEST_F(AnalysisTest, AnOutputOnStandardOutputTakesThePlaceOfTheSummary) {
    for (const char* name : {"-", "/dev/stdout"}) {
        EXPECT_THAT(standard_output_of({.outputs = {.json = name}}),
                    testing::AllOf(testing::StartsWith("{"), testing::EndsWith("}\n")));
    }
}

TEST_F(AnalysisTest, RefusesTwoOutputsToOnePlace) {
    put("old", "old");
    std::filesystem::create_symlink("old", path("link"));
    for (const OutputPaths& paths : {OutputPaths{"-", "-"}, OutputPaths{path("new"), path("./new")},
                                     OutputPaths{path("old"), path("link")}}) {
        EXPECT_THAT(failure_of([&] { const Analysis analysis({.outputs = paths}); }),
                    HasSubstr("--calls and --json both write to"));
    }
    EXPECT_EQ(file_count(), 2);
}

TEST_F(AnalysisTest, OneFailingOutputDoesNotCostTheOthers) {
    testing::internal::CaptureStdout();
    const std::string cause =
        failure_of([&] { analyse({.outputs = {.json = path("json"), .calls = "/dev/full"}}); });
    EXPECT_THAT(testing::internal::GetCapturedStdout(), HasSubstr("3 served"));
    EXPECT_EQ(cause, "cannot write '/dev/full': No space left on device");
    EXPECT_THAT(contents("json"), HasSubstr("rpcscope.report/1"));
}

}  // namespace
}  // namespace rpcscope
