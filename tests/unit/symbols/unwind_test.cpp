#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "symbols/call_frames.h"
#include "unit/symbols/target.h"

namespace rpcscope {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Unwind : public testing::Test {
  protected:
    Backtrace unwind(const Target& target, std::span<const std::uint8_t> stack) {
        Backtrace backtrace;
        symbolizer.unwind(target.pid, target.registers, stack, backtrace);
        return backtrace;
    }

    void expect_whole_stack(const std::string& scenario, const testing::Matcher<std::string>& names) {
        Target target({fixture("blocked_program"), scenario});
        const StackRef stack = stack_of(symbolizer, target.block());
        EXPECT_THAT(folded(stack), names);
        EXPECT_TRUE(stack->complete);
    }

    Symbolizer symbolizer{{}};
};

bool is_prefix(const Backtrace& part, const Backtrace& whole) {
    return part.addresses.size() <= whole.addresses.size() &&
           std::equal(part.addresses.begin(), part.addresses.end(), whole.addresses.begin());
}

TEST_F(Unwind, ReachesTheEntryPointWithoutFramePointers) {
    expect_whole_stack("mutex", has_mutex_chain());
}

TEST_F(Unwind, AttributesACallThatEndsItsFunctionToThatFunction) {
    expect_whole_stack("noreturn", HasSubstr("server::worker;server::end_with_call;server::never_return;"));
}

TEST_F(Unwind, UsesAFramePointerThatACalleeSaved) {
    expect_whole_stack("fp-saved", HasSubstr("worker;server::variable_frame;server::save_frame_pointer;"));
}

TEST_F(Unwind, CrossesARealignedFrame) {
    expect_whole_stack("realigned", HasSubstr("worker;server::realigned_frame;server::save_frame_pointer;"));
}

TEST_F(Unwind, StopsAtAFrameThatNeedsAnUnknownFramePointer) {
    Target target({fixture("blocked_program"), "fp-unsaved"});
    const StackRef cut = stack_of(symbolizer, target.block());
    EXPECT_EQ(folded(cut), "server::variable_frame;syscall");
    EXPECT_FALSE(cut->complete);

    target.registers.fp = target.frame_pointer;
    const StackRef whole = stack_of(symbolizer, target);
    EXPECT_THAT(folded(whole), HasSubstr("server::worker;server::variable_frame;syscall"));
    EXPECT_TRUE(whole->complete);
}

TEST_F(Unwind, FallsBackToDebugFrameInTheProgramOrItsDebugFile) {
    for (const char* program : {"blocked_plain", "blocked_plain.linked"}) {
        Target target({fixture(program), "mutex"});
        EXPECT_THAT(folded(stack_of(symbolizer, target.block())), has_mutex_chain()) << program;
    }
}

TEST_F(Unwind, StopsInCodeWithoutCallFrameInformation) {
    Target target({fixture("blocked_plain.stripped"), "mutex"});
    const StackRef stack = stack_of(symbolizer, target.block());
    EXPECT_FALSE(stack->complete);
    EXPECT_THAT(stack->frames.at(0).name, StartsWith("blocked_plain.stripped+0x"));
    EXPECT_EQ(stack->frames.at(1).name, "pthread_mutex_lock");
}

TEST_F(Unwind, GivesOnlyTrueFramesFromAShortOrPartlyZeroCopy) {
    Target target({fixture("blocked_program"), "mutex"});
    target.block();
    const Backtrace whole = unwind(target, target.stack);
    for (std::size_t size = 0; size < 1024; ++size) {
        std::vector<std::uint8_t> copy(target.stack.data(), target.stack.data() + size);
        const Backtrace part = unwind(target, copy);
        ASSERT_TRUE(is_prefix(part, whole) && !part.complete) << size;
        if (size % sizeof(std::uint64_t) != 0) continue;
        copy.resize(target.stack.size());
        ASSERT_EQ(unwind(target, copy), part) << size;
    }
    const Backtrace top = unwind(target, std::span(target.stack).first(320));
    EXPECT_THAT(folded(symbolizer.name_stack(target.pid, top)),
                StartsWith("server::handle_request;server::update_statistics;pthread_mutex_lock"));
}

TEST_F(Unwind, MakesNoFrameOfGarbage) {
    Target target({fixture("blocked_program"), "mutex"});
    std::vector<std::uint8_t> garbage(target.block().stack.size());
    std::generate(garbage.begin(), garbage.end(), std::mt19937(1));
    const Backtrace backtrace = unwind(target, garbage);
    EXPECT_THAT(backtrace.addresses, ElementsAre(target.registers.pc));
    EXPECT_FALSE(backtrace.complete);
}

#if defined(__x86_64__)  // arm64 has no call frame information for its signal trampoline, PLT or vDSO.

TEST_F(Unwind, CrossesASignalFrame) {
    expect_whole_stack("signal", testing::ContainsRegex("server::worker;raise;.*;server::on_signal;"));
}

TEST_F(Unwind, LeavesTheVdso) {
    const auto entry = reinterpret_cast<std::uint64_t>(
        dlsym(dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD), "__vdso_clock_getres"));
    const std::uint64_t return_address = reinterpret_cast<std::uint64_t>(&is_prefix) + 1;
    std::vector<std::uint8_t> stack(sizeof return_address);
    std::memcpy(stack.data(), &return_address, stack.size());

    const auto self = static_cast<std::uint32_t>(getpid());
    Backtrace backtrace;
    symbolizer.unwind(self, {.pc = entry, .sp = 0x1000}, stack, backtrace);
    EXPECT_EQ(folded(symbolizer.name_stack(self, backtrace)),
              "rpcscope::(anonymous namespace)::is_prefix;clock_getres");
}

TEST(CallFrames, FollowsThePushInAPltEntry) {
    const auto file = ElfFile::from_path(fixture("blocked_program"));
    const std::uint64_t entry = file->section(".plt")->sh_addr + 16;
    const CallFrames frames(*file, FrameSection::eh_frame);
    EXPECT_EQ(frames.rule_at(entry).value().cfa.offset, 8);
    EXPECT_EQ(frames.rule_at(entry + 11).value().cfa.offset, 16);
}

#endif

}  // namespace
}  // namespace rpcscope
