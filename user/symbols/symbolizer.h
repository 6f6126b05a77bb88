#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "events/stack.h"
#include "symbols/mapping.h"
#include "symbols/rx_service.h"

namespace rpcscope::symbols {

/// The registers that unwinding starts from.
struct Registers {
    std::uint64_t pc = 0;
    std::uint64_t sp = 0;
    std::uint64_t fp = 0;  ///< 0 if unknown, as it is for a thread found through /proc.
    std::uint64_t lr = 0;  ///< arm64 only.
};

struct Backtrace {
    /// The program counter, then each return address, innermost first.
    std::vector<std::uint64_t> addresses;
    bool complete = false;  ///< It reached the thread's entry point.

    bool met_unknown_code = false;  ///< It may go further once the mappings have been read again.
    /// For each address, its offset in the copy of the stack; `in_register` if it was not read from there.
    std::vector<std::uint32_t> offsets;

    static constexpr std::uint32_t in_register = 0xffffffff;

    bool operator==(const Backtrace& other) const {
        return addresses == other.addresses && complete == other.complete;
    }
};

struct SymbolSettings {
    std::vector<std::string> debug_directories;
    /// Asks the servers in DEBUGINFOD_URLS. load_process then downloads at once, and may take long.
    bool use_debuginfod = false;
    /// The least time between two readings of a process's mappings that unknown addresses cause.
    std::chrono::milliseconds reread_interval{100};
    /// For naming the handlers of an OpenAFS server that has no symbols.
    std::vector<RxService> rx_services;
};

/// How often a bounded table was full.
struct SymbolOverflows {
    std::uint64_t evicted_processes = 0;
    std::uint64_t dropped_mappings = 0;
    std::uint64_t limits_reached = 0;  ///< Of time or memory, or on what a file may declare.
};

/// Unwinds and names the stacks of other processes. It reads /proc and ELF files, never stops a process, and
/// does not throw: what it cannot find stays nameless. One thread uses it at a time.
class Symbolizer {
  public:
    explicit Symbolizer(SymbolSettings settings);
    ~Symbolizer();
    Symbolizer(const Symbolizer&) = delete;
    Symbolizer& operator=(const Symbolizer&) = delete;

    /// Guests share smaller limits of their own. It holds from when the process is next loaded, until
    /// changed.
    void set_guest(std::uint32_t pid, bool is_guest);
    /// Reads the process's mappings and keeps its files open, so that it can be unwound after it exits.
    /// An address outside every known mapping also causes this, at a limited rate.
    void load_process(std::uint32_t pid);
    /// An executable mapping that the kernel announced. The process may have exited since.
    void add_mapping(std::uint32_t pid, const Mapping& mapping);
    /// After a fork: the child starts with what is known of its parent.
    void copy_process(std::uint32_t parent, std::uint32_t child);
    /// After an exec, or once no more of an exited process's stacks can come.
    void forget_process(std::uint32_t pid);

    /// `stack` is a copy of the memory from `registers.sp` up. It is called for every context switch of the
    /// target, so `into` is reused and the rule for each address is cached.
    void unwind(std::uint32_t pid, const Registers& registers, std::span<const std::uint8_t> stack,
                Backtrace& into);

    /// The same object for equal stacks, as long as a bounded cache holds it.
    StackRef name_stack(std::uint32_t pid, const Backtrace& backtrace);

    /// The first symbol that follows this code in its file. Empty if there is none.
    std::string symbol_after(std::uint32_t pid, std::uint64_t address);

    /// A global variable: "stats_lock", "pool+0x28", or "server+0x4a040" without a symbol.
    /// Null for an address on the heap or a stack.
    Label name_global(std::uint32_t pid, std::uint64_t address);

    [[nodiscard]] SymbolOverflows overflows() const;

  private:
    struct Implementation;
    std::unique_ptr<Implementation> implementation_;
};

}  // namespace rpcscope::symbols
