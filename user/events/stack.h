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

/// Text that many events share. Null means none.
using Label = std::shared_ptr<const std::string>;

/// What an inferred name starts with.
inline constexpr char inferred_mark = '~';

/// The line that takes a lock, as the program's own message for a failure there gives it.
struct LockSource {
    Label expression;  ///< "entry->content_lock". Null if the message has none.
    Label function;    ///< It may have been inlined into the frame's. Null if the message has none.
    Label file;        ///< Null if no site is known.
    std::uint32_t line = 0;
};

struct Frame {
    /// The function's demangled name, "~mdc_get_parent" if it is inferred, or "libc.so.6+0x85f10" with the
    /// start of a nameless function. Its source file may follow that: "fileserver+0x2e39e (~vnode.c)".
    std::string name;
    ModuleRef module;           ///< Null for an address outside every file.
    std::uint64_t address = 0;  ///< The function's start, as an address in the module's ELF file.
    bool named = false;         ///< By a symbol.
    bool inferred = false;      ///< Its name was worked out from its code.
    Label source_file;          ///< Inferred too. Null if it is not known, or the function has a symbol.
    LockSource lock_site;       ///< Of the pthread call that it is in, if any.
};

struct Stack {
    std::vector<Frame> frames;  ///< From the root down.
    bool complete = false;      ///< The unwinder reached the thread's entry point.
};
/// Sources hand out one object for equal stacks, so the pointer serves as a key.
using StackRef = std::shared_ptr<const Stack>;

}  // namespace rpcscope::inline events
