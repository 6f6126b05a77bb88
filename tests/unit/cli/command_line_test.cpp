#include "cli/command_line.h"

#include <gmock/gmock.h>

#include "base/units.h"
#include "cli/values.h"
#include "unit/layers.h"

namespace rpcscope {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Words = std::vector<std::string>;

TEST(Values, DurationsHaveUnits) {
    EXPECT_EQ(parse_duration("7ns"), 7ns);
    EXPECT_EQ(parse_duration("250us"), 250us);
    EXPECT_EQ(parse_duration("250µs"), 250us);
    EXPECT_EQ(parse_duration("1.001ms"), 1001us);
    EXPECT_EQ(parse_duration("1.5s"), 1500ms);
    EXPECT_EQ(parse_duration("2m"), 2min);
    EXPECT_EQ(duration_text(66min + 54s), "66.9min");
    EXPECT_EQ(parse_duration("66.9min"), 66min + 54s);
    EXPECT_EQ(parse_duration("1h"), 1h);
    EXPECT_EQ(parse_duration("0"), 0s);
    EXPECT_EQ(parse_trace_length("0.5"), 500ms);
}

TEST(Values, BufferSizesRoundUpToAPowerOfTwo) {
    EXPECT_EQ(parse_buffer_size("4096"), 4096U);
    EXPECT_EQ(parse_buffer_size("65K"), 128U << 10);
    EXPECT_EQ(parse_buffer_size("1G"), 1U << 30);
}

TEST(CommandLine, StackOptionsAreOffUnlessGiven) {
    const auto plain = std::get<TraceOptions>(parse_command_line({"trace"}));
    EXPECT_FALSE(plain.profile || plain.use_debuginfod);
    const auto options = std::get<TraceOptions>(
        parse_command_line({"trace", "--profile", "--debug-dir", "/", "--debug-dir", ".", "--debuginfod"}));
    EXPECT_TRUE(options.profile && options.use_debuginfod);
    EXPECT_EQ(options.debug_directories, (Words{"/", "."}));
}

TEST(CommandLine, ADebugDirectoryMustExist) {
    for (const char* path : {"/dev/null", "/dev/null/debug"}) {
        EXPECT_TRUE(std::holds_alternative<WrongUsage>(parse_command_line({"trace", "--debug-dir", path})))
            << path;
    }
}

TEST(CommandLine, FillsTheTraceOptions) {
    const auto options = std::get<TraceOptions>(parse_command_line({"trace",
                                                                    "-p",
                                                                    "1",
                                                                    "-p",
                                                                    "2",
                                                                    "--comm",
                                                                    "a",
                                                                    "-d",
                                                                    "10",
                                                                    "--peer",
                                                                    "::1",
                                                                    "--peer=192.0.2.0/24",
                                                                    "--procedure",
                                                                    "read",
                                                                    "--slower-than",
                                                                    "5ms",
                                                                    "--json",
                                                                    "-",
                                                                    "--calls",
                                                                    "c",
                                                                    "--min-wait",
                                                                    "2ms",
                                                                    "--buffer-size",
                                                                    "64K",
                                                                    "--max-connections",
                                                                    "9",
                                                                    "--",
                                                                    "trace",
                                                                    "--help",
                                                                    "--"}));
    EXPECT_EQ(options.pids, (std::vector<std::uint32_t>{1, 2}));
    EXPECT_EQ(options.comms, Words{"a"});
    EXPECT_EQ(options.duration, 10s);
    EXPECT_EQ(options.analysis.filters.peers.size(), 2U);
    EXPECT_EQ(options.analysis.filters.procedures, Words{"read"});
    EXPECT_EQ(options.analysis.filters.slower_than, 5ms);
    EXPECT_EQ(options.analysis.outputs.json, "-");
    EXPECT_EQ(options.analysis.outputs.calls, "c");
    EXPECT_EQ(options.min_wait, 2ms);
    EXPECT_EQ(options.buffer_bytes, 65536U);
    EXPECT_EQ(options.max_connections, 9U);
    EXPECT_EQ(options.command, (Words{"trace", "--help", "--"}));
}

TEST(CommandLine, PidsComeInListsAndAsPidofPrintsThem) {
    for (const Words& words :
         {Words{"top", "-p", "1,2"}, Words{"top", "-p", "1 2\n"}, Words{"top", "-p", "1,", "2"},
          Words{"top", "-p", "1", "2", "--window", "5s"}}) {
        EXPECT_THAT(std::get<top::TopOptions>(parse_command_line(words)).pids, testing::ElementsAre(1, 2));
    }
}

TEST(CommandLine, ProceduresAreSpeltAsInTheSummary) {
    const auto options = std::get<ReportOptions>(
        parse_command_line({"report", "--procedure", " nfs3  READ,rxafs fetchdata64, 400123v1 7",
                            "--procedure", "(encrypted),17", "--procedure", "nfs_cb1 CB_RECALL", "--status",
                            "-1", "--status", "vbusy,(unknown)", "file"}));
    EXPECT_EQ(options.analysis.filters.procedures, (Words{"nfs3 READ", "rxafs fetchdata64", "400123v1 7",
                                                          "(encrypted)", "17", "nfs_cb1 CB_RECALL"}));
    EXPECT_EQ(options.analysis.filters.statuses, (Words{"-1", "vbusy", "(unknown)"}));
    EXPECT_EQ(options.inputs, Words{"file"});
}

TEST(CommandLine, WrongUsageNamesItsCause) {
    const std::vector<std::pair<Words, std::string>> cases{
        {{}, "subcommand"},
        {{"tarce"}, "tarce"},
        {{"trace", "--bogus"}, "--bogus"},
        {{"trace", "-p", "1", "ls"}, "'ls' is not a whole number"},
        {{"trace", "-p", " "}, "is the server running?"},
        {{"trace", "--procedure", "raed"}, "no protocol's procedure"},
        {{"trace", "--procedure", "nfs3 OPEN"}, "no procedure of nfs3"},
        {{"trace", "--procedure", "nfs3"}, "in quotes"},
        {{"trace", "--procedure", "read write"}, "commas"},
        {{"trace", "--procedure", ","}, "empty"},
        {{"trace", "--status", "NFS3ERR_GRACE"}, "no protocol's status"},
        {{"trace", "--uid", "alice"}, "whole number"},
        {{"trace", "--export", "65536"}, "0 to 65535"},
        {{"trace", "--volume", "0"}, "whole number"},
        {{"trace", "--object", "/export/file"}, "no inode"},
        {{"trace", "--"}, "no command"},
        {{"trace", "-d"}, "--duration"},
        {{"trace", "-d", "0"}, "--duration: '0' is zero"},
        {{"trace", "-d", "-5s"}, "negative"},
        {{"trace", "-d", "1,5s"}, "decimal point"},
        {{"trace", "-d", "1.2.3s"}, "number"},
        {{"trace", "-d", "nan"}, "number"},
        {{"trace", "-d", "3days"}, "unknown unit"},
        {{"trace", "-d", "99999999999h"}, "too long"},
        {{"trace", "--slower-than", "10"}, "no unit"},
        {{"trace", "--buffer-size", "2G"}, "out of range"},
        {{"trace", "--buffer-size", "1K"}, "out of range"},
        {{"trace", "-p", "0"}, "whole number"},
        {{"trace", "-p", "4294967297"}, "whole number"},
        {{"trace", "--interval", "99ms"}, "shorter than 100ms"},
        {{"top", "--window", "1s"}, "shorter than 2s"},
        {{"trace", "--peer", "client7"}, "not an IP address"},
        {{"trace", "--json", ""}, "empty"},
        {{"trace", "--json", "--calls"}, "value missing"},
        {{"trace", "--json", "a", "--json", "b"}, "--json"},
    };
    for (const auto& [arguments, cause] : cases) {
        const Invocation invocation = parse_command_line(arguments);
        ASSERT_TRUE(std::holds_alternative<WrongUsage>(invocation)) << cause;
        EXPECT_THAT(std::get<WrongUsage>(invocation).cause, HasSubstr(cause));
    }
}

TEST(CommandLine, GivesHelpAndVersion) {
    const auto answer = [](const Words& words) {
        return std::get<Information>(parse_command_line(words)).text;
    };
    EXPECT_THAT(answer({"--version"}), testing::MatchesRegex("rpcscope [0-9.]+\n"));
    EXPECT_THAT(answer({"--help"}), HasSubstr("trace"));
    EXPECT_THAT(answer({"trace", "--help"}), HasSubstr("--slower-than DURATION"));
}

}  // namespace
}  // namespace rpcscope
