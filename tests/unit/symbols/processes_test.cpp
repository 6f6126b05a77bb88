#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <random>
#include <sstream>

#include "unit/symbols/target.h"

namespace rpcscope {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

/// Above the kernel's limit, so no process has it.
constexpr std::uint32_t unused_pid = 5'000'000;

class Processes : public testing::Test {
  protected:
    Symbolizer symbolizer{{}};
    ScratchDirectory directory;
};

std::vector<std::string> library_command() {
    return {fixture("blocked_program"), "library", fixture("libblocked_plugin.so")};
}

auto has_plugin_chain() {
    return HasSubstr("server::worker;plugin_entry;server::update_statistics");
}

TEST(Mappings, AreParsedWithSpacesAndDeletedFiles) {
    std::istringstream text(
        "1000-3000 r-xp 00002000 fe:01 77      /opt/my server (deleted)\n"
        "nonsense\n"
        "4000-5000 rw-p 00000000 00:00 0 \n");
    EXPECT_THAT(parse_mappings(text),
                testing::ElementsAre(testing::FieldsAre(0x1000, 0x3000, 0x2000, "/opt/my server", 77, true),
                                     testing::FieldsAre(0x4000, 0x5000, 0, "", 0, false)));
}

TEST_F(Processes, ThatShareAProgramShareTheirStacks) {
    Target first({fixture("blocked_program"), "mutex"});
    Target second({fixture("blocked_program"), "mutex"});
    const StackRef stack = stack_of(symbolizer, first.block());
    EXPECT_EQ(stack_of(symbolizer, first), stack);
    EXPECT_EQ(stack_of(symbolizer, second.block()), stack);
}

TEST_F(Processes, MayLoadALibraryLater) {
    Target target(library_command());
    symbolizer.load_process(target.pid);
    EXPECT_THAT(folded(stack_of(symbolizer, target.block())), has_plugin_chain());
}

TEST_F(Processes, AreRereadAtALimitedRateAndTheFailureIsNotKept) {
    Symbolizer patient({.reread_interval = 1h});
    Target target(library_command());
    EXPECT_EQ(folded(patient.name_stack(target.pid, {{1}})), "[unknown]");
    const StackRef cut = stack_of(patient, target.block());
    EXPECT_THAT(folded(cut), testing::StartsWith("server::update_statistics"));
    EXPECT_FALSE(cut->complete);

    patient.load_process(target.pid);
    EXPECT_THAT(folded(stack_of(patient, target)), has_plugin_chain());
}

TEST_F(Processes, AreUnwoundAfterTheyExitAndTheirProgramIsDeleted) {
    const std::string program = directory.add("blocked_program", "server");
    Target target({program, "mutex"});
    symbolizer.load_process(target.pid);
    target.block().exit();
    std::filesystem::remove(program);
    symbolizer.load_process(target.pid);
    EXPECT_THAT(folded(stack_of(symbolizer, target)), has_mutex_chain());

    symbolizer.forget_process(target.pid);
    EXPECT_EQ(folded(stack_of(symbolizer, target)), "[unknown]");
}

TEST_F(Processes, KeepTheirNamesWhenTheProgramIsReplacedOnDisk) {
    const std::string program = directory.add("blocked_program", "server");
    Target target({program, "mutex"});
    std::filesystem::rename(directory.add("blocked_plain", "upgrade"), program);
    // Only a privileged tracer can reach a file that was deleted before it attached.
    const std::string names = folded(stack_of(symbolizer, target.block()));
    if (geteuid() == 0) {
        EXPECT_THAT(names, has_mutex_chain());
    } else {
        EXPECT_THAT(names, testing::StartsWith("[unknown];pthread_mutex_lock"));
    }
}

TEST_F(Processes, ThatExitedUnseenAreKnownByTheirAnnouncedMappings) {
    const std::string program = directory.add("blocked_program", "server");
    Target target({program, "mutex"});
    const auto mappings = target.block().executable_mappings();
    target.exit();
    for (const Mapping& mapping : mappings) symbolizer.add_mapping(target.pid, mapping);
    EXPECT_THAT(folded(stack_of(symbolizer, target)), has_mutex_chain());
    EXPECT_THAT(symbolizer.name_global(target.pid, target.stats_lock),
                testing::Pointee(std::string("stats_lock")));

    // Another file at the same path is not the one that was mapped.
    std::filesystem::rename(directory.add("blocked_program", "upgrade"), program);
    symbolizer.forget_process(target.pid);
    for (const Mapping& mapping : mappings) symbolizer.add_mapping(target.pid, mapping);
    EXPECT_THAT(folded(stack_of(symbolizer, target)), testing::StartsWith("[unknown];pthread_mutex_lock"));
}

TEST_F(Processes, LoseCachedNamesWhenAMappingIsReplaced) {
    Target target({fixture("blocked_program"), "mutex"});
    ASSERT_THAT(folded(stack_of(symbolizer, target.block())), has_mutex_chain());
    const Mapping program = target.executable_mappings().front();
    target.exit();
    symbolizer.add_mapping(target.pid, {.start = program.start, .end = program.end});
    EXPECT_THAT(folded(stack_of(symbolizer, target)), Not(HasSubstr("server::")));
    EXPECT_EQ(symbolizer.name_global(target.pid, target.stats_lock), nullptr);
}

TEST_F(Processes, InheritTheirParentsMappings) {
    Target target({fixture("blocked_program"), "mutex"});
    symbolizer.load_process(target.block().pid);
    symbolizer.copy_process(target.pid, unused_pid);
    symbolizer.forget_process(target.pid);
    Backtrace backtrace;
    symbolizer.unwind(unused_pid, target.registers, target.stack, backtrace);
    EXPECT_THAT(folded(symbolizer.name_stack(unused_pid, backtrace)), has_mutex_chain());
}

TEST_F(Processes, InAContainerHaveTheirOwnProgramAndDebugFile) {
    // NOLINTNEXTLINE(bugprone-command-processor)
    if (std::system("unshare --mount true 2>/dev/null") != 0) GTEST_SKIP() << "mount namespaces need root";
    const std::string script = R"(mount -t tmpfs private "$1" && cp "$2.linked" "$2.debug" "$1" &&
                                  exec "$1/blocked_program.linked" mutex)";
    Target target({"unshare", "--mount", "--propagation", "private", "sh", "-c", script, "sh",
                   directory.path(), fixture("blocked_program")});
    ASSERT_TRUE(std::filesystem::is_empty(directory.path()));
    EXPECT_THAT(folded(stack_of(symbolizer, target.block())), has_mutex_chain());
}

TEST_F(Processes, WithACorruptProgramStillHaveTheirLibraryFrames) {
    const std::string program = directory.add("blocked_program.mini", "server");
    Target target({program, "mutex"});
    const auto mappings = target.block().executable_mappings();
    target.exit();

    // The damage adds up, and the file keeps its inode.
    std::mt19937 random(1);
    const std::uintmax_t size = std::filesystem::file_size(program);
    std::fstream file(program, std::ios::in | std::ios::out | std::ios::binary);
    for (std::uint32_t pid = unused_pid; pid < unused_pid + 100; ++pid) {
        for (int count = 0; count < 10; ++count) {
            file.seekp(static_cast<std::streamoff>(random() % size)).put(static_cast<char>(random()));
        }
        ASSERT_TRUE(file.flush());
        for (const Mapping& mapping : mappings) symbolizer.add_mapping(pid, mapping);
        Backtrace backtrace;
        symbolizer.unwind(pid, target.registers, target.stack, backtrace);
        ASSERT_THAT(folded(symbolizer.name_stack(pid, backtrace)), HasSubstr("pthread_mutex_lock"));
    }
}

TEST_F(Processes, AndTheirMappingsAreBounded) {
    for (std::uint32_t index = 0; index < 1030; ++index) symbolizer.load_process(unused_pid + index);
    EXPECT_EQ(symbolizer.overflows().evicted_processes, 6);
    for (std::uint64_t page = 1; page <= 4100; ++page) {
        symbolizer.add_mapping(unused_pid, {.start = page << 12, .end = (page + 1) << 12});
    }
    EXPECT_EQ(symbolizer.overflows().dropped_mappings, 4);
}

}  // namespace
}  // namespace rpcscope
