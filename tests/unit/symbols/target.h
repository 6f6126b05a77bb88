#pragma once

#include <gmock/gmock.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "symbols/symbolizer.h"
#include "unit/layers.h"

namespace rpcscope {

std::string fixture(const std::string& name);

/// A running blocked_program, and a copy of its blocked thread.
class Target {
  public:
    /// Returns once the program is in main().
    explicit Target(std::vector<std::string> command);
    ~Target() { exit(); }
    Target(const Target&) = delete;
    Target& operator=(const Target&) = delete;

    /// Runs the scenario, waits until its thread is blocked, and fills in the members below.
    Target& block();
    void exit();
    [[nodiscard]] std::vector<Mapping> executable_mappings() const;

    std::uint32_t pid = 0;
    Registers registers;
    std::vector<std::uint8_t> stack;
    std::uint64_t stats_lock = 0;
    std::uint64_t pool_lock = 0;
    std::uint64_t heap = 0;
    std::uint64_t frame_pointer = 0;

  private:
    std::string read_line();
    void await_futex(int thread);
    void copy_stack();

    int input_ = -1;
    std::FILE* output_ = nullptr;
};

class ScratchDirectory {
  public:
    ScratchDirectory();
    ~ScratchDirectory() { std::filesystem::remove_all(path_); }
    ScratchDirectory(const ScratchDirectory&) = delete;
    ScratchDirectory& operator=(const ScratchDirectory&) = delete;

    [[nodiscard]] const std::string& path() const { return path_; }
    /// Copies a fixture to `name` in this directory, and gives its path.
    std::string add(const std::string& fixture_name, const std::string& name);

  private:
    std::string path_;
};

StackRef stack_of(Symbolizer& symbolizer, const Target& target);
/// The frames' names from the root down, joined by semicolons.
std::string folded(const StackRef& stack);
std::string build_id_of(const std::string& fixture_name);
/// Where blocked_program's debug file belongs in a debug directory.
std::string build_id_path();

/// The "mutex" scenario, named in full.
inline auto has_mutex_chain() {
    return testing::HasSubstr(
        ";server::worker;server::handle_request;server::update_statistics;pthread_mutex_lock");
}

}  // namespace rpcscope
