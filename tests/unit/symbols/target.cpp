#include "unit/symbols/target.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "symbols/elf_file.h"

namespace rpcscope {
namespace {

void require(bool condition, const std::string& what) {
    if (!condition) throw std::runtime_error("cannot " + what);
}

}  // namespace

std::string fixture(const std::string& name) {
    return FIXTURE_DIRECTORY "/" + name;
}

Target::Target(std::vector<std::string> command) {
    std::vector<char*> arguments(command.size() + 1);
    for (std::size_t index = 0; index < command.size(); ++index) arguments[index] = command[index].data();
    std::array<int, 2> in{};
    std::array<int, 2> out{};
    require(pipe2(in.data(), O_CLOEXEC) == 0 && pipe2(out.data(), O_CLOEXEC) == 0, "make pipes");
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        dup2(in[0], STDIN_FILENO);
        dup2(out[1], STDOUT_FILENO);
        execvp(arguments[0], arguments.data());
        _exit(127);
    }
    pid = static_cast<std::uint32_t>(child);
    close(in[0]);
    close(out[1]);
    input_ = in[1];
    output_ = fdopen(out[0], "r");
    require(read_line() == "started\n", "start " + command[0]);
}

Target& Target::block() {
    require(write(input_, "\n", 1) == 1, "write to the fixture");
    int thread = 0;
    std::istringstream(read_line()) >> thread >> std::hex >> stats_lock >> pool_lock >> heap >> frame_pointer;
    await_futex(thread);
    copy_stack();
    return *this;
}

void Target::exit() {
    if (output_ == nullptr) return;
    close(input_);
    waitpid(static_cast<pid_t>(pid), nullptr, 0);
    std::fclose(std::exchange(output_, nullptr));
}

std::vector<Mapping> Target::executable_mappings() const {
    std::ifstream text("/proc/" + std::to_string(pid) + "/maps");
    auto mappings = parse_mappings(text);
    std::erase_if(mappings, [](const Mapping& mapping) { return !mapping.executable; });
    return mappings;
}

std::string Target::read_line() {
    std::array<char, 256> line{};
    require(std::fgets(line.data(), line.size(), output_) != nullptr, "read from the fixture");
    return line.data();
}

void Target::await_futex(int thread) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    for (;;) {
        std::ifstream text("/proc/" + std::to_string(pid) + "/task/" + std::to_string(thread) + "/syscall");
        long number = 0;
        std::array<std::uint64_t, 6> arguments{};
        text >> number >> std::hex;
        for (std::uint64_t& argument : arguments) text >> argument;
        text >> registers.sp >> registers.pc;
        if (text && number == SYS_futex && arguments[0] == stats_lock) return;
        require(std::chrono::steady_clock::now() < deadline, "see the fixture block");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
}

void Target::copy_stack() {
    // A signal frame alone can take 11 KiB. The read is cut short where the stack ends.
    stack.resize(std::size_t{32} << 10);
    const iovec local{stack.data(), stack.size()};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process.
    const iovec remote{reinterpret_cast<void*>(registers.sp), stack.size()};
    const ssize_t size = process_vm_readv(static_cast<pid_t>(pid), &local, 1, &remote, 1, 0);
    require(size > 0, "read the fixture's stack");
    stack.resize(static_cast<std::size_t>(size));
}

// Beside the fixtures, because /tmp may forbid running programs.
ScratchDirectory::ScratchDirectory() : path_(fixture("scratch.XXXXXX")) {
    require(mkdtemp(path_.data()) != nullptr, "make " + path_);
}

std::string ScratchDirectory::add(const std::string& fixture_name, const std::string& name) {
    const std::filesystem::path copy = path_ + '/' + name;
    std::filesystem::create_directories(copy.parent_path());
    std::filesystem::copy_file(fixture(fixture_name), copy);
    return copy;
}

StackRef stack_of(Symbolizer& symbolizer, const Target& target) {
    Backtrace backtrace;
    symbolizer.unwind(target.pid, target.registers, target.stack, backtrace);
    return symbolizer.name_stack(target.pid, backtrace);
}

std::string folded(const StackRef& stack) {
    std::string text;
    for (const Frame& frame : stack->frames) text += (text.empty() ? "" : ";") + frame.name;
    return text;
}

std::string build_id_of(const std::string& fixture_name) {
    return ElfFile::from_path(fixture(fixture_name))->build_id();
}

std::string build_id_path() {
    return ".build-id/" + build_id_of("blocked_program").insert(2, "/") + ".debug";
}

}  // namespace rpcscope
