#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace rpcscope::inline events {

/// An executable or shared library of a target.
struct Module {
    std::string path;
    std::string build_id;      ///< Hexadecimal; empty if it has none.
    bool has_symbols = false;  ///< A full symbol table was found, not only the exported names.
};
using ModuleRef = std::shared_ptr<const Module>;

struct Frame {
    /// The function's demangled name, or "libc.so.6+0x85f10" with the start of a nameless function.
    std::string name;
    ModuleRef module;           ///< Null for an address outside every file.
    std::uint64_t address = 0;  ///< The function's start, as an address in the module's ELF file.
    bool named = false;
};

struct Stack {
    std::vector<Frame> frames;  ///< From the root down.
    bool complete = false;      ///< The unwinder reached the thread's entry point.
};
/// Sources hand out one object for equal stacks, so the pointer serves as a key.
using StackRef = std::shared_ptr<const Stack>;

/// Text that many events share. Null means none.
using Label = std::shared_ptr<const std::string>;

}  // namespace rpcscope::inline events
