#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "correlate/call.h"

// What the words that are given to --procedure, --status and --object select. Case does not matter.
namespace rpcscope::report {

/// `text` is a procedure's or its main operation's name, alone or behind the program's: "nfs3 READ", "nfs
/// READ".
bool names_procedure(std::string_view text, const Procedure& procedure);
/// `text` is the whole name, the name without its protocol's prefix, errno's name, the number, or "error" for
/// any failure.
bool names_status(std::string_view text, const Status& status);

/// A call's `object` or `file`, or an inode. Eight decimal digits could be a hash or an inode, and match
/// both.
class ObjectChoice {
  public:
    static std::optional<ObjectChoice> parse(std::string_view text);

    [[nodiscard]] bool matches(const correlate::Call& call) const;

  private:
    std::optional<std::uint32_t> handle_hash_;
    std::optional<std::uint64_t> file_hash_;
    std::optional<std::uint64_t> inode_or_volume_;
    std::optional<Fid> fid_;
};

}  // namespace rpcscope::report
