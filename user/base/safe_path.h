#pragma once

#include <string>

#include "base/open_file.h"

// Finds where a path leads, for writing there. The kernel would follow any symbolic link that its
// fs.protected_symlinks allows, so these take one step at a time, and hold on to the directory that they
// reach.
//
// For root, they throw Failure at another user's link in a shared folder. Other errors throw
// std::system_error.
namespace rpcscope::inline base {

/// A name in a directory. It need not exist, and was no link when it was found, unless it is in /proc.
struct DirectoryEntry {
    OpenFile directory;
    std::string name;
    bool is_in_proc = false;  ///< A link there stands for an open file, which may have no name.

    /// It leads through no link but the name itself, for as long as this object lives.
    [[nodiscard]] std::string path() const { return directory.path() + '/' + name; }
};

DirectoryEntry find_entry(const std::string& path);
/// Makes the directories that are missing.
OpenFile find_or_make_directory(const std::string& path);

}  // namespace rpcscope::inline base
