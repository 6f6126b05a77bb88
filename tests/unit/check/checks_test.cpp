// The answers for machines and processes that the live tests cannot produce.
#include <gtest/gtest.h>

#include <algorithm>

#include "check/check_formats.h"
#include "check/machine_checks.h"
#include "check/target_checks.h"
#include "unit/layers.h"

namespace rpcscope {
namespace {

using enum CheckStatus;

constexpr OptionalRights all_rights{true, true, true};
constexpr std::uint32_t max_connections = 8192;

Check find(const std::vector<Check>& checks, std::string_view id) {
    return checks.at(std::ranges::find(checks, id, &Check::id) - checks.begin());
}

bool holds(const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
}

MachineFacts machine(const std::string& release, bool takes_probes) {
    MachineFacts facts{.kernel_release = release, .rights = all_rights, .probes_attached = takes_probes};
    if (!takes_probes) facts.probe_failure = Failure("cannot load\nR1 invalid mem access", "report it");
    return facts;
}

TargetFacts server(const std::string& library = "/lib/libc.so.6") {
    return {.process = {.pid = 812,
                        .name = "server",
                        .mappings = {{.start = 0x7f0000000000, .end = 0x7f0000001000, .path = library}},
                        .can_list_descriptors = true,
                        .can_read_threads = true},
            .sockets = TargetSockets{.connections = 1}};
}

Check judge(const TargetFacts& facts, std::string_view id, const OptionalRights& rights = all_rights) {
    return find(judge_target(facts, rights, max_connections), id);
}

TEST(MachineChecks, VersionsAreComparedAsNumbers) {
    for (const char* release : {"5.10.0-32-amd64", "5.100", "6.1.0", "10.0"}) {
        EXPECT_EQ(find(judge_machine(machine(release, false)), "kernel").status, ok) << release;
    }
    for (const char* release : {"5.9.16", "5.4.0", "4.19.0"}) {
        EXPECT_EQ(find(judge_machine(machine(release, false)), "kernel").status, failure) << release;
    }
    EXPECT_EQ(find(judge_machine(machine("custom", true)), "kernel").status, unknown);
}

TEST(MachineChecks, AnOldKernelThatTakesTheProbesIsNoFailure) {
    const Examination examination{.checks = judge_machine(machine("4.18.0-553.el8", true))};
    EXPECT_EQ(find(examination.checks, "kernel").status, warning);
    EXPECT_TRUE(examination.can_trace());
}

TEST(MachineChecks, ARefusedTimerCostsOnlyProfiling) {
    MachineFacts facts = machine("6.1.0", true);
    facts.profile_failure = Failure("no timer", "lower perf_event_paranoid");
    const Examination examination{.checks = judge_machine(facts)};
    EXPECT_EQ(find(examination.checks, "profile").fix, "lower perf_event_paranoid");
    EXPECT_TRUE(examination.can_trace());
}

TEST(TargetChecks, A32BitProcessCannotBeTraced) {
    TargetFacts facts = server();
    EXPECT_EQ(judge(facts, "word_size").status, ok);
    facts.process.mappings = {{.start = 0xfffdd000, .end = 0xffffe000, .path = "[stack]"}};
    const Examination examination{.targets = {{facts, judge_process(facts.process, all_rights)}}};
    EXPECT_FALSE(examination.can_trace());
}

TEST(TargetChecks, OnlyATlsLibraryIsASignOfTls) {
    for (const char* path : {"/lib/libssl.so.3", "/lib/libgnutls.so.30.34.3"}) {
        EXPECT_EQ(judge(server(path), "tls").status, warning) << path;
    }
    for (const char* path : {"/lib/libcrypto.so.3", "/opt/libssl.so.d/libc.so.6", "/lib/libssh.so.4"}) {
        EXPECT_EQ(judge(server(path), "tls").status, ok) << path;
    }
}

TEST(TargetChecks, ARingWhoseDescriptorWasClosedIsStillFound) {
    EXPECT_EQ(judge(server("anon_inode:[io_uring]"), "io_uring").status, warning);
}

TEST(TargetChecks, ARefusalDespiteTheCapabilitiesIsNotBlamedOnThem) {
    TargetFacts facts = server();
    facts.process.can_read_threads = false;
    EXPECT_TRUE(holds(judge(facts, "access").fix, "SELinux"));
    EXPECT_TRUE(holds(judge(facts, "access", {.read_search = true}).fix, "CAP_SYS_PTRACE"));
}

TEST(TargetChecks, MoreSocketsThanAreFollowed) {
    TargetFacts facts = server();
    facts.sockets = TargetSockets{.connections = max_connections};
    EXPECT_EQ(judge(facts, "sockets").status, ok);
    facts.sockets = TargetSockets{.connections = max_connections + 1};
    EXPECT_TRUE(holds(judge(facts, "sockets").fix, "--max-connections"));
}

TEST(CheckText, TheVerifiersLogKeepsItsLines) {
    const std::string text = check_text({.checks = judge_machine(machine("6.1.0", false))}, {});
    EXPECT_TRUE(holds(text,
                      "FAILURE  probes        cannot load\n"
                      "                       R1 invalid mem access\n"
                      "                       fix: report it\n"))
        << text;
    EXPECT_TRUE(text.ends_with("Tracing will not work: 1 failure.\n"));
}

}  // namespace
}  // namespace rpcscope
